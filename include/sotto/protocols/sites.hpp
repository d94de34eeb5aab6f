#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sotto/core/parameters.hpp"

namespace sotto {

struct InputSummary;

/// The maximum number of distinct rows in a `machines_file`.
inline constexpr std::size_t kMaxMachineRows = 100'000;

/// Identical rows of a `machines_file`, merged. A column that the file lacks is 0.
struct MachineRow {
  /// The sample size of each machine.
  double samples = 0;
  /// The bit budget of each machine.
  double bits = 0;
  /// The privacy budget of each machine.
  double epsilon = 0;
  /// The number of machines.
  std::int64_t count = 1;

  /// Compares the members in declaration order.
  auto operator<=>(const MachineRow&) const = default;
};

/// Machines with the same sample size and budget.
struct Site {
  /// The number of machines.
  std::int64_t machines;
  /// The sample size of each machine.
  std::int64_t samples;
  /// Each machine's bits or epsilon, according to the argument of Setting::sites().
  double budget;
};

/// Returns the rows of `machines_file`, or none without that key: merged, sorted, and scaled to
/// `machines` and, when solving for `samples`, to that mean. Records the range of each column in
/// `parameters`.
std::vector<MachineRow> read_machines_file(Parameters& parameters);

/// Returns a summary of the columns and rows that are read from `file`, a `machines_file`.
InputSummary summarize_machines_file(const InputFile& file);

}  // namespace sotto
