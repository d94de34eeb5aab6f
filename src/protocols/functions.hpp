#pragma once

// How a protocol for vectors tests a function: on its first coefficients, in one or more levels.

#include <cstdint>

#include "models/functions.hpp"
#include "sotto/protocols/design.hpp"

namespace sotto {

struct Resolution {
  std::int64_t dimension = 1;
  std::int64_t levels = 1;

  /// Returns the coefficients of `level`. Its end index is half of the next level's, and level 0
  /// starts at index 0.
  [[nodiscard]] Window window(std::int64_t level) const;
};

/// Reads the keys `dimension` and `levels`. The defaults are the minimum values at which `protocol`
/// covers the least favourable signal at its detection boundary, for `smoothness` or throughout
/// `smoothness_range`.
Resolution read_resolution(const Protocol& protocol, Parameters& parameters,
                           const FunctionPopulation& population, bool is_user_level);

/// Runs `protocol` on each of `level_count` levels, as the component statistics of one test. The
/// levels split each machine's epsilon, delta and bits; with fewer bits than levels, they split the
/// machines too (Vuursteen's thesis, sections 5.2 and 5.4).
Design make_adaptive_design(const Protocol& protocol, const Setting& setting,
                            std::int64_t level_count);

}  // namespace sotto
