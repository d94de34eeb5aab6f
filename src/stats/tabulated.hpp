#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sotto/random/rows.hpp"

namespace sotto {

/// A smooth function of a chi-square value, such as its log p-value, as piecewise cubics. Their
/// errors are below 1e-7 (relative, for values above 1) and average to zero on each piece. A piece
/// is fitted on first use; values outside the table are evaluated directly.
class TabulatedScore {
 public:
  TabulatedScore(double degrees, std::function<double(double)> score);

  /// Replaces each entry by its score.
  void apply(std::span<DoubleRow> rows) const;

 private:
  using Cubic = std::array<double, 4>;
  [[nodiscard]] Cubic fit_piece(std::uint64_t piece) const;
  /// Evaluates at an `x` whose piece is not fitted yet, or that is outside the table.
  [[nodiscard]] double evaluate_uncached(double x) const;
  [[nodiscard]] static double evaluate(const Cubic& cubic, double x, unsigned shift);

  std::function<double(double)> score_;
  /// A value's bits, shifted right by this, are the index of its piece.
  unsigned shift_;
  std::uint64_t lowest_piece_;
  std::uint64_t end_piece_;
  /// The table starts at the lower tail of the chi-square, and is extended to `lowest_piece_` on
  /// demand.
  mutable std::uint64_t first_piece_;
  mutable std::vector<Cubic> pieces_;
  mutable std::optional<double> score_at_zero_;
};

}  // namespace sotto
