#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <numbers>
#include <vector>

#include "theory/testing_bounds.hpp"

namespace sotto {
namespace {

/// Returns KL(B || Uniform{-1, 1}) for a sign B with expectation `mean`.
double compute_sign_divergence(double mean) {
  if (std::abs(mean) >= 1) return std::numbers::ln2;
  return mean * std::atanh(mean) + std::log1p(-mean * mean) / 2;
}

/// A symbol's probability under (p + q) / 2, and the mean of the sign Z given that symbol.
struct SymbolPosterior {
  double probability;
  double posterior_mean;
};

std::vector<SymbolPosterior> compute_posteriors(std::span<const double> p,
                                                std::span<const double> q) {
  std::vector<SymbolPosterior> symbols;
  for (std::size_t x = 0; x < p.size(); ++x) {
    if (p[x] + q[x] > 0) symbols.push_back({(p[x] + q[x]) / 2, (p[x] - q[x]) / (p[x] + q[x])});
  }
  return symbols;
}

/// Returns the ratio of the divergences of Z and of X when X's distribution is tilted by exp(`tilt`
/// * posterior_mean); `peak` is the largest such exponent. Among distributions with the same
/// divergence of Z, this tilt minimises that of X.
double compute_tilted_ratio(const std::vector<SymbolPosterior>& symbols, double tilt, double peak) {
  const bool is_small_tilt = peak < 1;
  double total = 0;
  double moment = 0;
  for (const auto& [probability, posterior_mean] : symbols) {
    // The probabilities sum to 1 and the posterior means average to 0. For a small tilt these terms
    // are left out, to avoid cancellation.
    const double weight =
        is_small_tilt ? std::expm1(tilt * posterior_mean) : std::exp(tilt * posterior_mean - peak);
    total += probability * weight;
    moment += probability * weight * posterior_mean;
  }
  const double mean = moment / (is_small_tilt ? 1 + total : total);
  const double divergence =
      tilt * mean - (is_small_tilt ? std::log1p(total) : peak + std::log(total));
  return divergence > 0 ? compute_sign_divergence(mean) / divergence : 0;
}

/// Maximises the ratio over tilts towards `extreme`, the most extreme posterior mean of one sign.
double maximize_ratio(const std::vector<SymbolPosterior>& symbols, double extreme) {
  const auto loss = [&](double log_peak) {
    const double peak = std::exp(log_peak);
    return -compute_tilted_ratio(symbols, peak / extreme, peak);
  };
  constexpr double kStep = 0.25;
  double best = 0;
  double best_log_peak = 0;
  for (int step = -32; step <= 48; ++step) {
    if (const double candidate = loss(step * kStep); candidate < best) {
      best = candidate;
      best_log_peak = step * kStep;
    }
  }
  return -std::min(best, boost::math::tools::brent_find_minima(loss, best_log_peak - kStep,
                                                               best_log_peak + kStep, 20)
                             .second);
}

}  // namespace

double compute_data_processing_constant(std::span<const double> p, std::span<const double> q) {
  const std::vector<SymbolPosterior> symbols = compute_posteriors(p, q);
  // The limit as the tilt goes to 0.
  double best = 0;
  for (const auto& [probability, posterior_mean] : symbols)
    best += probability * posterior_mean * posterior_mean;
  const auto [lowest, highest] = std::ranges::minmax(symbols, {}, &SymbolPosterior::posterior_mean);
  if (lowest.posterior_mean < 0)
    best = std::max(best, maximize_ratio(symbols, lowest.posterior_mean));
  if (highest.posterior_mean > 0)
    best = std::max(best, maximize_ratio(symbols, highest.posterior_mean));
  return std::min(best, 1.0);
}

double compute_min_machines_for_pair(std::span<const double> p, std::span<const double> q,
                                     double constant, const Limits& limits, double total_error) {
  double information = 0;
  for (const auto& [probability, posterior_mean] : compute_posteriors(p, q)) {
    information += probability * compute_sign_divergence(posterior_mean);
  }
  if (information == 0) return Limits::kNone;
  information = std::min(information, constant * compute_max_mutual_information(limits));
  return std::ceil(compute_sign_divergence(1 - total_error) / information);
}

}  // namespace sotto
