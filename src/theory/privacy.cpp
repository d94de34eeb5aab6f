#include "sotto/theory/privacy.hpp"

#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <utility>

#include "stats/distributions.hpp"

namespace sotto {
namespace {

/// Returns a narrow bracket of the positive x at which `is_past` changes from false to true.
template <class Predicate>
std::pair<double, double> bracket_transition(Predicate is_past) {
  const auto side = [&](double log_x) { return is_past(std::exp(log_x)) ? 1.0 : -1.0; };
  const auto is_narrow = [](double low, double high) { return high - low < 2e-13; };
  const auto [low, high] = boost::math::tools::bisect(side, -700.0, 300.0, is_narrow);
  return {std::exp(low), std::exp(high)};
}

}  // namespace

double compute_gaussian_delta(double ratio, double epsilon) {
  const double centre = epsilon / ratio;
  const double log_first = log_normal_tail(centre - ratio / 2);
  if (log_first < -745) return 0;
  // In logarithms, since e^epsilon overflows long before the product does.
  const double log_term_ratio = epsilon + log_normal_tail(centre + ratio / 2) - log_first;
  if (ratio > 1e-6) return -std::exp(log_first) * std::expm1(std::min(log_term_ratio, 0.0));
  // The two terms cancel here; this is their difference to first order in the ratio.
  return ratio * std::exp(epsilon / 2) * (normal_density(centre) - centre * normal_cdf(-centre));
}

double compute_gaussian_epsilon(double ratio, double delta) {
  if (compute_gaussian_delta(ratio, 0) <= delta) return 0;
  return bracket_transition(
             [&](double epsilon) { return compute_gaussian_delta(ratio, epsilon) <= delta; })
      .second;
}

double compute_gaussian_ratio(double epsilon, double delta) {
  return bracket_transition(
             [&](double ratio) { return compute_gaussian_delta(ratio, epsilon) > delta; })
      .first;
}

double compute_safe_gaussian_ratio(double epsilon, double delta) {
  return compute_gaussian_ratio(epsilon, delta) * (1 - 1e-8);
}

}  // namespace sotto
