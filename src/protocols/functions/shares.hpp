#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "sotto/protocols/design.hpp"

namespace sotto {

inline bool lists_key(const Protocol& protocol, std::string_view key) {
  return std::ranges::contains(protocol.keys, key);
}

/// The machines and budget of one level of an adaptive test.
struct LevelAllocation {
  /// The index of its machine set. The sets are disjoint, and each serves consecutive levels.
  std::int64_t machine_set = 0;
  /// The cell's values, with the level's own machines and budget.
  Values values;
};

/// Returns the allocation of each level, coarsest first. Records no reads in `setting`. Throws Skip
/// if the machines are too few or unequal.
std::vector<LevelAllocation> allocate_level_budgets(const Protocol& protocol,
                                                    const Setting& setting,
                                                    std::int64_t level_count);

/// The design of `protocol` on `dimension` coordinates, with the key `coordinates` clamped to
/// `dimension`.
struct LevelPlan {
  LevelPlan(const Protocol& protocol, Values values, std::int64_t dimension, bool is_user_level);

  Parameters parameters;
  Design design;
};

}  // namespace sotto
