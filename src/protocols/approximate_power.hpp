#pragma once

#include "sotto/protocols/design.hpp"

namespace sotto {

/// An optimistic chi-square approximation of a design's power, used only for initial guesses and
/// for choosing a dimension.
struct ApproximatePower {
  ApproximatePower() = default;
  /// Uses the first channel that each group of `design` has on `window`.
  ApproximatePower(const Design& design, std::int64_t dimension, Window window = {});

  /// The degrees of freedom.
  double degrees = 0;
  /// The noncentrality is `information` * rho^2.
  double information = 0;
  /// The number of machines if the statistic is the maximum of their norms; otherwise 0.
  double maximum_term_count = 0;
  /// The slope of the design's power curve, relative to the chi-square test's.
  double steepness = 1;

  /// Returns the rho^2 at which the chi-square test of level `alpha` has this `power`.
  [[nodiscard]] double boundary(double alpha, double power) const;
};

/// Returns the budget that `group` declares or, if there is none, what it spends.
Budget get_budget(const Group& group);

}  // namespace sotto
