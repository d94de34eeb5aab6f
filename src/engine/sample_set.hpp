#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/sample_store.hpp"
#include "sotto/core/value.hpp"

namespace sotto {

/// The purpose of a sample set. The first three are drawn under the null, from independent random
/// numbers.
enum class Role {
  /// Estimates the null distribution of each component statistic, if there are several.
  tails,
  /// Estimates the threshold.
  calibration,
  /// Estimates the size.
  null,
  alternative,
  /// The estimator's loss, under the alternative.
  loss
};

const char* get_role_name(Role role);

/// An infinite, deterministic sequence of repetitions of a statistic.
struct SampleSet {
  Role role = Role::null;
  /// The resolved parameters that its distribution depends on. They suffice to plan it again.
  Values values;
  /// The number of component statistics in each repetition.
  int width = 1;
  /// The estimated cost of one repetition, in normal draws.
  double work = 0;
  /// The number of machine tiles, the units into which ranks can split a repetition.
  std::int64_t machine_tile_count = 1;
  /// The number of totals in a repetition.
  std::size_t totals = 0;
  /// The estimated memory that a rank needs to simulate it.
  double bytes = 0;

  [[nodiscard]] std::string key() const {
    return get_role_name(role) + (" " + format_canonical(values));
  }
};

/// A range of repetitions of a set.
struct WorkItem {
  std::shared_ptr<const SampleSet> set;
  RepetitionRange block;

  [[nodiscard]] double work() const { return set->work * static_cast<double>(block.size()); }
};

}  // namespace sotto
