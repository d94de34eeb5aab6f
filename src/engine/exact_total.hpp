#pragma once

#include <array>
#include <cstdint>

#include "sotto/protocols/mechanism.hpp"

namespace sotto {

/// A total over tiles that has the same bits in any order and grouping of the merges. Sums are
/// stored as integers in three 32-bit bins of a fixed binary scale: the highest bin that any term
/// occupies, and the two below it. Lower digits of a term are always dropped, which makes the merge
/// associative (Demmel and Nguyen, "Parallel reproducible summation"). The limit is 2^30 terms.
struct ExactTotal {
  std::int64_t top_bin = std::numeric_limits<std::int64_t>::min() / 2;
  std::array<std::int64_t, 3> bins{};
  double maximum = -kUnlimited;

  /// `total` is one tile's; for Merge::log_sum_exp it is a logarithm.
  static ExactTotal from_value(double total, Merge merge);
  /// Adds `row[i]` to `lanes[i]`, for each of the 16 lanes.
  static void add(const DoubleRow& row, Merge merge, ExactTotal* lanes);
  [[nodiscard]] double get_value(Merge merge) const;

  friend ExactTotal operator+(const ExactTotal& a, const ExactTotal& b);
};

inline constexpr std::int64_t kMaxMachineTiles = std::int64_t{1} << 30;

}  // namespace sotto
