#include "stats/boundary/curve.hpp"

#include <algorithm>
#include <cmath>

#include "stats/distributions.hpp"

namespace sotto {

double SearchRange::nearest(double value) const {
  value = std::clamp(value, low, high);
  if (whole) return std::round(value);
  const double digits = 5 - std::floor(std::log10(value));
  const double unit = std::pow(10, std::abs(digits));
  return std::clamp(digits > 0 ? std::round(value * unit) / unit : std::round(value / unit) * unit,
                    low, high);
}

namespace boundary {
namespace {

/// For reals, the edge of the feasible values is located to this relative distance.
constexpr double kEdgeResolution = 1e-3;

double compute_log_distance(double a, double b) {
  return std::abs(std::log(a / b));
}

}  // namespace

ProbitScore::ProbitScore(const Measurement& measured) {
  const double min_power = 0.25 / static_cast<double>(measured.probe.repetitions);
  const auto score = [](double power, double margin) {
    return normal_quantile(std::clamp(power, margin, 1 - margin));
  };
  value = score(measured.power.value, min_power);
  down = value - score(measured.power.low, min_power / 16);
  up = score(measured.power.high, min_power / 16) - value;
}

std::int64_t get_pilot_repetitions(const PowerRootProblem& problem) {
  const double rarer_probability = std::min(problem.target, 1 - problem.target);
  const double requested = 256 * std::ceil(0.0499 / rarer_probability);
  return std::llround(std::min(requested, static_cast<double>(problem.repetitions)));
}

double compute_score_error(const PowerRootProblem& problem, std::int64_t repetitions) {
  return std::sqrt(problem.target * (1 - problem.target) / static_cast<double>(repetitions)) /
         normal_density(normal_quantile(problem.target));
}

bool is_precise(const PowerRootProblem& problem, const Estimate& solution) {
  return problem.precision > 0 &&
         solution.high - solution.low <= 2 * problem.precision * solution.value;
}

void PowerCurve::measure(std::vector<EvaluationPoint> requests) {
  std::erase_if(requests, [&](const EvaluationPoint& request) {
    const auto it = points_.find(request.at);
    return is_valid(it) && it->second.probe.repetitions >= request.repetitions;
  });
  std::sort(requests.begin(), requests.end());
  requests.erase(std::unique(requests.begin(), requests.end()), requests.end());
  if (requests.empty()) return;
  const std::vector<Estimate> powers = problem_->measure(requests);
  for (std::size_t i = 0; i < requests.size(); ++i)
    points_[requests[i].at] = {requests[i], powers[i]};
}

void PowerCurve::run_pilot(const std::vector<double>& values) {
  std::vector<EvaluationPoint> requests;
  requests.reserve(values.size());
  for (const double at : values) requests.push_back({at, get_pilot_repetitions(*problem_)});
  measure(requests);
}

PowerCurve::Point PowerCurve::find_first_reaching(double Estimate::* field) const {
  return std::ranges::find_if(
      points_, [&](const auto& point) { return point.second.power.*field >= problem_->target; });
}

PowerCurve::Point PowerCurve::find_max_power() const {
  return std::ranges::max_element(points_, {},
                                  [](const auto& point) { return point.second.power.value; });
}

std::optional<double> PowerCurve::find_feasible_edge(double inside, double outside) const {
  const SearchRange& range = problem_->range;
  const double resolution = range.whole ? 0 : kEdgeResolution;
  const double from = inside;
  while (compute_log_distance(inside, outside) > resolution) {
    const double middle = range.nearest(std::sqrt(inside * outside));
    if (middle == inside || middle == outside) break;
    (is_feasible(middle) ? inside : outside) = middle;
  }
  if (compute_log_distance(inside, from) <= 2 * resolution) return {};
  return inside;
}

std::optional<double> PowerCurve::find_next_value(double from, double ratio) const {
  const SearchRange& range = problem_->range;
  for (double at = from;;) {
    double next = range.nearest(at * ratio);
    if (next == at && range.whole) next = range.nearest(at + (ratio > 1 ? 1 : -1));
    if (next == at) return {};
    if (is_feasible(next)) return next;
    if (at == from) {
      if (const auto last = find_feasible_edge(from, next)) return last;
    }
    at = next;
  }
}

std::optional<double> PowerCurve::find_midpoint(double low, double high) const {
  const double middle = problem_->range.nearest(std::sqrt(low * high));
  if (middle <= low || middle >= high) return {};
  if (is_feasible(middle)) return middle;
  const auto from_below = find_feasible_edge(low, middle);
  return from_below ? from_below : find_feasible_edge(high, middle);
}

}  // namespace boundary
}  // namespace sotto
