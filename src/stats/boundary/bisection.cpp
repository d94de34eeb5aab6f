// A crossing that assumes nothing of the curve's shape: for coarse counts, jumps and plateaus.

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>

#include "stats/boundary/curve.hpp"

namespace sotto::boundary {
namespace {

/// A point gets more repetitions until the target is this many half-widths from its power. That is
/// 3.1 standard errors, so repeated interim analyses rarely stop on the wrong side.
constexpr double kDecisionMargin = 1.6;
constexpr std::int64_t kRefinementGrowth = 3;
constexpr double kMinRelativeGap = 1e-3;
constexpr int kMaxScans = 8;

/// Adds repetitions, up to `max_repetitions`, at each point that could be the first to reach the
/// target, or is at most `max_ratio` times that point.
void refine_estimates(PowerCurve& curve, std::int64_t max_repetitions, double max_ratio = 1) {
  const double target = curve.get_problem().target;
  for (;;) {
    std::vector<EvaluationPoint> requests;
    double last = std::numeric_limits<double>::infinity();
    for (const auto& [at, measured] : curve.get_points()) {
      if (at > last) break;
      const Estimate& power = measured.power;
      if (std::lerp(power.value, power.low, kDecisionMargin) >= target) {
        last = std::min(last, at * max_ratio);
      } else if (std::lerp(power.value, power.high, kDecisionMargin) >= target &&
                 measured.probe.repetitions < max_repetitions) {
        const std::int64_t next_repetitions = kRefinementGrowth * measured.probe.repetitions;
        requests.push_back(
            {at, 3 * next_repetitions > 2 * max_repetitions ? max_repetitions : next_repetitions});
      }
    }
    if (requests.empty()) return;
    curve.measure(requests);
  }
}

/// Returns the lower confidence limit: the value after the last one significantly below the target.
double find_lower_limit(const PowerCurve& curve) {
  const auto first = curve.find_first_reaching(&Estimate::high);
  if (first == curve.get_points().begin()) return first->first;
  const double last_below = std::prev(first)->first;
  if (!curve.find_midpoint(last_below, first->first)) return first->first;
  return curve.get_problem().range.whole ? last_below + 1 : last_below;
}

/// Returns midpoints of the gaps in which the power, or a confidence limit, first reaches the
/// target.
std::vector<double> list_midpoints(const PowerCurve& curve) {
  const std::array first_points{curve.find_first_reaching(&Estimate::high),
                                curve.find_first_reaching(&Estimate::value),
                                curve.find_first_reaching(&Estimate::low)};
  if (!curve.is_valid(first_points[1])) return {};
  const PowerRootProblem& problem = curve.get_problem();
  const double width = std::log(first_points[curve.is_valid(first_points[2]) ? 2 : 1]->first /
                                find_lower_limit(curve));
  const double min_gap = std::min(kMinRelativeGap, problem.precision > 0 ? problem.precision : 1);
  std::vector<double> values;
  for (const auto first : first_points) {
    if (!curve.is_valid(first) || first == curve.get_points().begin()) continue;
    const double before = std::prev(first)->first;
    if (std::log(first->first / before) <= std::max(problem.range.whole ? 0 : min_gap, width / 8)) {
      continue;
    }
    if (const auto at = curve.find_midpoint(before, first->first)) values.push_back(*at);
  }
  return values;
}

/// Returns the values that would reveal a non-monotone power: the integers next to `solution`, and
/// steps of 5% down to half of it.
std::vector<double> list_neighbours(const PowerCurve& curve, double solution) {
  const SearchRange& range = curve.get_problem().range;
  std::vector<double> values;
  for (int step = -10; step <= 2; ++step) {
    values.push_back(range.nearest(solution * (1 + 0.05 * step)));
    if (range.whole && step >= -3) values.push_back(range.nearest(solution + step));
  }
  std::erase_if(values, [&](double at) { return !curve.is_feasible(at); });
  return values;
}

std::optional<Crossing> bisect_up_to(PowerCurve& curve, Bracketing& bracketing,
                                     std::int64_t max_repetitions) {
  double scanned_value = 0;
  for (int scan_count = 0;;) {
    refine_estimates(curve, max_repetitions, scan_count > 0 ? 1.25 : 1);
    const std::size_t point_count = curve.get_points().size();
    if (!curve.is_valid(curve.find_first_reaching(&Estimate::low)) ||
        curve.find_first_reaching(&Estimate::high) == curve.get_points().begin()) {
      bracketing.run();
    }
    curve.run_pilot(list_midpoints(curve));
    if (curve.get_points().size() > point_count) continue;

    const auto first = curve.find_first_reaching(&Estimate::value);
    if (!curve.is_valid(first)) return {};
    if (first->first != scanned_value && scan_count++ < kMaxScans) {
      scanned_value = first->first;
      curve.run_pilot(list_neighbours(curve, scanned_value));
      continue;
    }
    const auto first_significant = curve.find_first_reaching(&Estimate::low);
    const double high = curve.is_valid(first_significant) ? first_significant->first
                                                          : std::numeric_limits<double>::infinity();
    return Crossing{{first->first, find_lower_limit(curve), high}, first->second};
  }
}

}  // namespace

std::optional<Crossing> bisect_crossing(PowerCurve& curve, Bracketing& bracketing) {
  const PowerRootProblem& problem = curve.get_problem();
  std::int64_t max_repetitions =
      problem.precision > 0 ? get_pilot_repetitions(problem) : problem.repetitions;
  for (;;) {
    max_repetitions =
        std::min(max_repetitions * kRefinementGrowth * kRefinementGrowth, problem.repetitions);
    const std::optional<Crossing> crossing = bisect_up_to(curve, bracketing, max_repetitions);
    if (max_repetitions == problem.repetitions ||
        (crossing && is_precise(problem, crossing->solution))) {
      return crossing;
    }
  }
}

}  // namespace sotto::boundary
