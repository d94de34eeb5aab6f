#include "study/questions/pilot_interval.hpp"

#include <algorithm>
#include <cmath>

#include "stats/distributions.hpp"
#include "study/questions/theory_problem.hpp"

namespace sotto {
namespace {

std::optional<Estimate> get_effect_size(const Values& values) {
  const std::optional<double> value = find_number(values, "effect_size");
  if (!value) return {};
  return Estimate{*value, find_number(values, "effect_size_low").value_or(*value),
                  find_number(values, "effect_size_high").value_or(*value)};
}

/// Adds in quadrature the distances from `estimate` to `first` and `second`, which may be in either
/// order.
Estimate widen_interval(const Estimate& estimate, double first, double second) {
  const double value = estimate.value;
  return {value, value - std::hypot(value - estimate.low, value - std::min({first, second, value})),
          value + std::hypot(estimate.high - value, std::max({first, second, value}) - value)};
}

/// widen_interval() on the logarithmic scale.
Estimate widen_log_interval(const Estimate& estimate, double first, double second) {
  const Estimate logs =
      widen_interval({std::log(estimate.value), std::log(estimate.low), std::log(estimate.high)},
                     std::log(first), std::log(second));
  return {estimate.value, std::exp(logs.low), std::exp(logs.high)};
}

}  // namespace

std::optional<PilotInterval> PilotInterval::from_values(const Values& values) {
  const std::optional<Estimate> effect_size = get_effect_size(values);
  if (!effect_size || effect_size->low == effect_size->high ||
      find_number(values, "rho") != effect_size->value) {
    return {};
  }
  return PilotInterval{*effect_size, !values.contains("effect_size_high_infeasible")};
}

std::vector<double> PilotInterval::list_feasible_limits() const {
  if (!is_high_feasible) return {rho.low};
  return {rho.low, rho.high};
}

Estimate PilotInterval::widen_power(const Estimate& power,
                                    std::span<const double> limit_powers) const {
  double high_power = limit_powers.back();
  if (!is_high_feasible) {
    // The power's normal score is about linear in rho.
    const auto compute_score = [](double x) {
      return normal_quantile(std::clamp(x, 1e-9, 1 - 1e-9));
    };
    high_power = normal_cdf(std::lerp(compute_score(limit_powers[0]), compute_score(power.value),
                                      (rho.high - rho.low) / (rho.value - rho.low)));
  }
  const Estimate wide = widen_interval(power, limit_powers[0], high_power);
  return {power.value, std::max(0.0, wide.low), std::min(1.0, wide.high)};
}

Estimate PilotInterval::widen_solution(const Estimate& solution,
                                       std::span<const double> limit_solutions) const {
  // The solution's logarithm is about linear in ln rho.
  const double exponent = std::log(rho.high / rho.value) / std::log(rho.low / rho.value);
  const double high_solution =
      is_high_feasible ? limit_solutions[1]
                       : solution.value * std::pow(limit_solutions[0] / solution.value, exponent);
  return widen_log_interval(solution, limit_solutions[0], high_solution);
}

Fields PilotInterval::make_fields(double simulation_error) const {
  return {{"rho_low", rho.low}, {"rho_high", rho.high}, {"simulation_error", simulation_error}};
}

Estimate divide_by_effect_size(const Estimate& solution, const Values& values) {
  const auto [value, low, high] = get_effect_size(values).value_or(Estimate{1, 1, 1});
  const Estimate multiple{solution.value / value, solution.low / value, solution.high / value};
  if (low == high) return multiple;
  return widen_log_interval(multiple, solution.value / low, solution.value / high);
}

}  // namespace sotto
