// The null distribution of a power mean of p-values. With a = 1 / |power|, a term U^power is
// Beta(a, 1) for a positive power and Pareto(a) for a negative one. Both transforms are exponential
// integrals.

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "stats/combination/sums.hpp"

namespace sotto::sums {
namespace {

constexpr Real kHalfTurn = std::numbers::pi_v<Real>;
constexpr Real kMachineEpsilon = std::numeric_limits<Real>::epsilon();
using Panel = boost::math::quadrature::gauss<Real, 30>;

/// exp(s) E_order(s), by Lentz's method on Abramowitz and Stegun 5.1.22.
Complex evaluate_exponential_integral(Real order, Complex s) {
  Complex denominator = s + order;
  Complex below = 1.0L / denominator;
  Complex above = 1 / kMachineEpsilon / kMachineEpsilon;
  Complex value = below;
  for (int k = 1; std::norm(above * below - 1.0L) > 16 * kMachineEpsilon * kMachineEpsilon; ++k) {
    const Real numerator = -k * (order - 1 + k);
    denominator += 2;
    below = 1.0L / (denominator + numerator * below);
    above = denominator + numerator / above;
    value *= above * below;
  }
  return value;
}

/// ln E exp(-s Y) for Y ~ Beta(a, 1), to the right of the imaginary axis.
Complex evaluate_beta_transform(Real a, Complex s) {
  if (std::abs(s) < a + 3) {
    Complex sum = 1;
    Complex term = 1;
    for (int k = 1; std::norm(term) > kMachineEpsilon * kMachineEpsilon; ++k)
      sum += term *= s / (a + k);
    return std::log(sum) - s;
  }
  const Complex full_integral = std::lgamma(a + 1) - a * std::log(s);
  const Complex beyond_one = std::log(a * evaluate_exponential_integral(1 - a, s)) - s;
  const Real larger = std::max(full_integral.real(), beyond_one.real());
  return larger + std::log(std::exp(full_integral - larger) - std::exp(beyond_one - larger));
}

/// ln E exp(-s (Y - 1)) for Y ~ Pareto(a), continued up to the negative axis. The series
/// (Abramowitz and Stegun 5.1.12) cancels least where the fraction is slowest.
Complex evaluate_pareto_transform(Real a, Complex s) {
  const Real size = std::abs(s);
  if (size + s.real() > 3) return std::log(a * evaluate_exponential_integral(a + 1, s));
  const bool is_integral = a == std::round(a);
  const Complex log_s = std::log(s);
  Complex sum = is_integral ? 0 : std::tgamma(-a) * std::exp(a * log_s);
  Complex term = 1;
  for (int k = 0; k < size + 2 || std::norm(term / sum) > 1e-60L; ++k) {
    sum += k == a ? term * (boost::math::digamma(a + 1) - log_s) : term / (a - k);
    term *= -s / static_cast<Real>(k + 1);
  }
  return std::log(a * sum) + s;
}

/// The far upper tail of a sum of Pareto draws, less 1 each. It has no saddlepoint in the usual
/// half-plane, so the inversion runs along the transform's cut, where the integrand is positive,
/// and leaves it on a ray once the integrand would grow or oscillate.
class ParetoTail {
 public:
  ParetoTail(Real term_count, Real a, Real x) : term_count_(term_count), a_(a), x_(x) {}

  [[nodiscard]] Real compute_logarithm() const {
    const Real corner = find_corner();
    const Real cut = integrate_along_cut(corner);
    const Real at_corner = log_integrand(std::exp(corner)).real();
    if (at_corner < cut - 60) return cut - std::log(kHalfTurn);
    const Real ray = integrate_along_ray(std::exp(corner), at_corner);
    const Real larger = std::max(cut, at_corner);
    const Real sum = std::exp(cut - larger) + ray * std::exp(at_corner - larger);
    return larger + std::log(sum / kHalfTurn);
  }

 private:
  [[nodiscard]] Complex log_integrand(Complex z) const {
    return term_count_ * evaluate_pareto_transform(a_, -z) - z * x_;
  }

  /// At t = exp(v): the logarithms of the integrand's modulus and of its angle, which may
  /// underflow.
  [[nodiscard]] std::pair<Real, Real> evaluate_on_cut(Real v) const {
    const Real t = std::exp(v);
    const Complex log_transform = evaluate_pareto_transform(a_, -Complex(t));
    const Real log_sine = std::log(kHalfTurn) + a_ * v - t - std::lgamma(a_) - log_transform.real();
    const bool is_small = log_sine < -20 && std::abs(log_transform.imag()) < 1;
    const Real log_angle = is_small ? log_sine : std::log(std::abs(log_transform.imag()));
    return {term_count_ * log_transform.real() - t * x_, std::log(term_count_) + log_angle};
  }

