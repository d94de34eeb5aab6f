#include "theory/information.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sotto {
namespace {

/// The largest divergence KL(P | Q) whose density ratio varies by a factor of at most e^epsilon.
double compute_max_private_divergence(double epsilon) {
  // Hoeffding's bound, which is tight where the exact form cancels.
  if (epsilon < 1e-3) return epsilon * epsilon / 8;
  const double log_ratio = std::log(epsilon) - epsilon - std::log(-std::expm1(-epsilon));
  return std::expm1(log_ratio) - log_ratio;
}

/// Bounds the Fisher information that a transcript within `limits` carries about one observation's
/// `score`.
double compute_max_private_information(const Score& score, const Limits& limits) {
  if (limits.delta == 0) {
    return std::min(score.variance * std::pow(std::sinh(limits.epsilon / 2), 2),
                    2 * score.variance_proxy * compute_max_private_divergence(limits.epsilon));
  }
  const double delta_term = std::sqrt(limits.delta) * (1 + std::sqrt(score.coordinates));
  return score.variance * std::pow(std::sinh(limits.epsilon) + delta_term, 2);
}

}  // namespace

double compute_max_fisher_information(const Score& score, double sample_size,
                                      const Limits& limits) {
  const double nats = limits.bits * std::numbers::ln2;
  double bound = std::min({score.variance * score.coordinates, score.variance * std::expm1(nats),
                           2 * score.variance_proxy * nats});
  if (score.is_normal) {
    const double retained_fraction = -std::expm1(-2 * nats / score.coordinates);
    bound = std::min(bound, score.variance * score.coordinates * retained_fraction);
  }
  if (limits.epsilon != Limits::kNone) {
    bound = std::min(bound, sample_size * compute_max_private_information(score, limits));
  }
  return sample_size * bound;
}

double compute_max_mutual_information(const Limits& limits) {
  const double nats = limits.bits * std::numbers::ln2;
  if (!limits.is_purely_private()) return nats;
  return std::min(nats, compute_max_private_divergence(limits.epsilon));
}

ContractionNorms ContractionNorms::within(const Limits& limits, double symbol_count) {
  const double pair_count = std::floor(symbol_count / 2);
  // H is twice the information on a score of variance 1, whose values are 0 and +-sqrt(d / 2).
  const double information =
      compute_max_fisher_information({pair_count, 1, symbol_count / 2}, 1, limits);
  const double retained_fraction =
      limits.is_purely_private() ? std::pow(std::tanh(limits.epsilon / 2), 2) : 1;
  const double trace =
      std::min({2 * information, std::exp2(limits.bits), 2 * retained_fraction * pair_count});
  const double largest = std::min(trace, 2 * retained_fraction);
  return {trace, std::sqrt(trace * largest), largest};
}

}  // namespace sotto
