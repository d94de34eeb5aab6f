// Tail probabilities of sums from their Laplace transforms.

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <numbers>
#include <vector>

#include "stats/combination/sums.hpp"

namespace sotto::sums {

Real find_minimizer(const std::function<Real(Real)>& function, Real low, Real high) {
  return boost::math::tools::brent_find_minima(function, low, high, 32).first;
}

// The trapezoid rule on the vertical line through the saddlepoint, where nothing cancels. With few
// trials the density has kinks and the integrand decays slowly, which a smooth window sums
// (Gottlieb and Shu, "On the Gibbs phenomenon and its resolution").
Real log_lower_tail(const LogTransform& transform, Real x, Real min_tilt, Real max_tilt) {
  constexpr Real kPi = std::numbers::pi_v<Real>;
  constexpr Real kPeriodInDeviations = 48;
  constexpr std::size_t kMaxNodes = 1U << 16U;
  const auto log_integrand = [&](Complex s) { return transform(s) + s * x - std::log(s); };
  const Real tilt =
      std::exp(find_minimizer([&](Real v) { return log_integrand(std::exp(v)).real(); },
                              std::log(min_tilt), std::log(max_tilt)));
  const Real peak = log_integrand(tilt).real();

  const auto drop = [&](Real height) { return peak - log_integrand({tilt, height}).real(); };
  Real near = tilt;
  while (drop(near) > 0.01L) near /= 2;
  const Real deviation = std::sqrt(2 * drop(near)) / near;
  const Real step = 2 * kPi / (kPeriodInDeviations * deviation);

  std::vector<Real> nodes{0.5};
  Real sum = 0;
  for (std::size_t count = 128; count <= kMaxNodes; count *= 2) {
    while (nodes.size() < count) {
      const Complex s(tilt, step * static_cast<Real>(nodes.size()));
      nodes.push_back(std::exp(log_integrand(s) - peak).real());
    }
    const Real before = sum;
    sum = 0;
    for (std::size_t k = 0; k < count; ++k) {
      const double fraction = static_cast<double>(k) / static_cast<double>(count);
      sum += nodes[k] * std::exp(-36 * std::pow(fraction, 12));
    }
    if (std::abs(sum - before) < 1e-13L * sum) break;
  }
  return std::min<Real>(0, peak + std::log(sum * step / kPi));
}

double log_logistic_tail(double term_count, double x) {
  const auto transform = [term_count](Complex s) {
    const Complex angle = std::numbers::pi_v<Real> * s;
    return static_cast<Real>(term_count) * std::log(angle / std::sin(angle));
  };
  const auto upper =
      static_cast<double>(log_lower_tail(transform, -std::abs(x), 1e-9L, 1 - 1e-15L));
  return x >= 0 ? upper : std::log1p(-std::exp(upper));
}

}  // namespace sotto::sums
