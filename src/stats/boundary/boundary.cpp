#include "stats/boundary.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "stats/boundary/curve.hpp"

namespace sotto {
namespace {

/// The smallest significant decrease, in half-widths of the difference's interval: 3.9 standard
/// errors, because many pairs are compared.
constexpr double kSignificantDecrease = 2;
/// The maximum cost per repetition at which a value below the target is measured again.
constexpr double kMaxRemeasurementCost = 0x1p17;

std::optional<std::pair<Measurement, Measurement>> find_significant_decrease(
    const boundary::PowerCurve& curve) {
  std::optional<std::pair<Measurement, Measurement>> decrease;
  double max_significance = kSignificantDecrease;
  for (auto from = curve.get_points().begin(); curve.is_valid(from); ++from) {
    for (auto to = std::next(from); curve.is_valid(to); ++to) {
      const Estimate& before = from->second.power;
      const Estimate& after = to->second.power;
      const double significance = (before.value - after.value) /
                                  std::hypot(before.value - before.low, after.high - after.value);
      if (significance > max_significance) {
        max_significance = significance;
        decrease = {from->second, to->second};
      }
    }
  }
  return decrease;
}

}  // namespace

PowerRoot find_power_root(const PowerRootProblem& problem) {
  using namespace boundary;
  PowerCurve curve(problem);
  Bracketing bracketing(curve);
  bracketing.run();
  std::optional<Crossing> crossing = interpolate_crossing(curve);
  if (!crossing) crossing = bisect_crossing(curve, bracketing);

  PowerRoot result;
  if (crossing) {
    const double solution = crossing->solution.value;
    result.solution = crossing->solution;
    result.decisive = crossing->decisive;
    result.is_lowest = solution == curve.get_points().begin()->first &&
                       !curve.find_next_value(solution, 1 / problem.range.stride);
    result.is_precise = problem.precision == 0 || is_precise(problem, crossing->solution);
  } else {
    // The maximum of many pilot estimates is biased upwards; more repetitions reduce the bias.
    const double best = curve.find_max_power()->first;
    if (problem.work(best) <= kMaxRemeasurementCost) {
      curve.measure({{best, std::min(8 * get_pilot_repetitions(problem), problem.repetitions)}});
    }
    result.decisive = curve.get_points().at(best);
    result.stopped_by_cost = bracketing.stopped_by_cost();
  }
  result.largest = curve.get_points().rbegin()->first;
  result.fall = find_significant_decrease(curve);
  return result;
}

SearchCost estimate_search_cost(const PowerRootProblem& problem, double slope, double noise) {
  const double unit_error = noise * boundary::compute_score_error(problem, 1);
  const auto pilot_count = static_cast<double>(boundary::get_pilot_repetitions(problem));
  auto repetition_count = static_cast<double>(problem.repetitions);
  if (problem.precision > 0) {
    const double needed = std::pow(kIntervalScore * unit_error / (slope * problem.precision), 2);
    repetition_count = std::min(repetition_count, std::max(4 * pilot_count, 1.3 * needed));
  }
  const double error = unit_error / std::sqrt(repetition_count);
  if (!boundary::is_coarse(problem.range, problem.start, slope, error)) {
    return {10 * pilot_count + 1.75 * repetition_count, repetition_count};
  }
  // The integers whose power is within a few standard errors of the target need all repetitions.
  const double close_count = std::min(10 * error * problem.start / slope, 10.0);
  return {(20 + 4 * close_count) * pilot_count + close_count * repetition_count,
          repetition_count * std::min(close_count, 1.0)};
}

}  // namespace sotto
