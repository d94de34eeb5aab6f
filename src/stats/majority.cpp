#include "stats/majority.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

#include "stats/distributions.hpp"

namespace sotto {
namespace {

using DoublePolicy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

/// The beta function slows as n grows. Past this, the normal score of a symmetric beta distribution
/// (Student's, after Wallace) gives every probability to within 1e-6.
constexpr double kMaxExactSamples = 10'000;

}  // namespace

Majority::Majority(double sample_size)
    : sample_size_(sample_size),
      beta_a_(std::floor(sample_size / 2) + 1),
      beta_b_(sample_size + 1 - beta_a_) {}

double Majority::probability(double mean) const {
  if (sample_size_ <= kMaxExactSamples) {
    return boost::math::ibeta(beta_a_, beta_b_, std::clamp((1 + mean) / 2, 0.0, 1.0),
                              DoublePolicy());
  }
  const double offset = std::clamp(mean - get_centre(), -0.5, 0.5);
  return normal_cdf(
      std::copysign(std::sqrt(-(sample_size_ + 0.5) * std::log1p(-offset * offset)), offset));
}

double Majority::mean(double probability) const {
  if (sample_size_ <= kMaxExactSamples) {
    return 2 * boost::math::ibeta_inv(beta_a_, beta_b_, probability, DoublePolicy()) - 1;
  }
  const double score = normal_quantile(probability);
  const double square = -std::expm1(-score * score / (sample_size_ + 0.5));
  return get_centre() + std::copysign(std::sqrt(square), score);
}

}  // namespace sotto
