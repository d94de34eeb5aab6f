#include <algorithm>
#include <cmath>

#include "models/function_signal.hpp"

namespace sotto {
namespace {

/// It exceeds any protocol's dimension, and integers up to it are exact in a double.
constexpr std::int64_t kMaxBallFrequency = std::int64_t{1} << 52;
/// Above this many terms, the midpoint rule gives the sum of k^(2s) to a few parts in a million.
constexpr std::int64_t kMaxExactTermCount = 1 << 10;

/// The logarithm of the mean of k^power over the k in (top / 2, top].
double compute_log_mean_power(std::int64_t top, double power) {
  const std::int64_t below = top / 2;
  const auto high = static_cast<double>(top);
  double sum = 0;
  if (static_cast<double>(top) > kMaxExactTermCount * std::max(1.0, power / 8)) {
    const auto integral = [&](double to) { return high * std::pow(to / high, power + 1); };
    sum = (integral(high + 0.5) - integral(static_cast<double>(below) + 0.5)) / (power + 1);
  } else {
    for (std::int64_t k = below + 1; k <= top; ++k) {
      sum += std::pow(static_cast<double>(k) / high, power);
    }
  }
  return power * std::log(high) + std::log(sum / static_cast<double>(top - below));
}

}  // namespace

SobolevBall SobolevBall::of(Parameters& parameters) {
  return {parameters.real("smoothness"), parameters.real("radius", 1)};
}

std::int64_t SobolevBall::find_max_frequency(double length) const {
  const double log_limit = 2 * std::log(radius / length) + 1e-12;
  // The mean lies between (K / 2)^(2s) and K^(2s).
  const double lower_bound =
      std::min<double>(std::exp(log_limit / (2 * smoothness)), kMaxBallFrequency);
  auto feasible = static_cast<std::int64_t>(lower_bound);
  std::int64_t infeasible = std::min(2 * feasible + 2, kMaxBallFrequency + 1);
  while (infeasible - feasible > 1) {
    const std::int64_t middle = feasible + (infeasible - feasible) / 2;
    (compute_log_mean_power(middle, 2 * smoothness) <= log_limit ? feasible : infeasible) = middle;
  }
  return feasible;
}

double SobolevBall::compute_radius(const std::vector<double>& coefficients) const {
  double squares = 0;
  for (double k = 1; const double coefficient : coefficients) {
    if (coefficient != 0) squares += std::pow(k, 2 * smoothness) * coefficient * coefficient;
    ++k;
  }
  return std::sqrt(squares);
}

}  // namespace sotto
