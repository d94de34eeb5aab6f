#pragma once

// Estimated costs of the elementary steps, in normal draws. Methods are selected by these, so a
// change here changes the last digits of results.

#include <algorithm>
#include <cmath>

namespace sotto::curves {

inline constexpr double kWordCost = 0.6;
inline constexpr double kCosineCost = 0.35;
/// One step of the recurrence, including the amortised restarts.
inline constexpr double kTermCost = 0.045;
/// Clearing a sum, and adding to it in double precision.
inline constexpr double kSumCost = 0.4;
inline constexpr double kProductCost = 0.15;
inline constexpr double kLookupCost = 1.2;
inline constexpr double kSpreadCost = 1.7;
/// The values of up to four splines at one point.
inline constexpr double kSplinesCost = 2.8;
inline constexpr double kPairCost = 0.5;
/// The overhead per machine of a method that reads one machine at a time.
inline constexpr double kMachineOverheadCost = 2;
/// One entry of a reflection.
inline constexpr double kReflectionCost = 0.3;

/// Returns the cost of `term_count` cosines with consecutive frequencies, at one point.
inline double estimate_recurrence_cost(double term_count) {
  return term_count > 1 ? 3 * kCosineCost + term_count * kTermCost : kCosineCost + kTermCost;
}

/// Returns the same cost for cosines from the lowest frequency on, which need no restart.
inline double estimate_short_recurrence_cost(double term_count) {
  return kCosineCost + term_count * kTermCost;
}

/// Returns the cost of a cosine transform of 2^`levels` cells, including the transposition between
/// rows and lanes.
inline double estimate_transform_cost(int levels) {
  return std::exp2(levels) * (0.45 + 0.065 * levels);
}

/// A cost per repetition, plus a cost per unit: a machine or an observation.
struct Cost {
  double fixed_cost = 0;
  double unit_cost = 0;

  [[nodiscard]] double compute_total(double count) const { return fixed_cost + count * unit_cost; }
};

}  // namespace sotto::curves
