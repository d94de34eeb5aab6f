#include "protocols/tuned/approximations.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <utility>

#include "protocols/mechanisms/quantiser.hpp"
#include "stats/distributions.hpp"

namespace sotto::tuned {
namespace {

/// (sum / mean)^exponent is about normal, with this centre and spread.
struct PowerNormal {
  explicit PowerNormal(const SquareSum& sum) {
    const double fraction =
        sum.noncentral_variance / std::max(sum.noncentral_variance + sum.central_variance, 1e-300);
    const double h = exponent = 1.0 / 3 + fraction * fraction / 6;
    const double p = std::max(sum.variance / (2 * sum.mean * sum.mean), 1e-30);
    const double correction = (h - 1) * (1 - 3 * h) * std::min(p, 1.0) / 2;
    centre = 1 + h * p * (h - 1 - (2 - h) * correction);
    spread = h * std::sqrt(2 * p) * (1 + correction);
  }

  double exponent;
  double centre;
  double spread;
};

/// Wilson and Hilferty's form needs a skewness that is neither 0 nor large.
double clamp_skewness(const Cumulants& distribution) {
  const double skewness =
      distribution.third / std::pow(std::max(distribution.variance, 1e-100), 1.5);
  return std::copysign(std::clamp(std::abs(skewness), 1e-4, 2.0), skewness);
}

std::vector<double> convolve_pmf(const std::vector<double>& probabilities, int term_count) {
  std::vector<double> sum{1};
  std::vector<double> next;
  for (int term = 0; term < term_count; ++term) {
    next.assign(sum.size() + probabilities.size() - 1, 0);
    for (std::size_t j = 0; j < probabilities.size(); ++j) {
      for (std::size_t i = 0; i < sum.size(); ++i) next[i + j] += sum[i] * probabilities[j];
    }
    std::swap(sum, next);
  }
  return sum;
}

}  // namespace

Cumulants scale_cumulants(const Cumulants& distribution, double factor) {
  const double square = factor * factor;
  return {distribution.mean * factor, distribution.variance * square,
          distribution.third * square * factor, distribution.fourth * square * square};
}

SquareSum SquareSum::from_chi_square(double degrees, double noncentrality) {
  return {degrees + noncentrality, 2 * degrees + 4 * noncentrality, 2 * degrees, 4 * noncentrality};
}

void SquareSum::add(const Cumulants& term, double count) {
  const double spread = 2 * term.variance * term.variance;
  const double means = 4 * term.mean * term.mean * term.variance;
  mean += count * (term.mean * term.mean + term.variance);
  variance += count * std::max(spread + means + 4 * term.mean * term.third + term.fourth, 0.0);
  central_variance += count * spread;
  noncentral_variance += count * means;
}

double SquareSum::compute_tail(double x) const {
  if (x <= 0) return 1;
  const PowerNormal distribution(*this);
  return normal_cdf((distribution.centre - std::pow(x / mean, distribution.exponent)) /
                    distribution.spread);
}

double SquareSum::compute_quantile(double score) const {
  const PowerNormal distribution(*this);
  return mean * std::pow(std::max(distribution.centre + score * distribution.spread, 0.0),
                         1 / distribution.exponent);
}

double approximate_norm_tail(double dimension, double noncentrality, double cut) {
  return dimension > 16 ? SquareSum::from_chi_square(dimension, noncentrality).compute_tail(cut)
                        : compute_norm_tail(dimension, noncentrality, cut);
}

double approximate_total_power(const Cumulants& null, const Cumulants& alternative, double alpha) {
  const double g0 = clamp_skewness(null);
  const double root = 1 + g0 / 6 * (-normal_quantile(alpha) - g0 / 6);
  const double threshold = 2 / g0 * (root * root * root - 1) * std::sqrt(null.variance);
  const double x = (threshold + null.mean - alternative.mean) /
                   std::sqrt(std::max(alternative.variance, 1e-100));
  const double g = clamp_skewness(alternative);
  return normal_cdf(6 / g * (1 - std::cbrt(1 + g * x / 2)) - g / 6);
}

double compute_count_power(const std::vector<double>& null, const std::vector<double>& alternative,
                           int term_count, double alpha) {
  const std::vector<double> sizes = convolve_pmf(null, term_count);
  const std::vector<double> powers = convolve_pmf(alternative, term_count);
  double power = 0;
  for (std::size_t total = sizes.size(); total-- > 0;) {
    if (sizes[total] >= alpha) return power + powers[total] * alpha / sizes[total];
    alpha -= sizes[total];
    power += powers[total];
  }
  return power;
}

std::vector<QuadratureNode> make_fraction_quadrature(double subspace_dimension, double dimension,
                                                     int count, double spacing) {
  if (subspace_dimension >= dimension) return {{1, 1}};
  // Three digits are plenty.
  using LowPrecisionPolicy =
      boost::math::policies::policy<boost::math::policies::promote_double<false>,
                                    boost::math::policies::digits10<5>>;
  std::vector<QuadratureNode> nodes(count);
  double mass = 0;
  double mean = 0;
  for (int i = 0; i < count; ++i) {
    const double score = spacing * (i - (count - 1) / 2.0);
    nodes[i] = {boost::math::ibeta_inv(subspace_dimension / 2, (dimension - subspace_dimension) / 2,
                                       normal_cdf(score), LowPrecisionPolicy()),
                normal_density(score)};
    mass += nodes[i].weight;
    mean += nodes[i].weight * nodes[i].value;
  }
  for (QuadratureNode& node : nodes)
    node = {node.value * mass / mean * subspace_dimension / dimension, node.weight / mass};
  return nodes;
}

}  // namespace sotto::tuned