  [[nodiscard]] Real find_corner() const {
    const Real first = -std::log(x_);
    Real low = first;
    Real high = std::log(a_ + 1);
    for (int step = 0; step < 50; ++step) {
      const Real middle = (low + high) / 2;
      (evaluate_on_cut(middle).second < 0 ? low : high) = middle;
    }
    return find_minimizer([&](Real v) { return evaluate_on_cut(v).first; }, first, low);
  }

  [[nodiscard]] Real integrate_along_cut(Real corner) const {
    const auto log_height = [&](Real v) {
      const auto [log_modulus, log_angle] = evaluate_on_cut(v);
      return log_modulus + (log_angle < -25 ? log_angle : std::log(std::sin(std::exp(log_angle))));
    };
    const Real first = -std::log(x_) - 3;
    const Real width = 1 / std::sqrt(a_ + 4);
    // Above t = 1 / x the integrand has a narrow peak. Below, it falls as t^a.
    Real total = -std::numeric_limits<Real>::infinity();
    for (Real high = corner; high > first - 40 / a_;) {
      const Real low = high - std::max(width, first - high);
      const Real at_low = log_height(low);
      const Real at_high = log_height(high);
      const Real level = std::max(at_low, at_high);
      // A panel that falls so steeply is far beyond the peak.
      if (level > total - 60 && at_low - at_high < 1000) {
        const auto height = [&](Real v) { return std::exp(log_height(v) - level); };
        const Real part = level + std::log(Panel::integrate(height, low, high));
        total = std::max(total, part) + std::log1p(std::exp(-std::abs(total - part)));
      }
      high = low;
    }
    return total;
  }

  [[nodiscard]] Real integrate_along_ray(Real start, Real level) const {
    const Complex direction = std::polar(1.0L, kHalfTurn / 3);
    const auto integrand = [&](Real distance) {
      const Complex z = start + distance * direction;
      return std::exp(log_integrand(z) - level) * direction / z;
    };
    Real sum = 0;
    for (Real near = 0, far = start * 0x1p-24L; std::abs(integrand(near)) * start > 1e-25L;
         near = far, far *= 2) {
      sum += Panel::integrate([&](Real u) { return integrand(u).imag(); }, near, far);
    }
    return sum;
  }

  Real term_count_;
  Real a_;
  Real x_;
};

Real log_beta_sum_cdf(Real term_count, Real a, Real log_mean) {
  const Real log_sum = log_mean + std::log(term_count);
  // Dirichlet's integral, which holds until a term could reach 1.
  if (log_sum <= 0)
    return term_count * (std::lgamma(a + 1) + a * log_sum) - std::lgamma(a * term_count + 1);
  const Real x = std::exp(log_sum);
  return log_lower_tail([=](Complex s) { return term_count * evaluate_beta_transform(a, s); }, x,
                        1 / x, (a * term_count + 2) / x);
}

Real log_pareto_sum_tail(Real term_count, Real a, Real log_mean) {
  // The series loses precision as `a` approaches an integer.
  if (std::abs(a - std::round(a)) < 1e-9L) a = std::round(a);
  const Real log_sum = log_mean + std::log(term_count);
  const Real log_one_jump = std::log(term_count) - a * log_sum;
  if (log_one_jump < -36 && log_mean > 50) return log_one_jump;
  const Real x = term_count * std::expm1(log_mean);
  const Real log_cdf =
      log_lower_tail([=](Complex s) { return term_count * evaluate_pareto_transform(a, s); }, x,
                     1 / x, (term_count + 2) / x);
  if (log_cdf < -1e-4L) return std::log(-std::expm1(log_cdf));
  return ParetoTail(term_count, a, x).compute_logarithm();
}

}  // namespace

double log_power_mean_cdf(double term_count, double power, Real log_mean) {
  if (log_mean >= 0) return 0;
  if (term_count == 1 || std::isinf(log_mean)) return static_cast<double>(log_mean);
  const Real a = 1 / std::abs(static_cast<Real>(power));
  return static_cast<double>(power > 0 ? log_beta_sum_cdf(term_count, a, power * log_mean)
                                       : log_pareto_sum_tail(term_count, a, power * log_mean));
}

}  // namespace sotto::sums
