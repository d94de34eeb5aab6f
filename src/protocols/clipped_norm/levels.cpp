// docs/clipped-norm.md derives these bounds.

#include "protocols/clipped_norm/levels.hpp"

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>

#include "protocols/clipped_norm/saddlepoint.hpp"
#include "sotto/models/view.hpp"
#include "stats/distributions.hpp"
#include "stats/odds.hpp"

namespace sotto::clipped_norm {
namespace {

/// The allowed probability that any machine's sample is outside the set (3.26) of any level.
constexpr double kTotalExitProbability = 1e-3;
/// D = kLipschitzFactor * gamma / (n sqrt(d)).
constexpr double kLipschitzFactor = 10;

double compute_log_norm_tail(double degrees, double noncentrality, double x) {
  const double approximate = Saddlepoint(degrees, noncentrality, x).compute_log_tail();
  if (approximate < -600 || noncentrality > kMaxExactNoncentrality) return approximate;
  return std::log(noncentral_chi_square_tail(degrees, noncentrality, x));
}

/// B: Chernoff's bound for an observation's inner product with the sum of the others.
double bound_inner_product_tail(const Sizes& sizes, double radius, double gamma) {
  const double n = sizes.samples;
  if (n == 1) return 0;
  const double root = std::sqrt(n - 1);
  const auto log_bound = [&](double logit) {
    const double s = 1 / (1 + std::exp(-logit));
    return -sizes.dimension / 2 * std::log1p(-s * s) - s * gamma / root +
           radius * radius * (2 * s * root + n * s * s) / (2 - 2 * s * s);
  };
  return 2 * n * std::exp(boost::math::tools::brent_find_minima(log_bound, -30.0, 20.0, 26).second);
}

Level plan_level(const Sizes& sizes, double clip, double max_probability) {
  const double n = sizes.samples;
  const double radius = std::sqrt(clip * std::sqrt(sizes.dimension) / (2 * n));
  const auto is_sufficient = [&](double sensitivity) {
    const double gamma = sensitivity * n * std::sqrt(sizes.dimension) / kLipschitzFactor;
    const double subset_size = std::min(n, std::ceil(2 * clip / sensitivity));
    return bound_exit_probability(sizes, radius, gamma, subset_size, max_probability) <=
           max_probability;
  };
  double high = 2 * clip;
  if (!is_sufficient(high)) return {clip, high, kUnlimited};
  for (double low = 0; high - low > 1e-9 * high;) {
    const double middle = (low + high) / 2;
    (is_sufficient(middle) ? high : low) = middle;
  }
  return {clip, high, radius};
}

}  // namespace

double bound_exit_probability(const Sizes& sizes, double radius, double gamma, double subset_size,
                              double early_exit_bound) {
  const double n = sizes.samples;
  const double d = sizes.dimension;
  const double log_below = gamma < d ? log_chi_square_cdf(d, d - gamma) : -kUnlimited;
  double probability = bound_inner_product_tail(sizes, radius, gamma);
  for (double k = subset_size; k >= 1 && probability <= early_exit_bound; k -= 1) {
    const double log_subsets = log_choose(n, k);
    const double term =
        std::exp(log_subsets + compute_log_norm_tail(d, k * radius * radius, d + gamma)) +
        std::exp(log_subsets + log_below);
    probability += term;
    // From here down the terms fall geometrically.
    if (k < 0.45 * n && term < 1e-10 * early_exit_bound) break;
  }
  return probability;
}

std::vector<Level> plan_levels(const Sizes& sizes, double signal_bound) {
  const double n = sizes.samples;
  const double level_count =
      std::max(1.0, std::ceil(1 + 2 * std::log2(sizes.machines * n * signal_bound) - 1e-9));
  const double max_clip = 2 * n * signal_bound * signal_bound / std::sqrt(sizes.dimension);
  std::vector<Level> levels;
  levels.reserve(static_cast<std::size_t>(level_count));
  for (int k = 0; k < level_count; ++k) {
    levels.push_back(plan_level(sizes, std::ldexp(max_clip, -k),
                                kTotalExitProbability / (level_count * sizes.machines)));
  }
  return levels;
}

}  // namespace sotto::clipped_norm
