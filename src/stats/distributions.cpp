#include "stats/distributions.hpp"

#include <boost/math/distributions/non_central_beta.hpp>
#include <boost/math/distributions/non_central_chi_squared.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

namespace sotto {
namespace {

namespace math = boost::math;
/// Long doubles are slow, and an intermediate overflow only means that a tail is 0 or 1.
using Policy = math::policies::policy<math::policies::promote_double<false>,
                                      math::policies::overflow_error<math::policies::ignore_error>>;

constexpr double kLogRootTwoPi = 0.9189385332046728;
/// Smaller probabilities are too near underflow to take the logarithm of.
constexpr double kMinProbability = 1e-290;
/// Beyond these sizes the normal approximations are accurate to 1e-8, and the exact series are
/// slow.
constexpr double kMaxExactDegrees = 1e7;
constexpr double kMaxExactTrials = 1e5;

/// Returns the chi-square quantile at the normal `score`, by Wilson and Hilferty's approximation.
double approximate_chi_square_quantile(double degrees, double score) {
  const double variance = 2 / (9 * degrees);
  return degrees * std::pow(1 - variance + score * std::sqrt(variance), 3);
}

/// ln(x P(N > x) / density(x)) for large x; Abramowitz and Stegun 26.2.12.
double log_mills_series(double x) {
  const double y = 1 / (x * x);
  return std::log1p(-y * (1 - 3 * y * (1 - 5 * y * (1 - 7 * y))));
}

/// ln(1 + r(1) + r(1) r(2) + ...), for ratios r below 1.
template <class Ratio>
double log_series(Ratio ratio) {
  double sum = 1;
  double term = 1;
  for (int k = 1; std::abs(term) > 1e-17 * sum; ++k) {
    term *= ratio(k);
    sum += term;
  }
  return std::log(sum);
}

}  // namespace

double normal_cdf(double x) {
  return std::erfc(-x / std::numbers::sqrt2) / 2;
}

double normal_density(double x) {
  return std::exp(-x * x / 2 - kLogRootTwoPi);
}

double normal_quantile(double probability) {
  return -std::numbers::sqrt2 * math::erfc_inv(2 * probability, Policy());
}

double log_normal_tail(double x) {
  if (x < 0) return std::log1p(-normal_cdf(x));
  if (x < 36) return std::log(normal_cdf(-x));
  return -x * x / 2 - kLogRootTwoPi - std::log(x) + log_mills_series(x);
}

double normal_score(double log_tail) {
  if (log_tail > -std::numbers::ln2) return normal_quantile(-std::expm1(log_tail));
  if (log_tail > std::log(kMinProbability)) return -normal_quantile(std::exp(log_tail));
  double x = std::sqrt(-2 * log_tail);
  for (int step = 0; step < 5 && std::isfinite(x); ++step) {
    x = std::sqrt(2 * (log_mills_series(x) - log_tail - kLogRootTwoPi - std::log(x)));
  }
  return x;
}

double chi_square_cdf(double degrees, double x) {
  return math::gamma_p(degrees / 2, x / 2, Policy());
}

double chi_square_tail(double degrees, double x) {
  return math::gamma_q(degrees / 2, x / 2, Policy());
}

// Abramowitz and Stegun 6.5.29.
double log_chi_square_cdf(double degrees, double x) {
  if (x > degrees) return std::log1p(-chi_square_tail(degrees, x));
  const double cdf = chi_square_cdf(degrees, x);
  if (cdf > kMinProbability) return std::log(cdf);
  const double a = degrees / 2;
  return a * std::log(x / 2) - x / 2 - math::lgamma(a + 1, Policy()) +
         log_series([&](int k) { return x / 2 / (a + k); });
}

// Abramowitz and Stegun 6.5.32.
double log_chi_square_tail(double degrees, double x) {
  if (x < degrees) return std::log1p(-chi_square_cdf(degrees, x));
  const double tail = chi_square_tail(degrees, x);
  if (tail > kMinProbability) return std::log(tail);
  const double a = degrees / 2;
  return (a - 1) * std::log(x / 2) - x / 2 - math::lgamma(a, Policy()) +
         log_series([&](int k) { return (a - k) / (x / 2); });
}

double chi_square_quantile(double degrees, double probability) {
  if (degrees > kMaxExactDegrees)
    return approximate_chi_square_quantile(degrees, normal_quantile(probability));
  return 2 * math::gamma_p_inv(degrees / 2, probability, Policy());
}

double chi_square_upper_quantile(double degrees, double tail) {
  if (degrees > kMaxExactDegrees)
    return approximate_chi_square_quantile(degrees, -normal_quantile(tail));
  return 2 * math::gamma_q_inv(degrees / 2, tail, Policy());
}

double noncentral_chi_square_tail(double degrees, double noncentrality, double x) {
  const math::non_central_chi_squared_distribution<double, Policy> distribution(degrees,
                                                                                noncentrality);
  return math::cdf(math::complement(distribution, x));
}

double probability_of_exceeding_central(double degrees, double noncentrality) {
  if (noncentrality == 0) return 0.5;
  // The difference has mean lambda and variance 4 (d + lambda).
  if (noncentrality > 20 * std::sqrt(degrees + noncentrality)) return 1;
  const math::non_central_beta_distribution<double, Policy> fraction(degrees / 2, degrees / 2,
                                                                     noncentrality);
  return math::cdf(math::complement(fraction, 0.5));
}

double symmetric_binomial_sf(double trial_count, double success_count) {
  if (success_count < 0) return 1;
  if (success_count >= trial_count) return 0;
  if (trial_count <= kMaxExactTrials)
    return math::ibeta(success_count + 1, trial_count - success_count, 0.5, Policy());
  // The Edgeworth series at the midpoint, whose error is of order 1 / tosses^2.
  const double z = (2 * success_count + 1 - trial_count) / std::sqrt(trial_count);
  return normal_cdf(-z) - normal_density(z) * (z * z * z - z) / (12 * trial_count);
}

}  // namespace sotto
