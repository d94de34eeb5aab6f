#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "stats/calibration.hpp"

namespace sotto {

/// A request for the power at the value `at`, estimated from the first `repetitions` repetitions.
struct EvaluationPoint {
  double at = 0;
  std::int64_t repetitions = 0;

  auto operator<=>(const EvaluationPoint&) const = default;
};

/// The positive values that a search may evaluate.
struct SearchRange {
  double low = 1;
  double high = 1;
  /// Whether only integers are valid.
  bool whole = false;
  /// The ratio between consecutive values while bracketing.
  double stride = 2;

  /// Rounds `value` to the range: to an integer, or to six significant digits.
  [[nodiscard]] double nearest(double value) const;
};

/// A stochastic root-finding problem: the smallest value at which the power reaches `target`.
struct PowerRootProblem {
  SearchRange range;
  /// The initial guess, at which `work` must return a cost.
  double start = 1;
  double target = 0.8;
  /// The significance level, which is the power under the null.
  double level = 0.05;
  /// The maximum number of repetitions at one value.
  std::int64_t repetitions = 10000;
  /// The relative half-width of the solution's interval at which to stop early; 0 disables this.
  double precision = 0;
  /// Whether to skip values whose cost is far above what the estimated powers justify.
  bool guards_cost = true;
  /// The cost of one repetition at `at`, in normal draws; empty if that value is infeasible.
  std::function<std::optional<double>(double at)> work{};
  /// Estimates the power at each point, with a 95% interval. The errors may be correlated.
  std::function<std::vector<Estimate>(const std::vector<EvaluationPoint>&)> measure{};
};

/// The estimated power at one evaluation point.
struct Measurement {
  EvaluationPoint probe;
  Estimate power;
};

/// The result of a search.
struct PowerRoot {
  /// With a 95% interval, whose upper end is infinite if no value clearly reaches the target.
  /// Empty if no value reaches the target.
  std::optional<Estimate> solution;
  /// The measurement that determines the solution; without a solution, the one with the highest
  /// power.
  Measurement decisive;
  /// The largest value evaluated, and whether larger ones were skipped because of their cost.
  double largest = 0;
  bool stopped_by_cost = false;
  /// Whether the solution is the smallest feasible value.
  bool is_lowest = false;
  /// Whether the precision, if any, was met.
  bool is_precise = true;
  /// The most significant decrease of the power from one value to a larger one, if any is
  /// significant.
  std::optional<std::pair<Measurement, Measurement>> fall;
};

/// Solves `problem`, deterministically given its measurements. docs/solving.md describes the
/// method.
PowerRoot find_power_root(const PowerRootProblem& problem);

/// The approximate repetition count of a search: in total, and at its largest evaluation point.
struct SearchCost {
  double total = 0;
  double largest = 0;
};

/// Estimates the repetitions for a solution near `problem.start`. `slope` is the derivative of the
/// power's normal score in ln(value), and `noise` is the ratio of its standard error to the
/// binomial one.
SearchCost estimate_search_cost(const PowerRootProblem& problem, double slope, double noise);

}  // namespace sotto
