#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "stats/boundary/curve.hpp"

namespace sotto::boundary {
namespace {

// Costs of one repetition, in normal draws. A pilot run takes about a second at kLowCost, and
// several minutes at kHighCost.
constexpr double kTrivialCost = 0x1p14;
constexpr double kLowCost = 0x1p21;
constexpr double kHighCost = 0x1p30;
/// The maximum ratio of a step's cost to that of the initial guess, or of a point whose power
/// exceeds the level.
constexpr double kCostGrowth = 20;
constexpr int kLocalMaximumRounds = 4;

}  // namespace

Bracketing::Bracketing(PowerCurve& curve) : curve_(&curve), max_cost_limit_(kHighCost) {
  const PowerRootProblem& problem = curve.get_problem();
  double start = problem.start;
  default_cost_limit_ = std::clamp(kCostGrowth * get_cost(start), kLowCost, kHighCost);
  if (problem.guards_cost && get_cost(start) > kHighCost) {
    // The initial guess exceeds the cost limit, so start from a cheap value.
    default_cost_limit_ = max_cost_limit_ = kLowCost;
    for (std::optional at = start; at && get_cost(start) > kTrivialCost;
         at = curve.find_next_value(*at, 1 / problem.range.stride)) {
      if (get_cost(*at) < get_cost(start) / 2) start = *at;
    }
  }
  curve.run_pilot({start});
}

bool Bracketing::has_reached_target() const {
  return curve_->is_valid(curve_->find_first_reaching(&Estimate::low));
}

// Real values span about twenty orders of magnitude, so their step ratio grows.
double Bracketing::get_step_ratio(int steps_taken) const {
  const SearchRange& range = curve_->get_problem().range;
  const int extra_exponent = range.whole ? 0 : steps_taken / 3;
  return std::pow(range.stride, 1 + extra_exponent);
}

double Bracketing::compute_cost_limit() const {
  if (!curve_->get_problem().guards_cost) return std::numeric_limits<double>::infinity();
  const PowerCurve::Points& points = curve_->get_points();
  std::vector<Estimate> latest;
  for (auto point = points.rbegin(); point != points.rend() && latest.size() < 4; ++point) {
    latest.push_back(point->second.power);
  }
  const double last_cost = get_cost(points.rbegin()->first);
  const double similar_cost = 1.1 * last_cost;
  const auto exceeds_level = [&](const Estimate& power) {
    return power.low > curve_->get_problem().level;
  };
  if (!exceeds_level(latest[0])) return std::max(similar_cost, default_cost_limit_);
  const bool has_plateau = latest.size() == 4 && std::ranges::all_of(latest, exceeds_level) &&
                           latest[0].value <= latest[3].high;
  if (has_plateau) return std::max(similar_cost, kTrivialCost);
  return std::max(
      {similar_cost, default_cost_limit_, std::min(kCostGrowth * last_cost, max_cost_limit_)});
}

void Bracketing::search_upwards() {
  while (!has_reached_target()) {
    const double cost_limit = compute_cost_limit();
    const double up = get_step_ratio(steps_up_++);
    std::optional next = curve_->find_next_value(curve_->get_points().rbegin()->first, up);
    stopped_by_cost_ = next.has_value();
    // Beyond the expensive values, a cheaper engine may apply.
    while (next && get_cost(*next) > cost_limit) next = curve_->find_next_value(*next, up);
    if (!next) return;
    stopped_by_cost_ = false;
    curve_->run_pilot({*next});
  }
}

void Bracketing::search_downwards() {
  const PowerRootProblem& problem = curve_->get_problem();
  const auto lowest = [&] { return curve_->get_points().begin(); };
  while (lowest()->second.power.high >= problem.target) {
    const auto next = curve_->find_next_value(lowest()->first, 1 / get_step_ratio(steps_down_++));
    if (!next) return;
    curve_->run_pilot({*next});
  }
  // The power may be non-monotone. Integers are always scanned down to the lower bound, since
  // formulas and round-robin assignment often cause that; reals only if no value has reached the
  // target.
  const bool is_found = has_reached_target();
  if (is_found && !problem.range.whole) return;
  const double cost_limit = std::max(kTrivialCost, 2 * get_cost(lowest()->first));
  std::vector<double> scan_values;
  for (std::optional at = lowest()->first;
       (at = curve_->find_next_value(
            *at, std::pow(get_step_ratio(steps_down_++), is_found ? -2 : -1)));) {
    if (get_cost(*at) <= cost_limit) scan_values.push_back(*at);
  }
  curve_->run_pilot(scan_values);
}

void Bracketing::search_local_maximum() {
  const PowerCurve::Points& points = curve_->get_points();
  for (int round = 0; round < kLocalMaximumRounds && !has_reached_target(); ++round) {
    const auto best = curve_->find_max_power();
    if (best->second.power.low <= points.rbegin()->second.power.high) return;
    std::vector<double> neighbours;
    if (const auto at = curve_->find_midpoint(best->first, std::next(best)->first))
      neighbours.push_back(*at);
    if (best != points.begin()) {
      if (const auto at = curve_->find_midpoint(std::prev(best)->first, best->first)) {
        neighbours.push_back(*at);
      }
    }
    curve_->run_pilot(neighbours);
  }
}

void Bracketing::run() {
  search_upwards();
  search_downwards();
  search_local_maximum();
}

}  // namespace sotto::boundary
