#include "theory/divergences.hpp"

#include "theory/bisection.hpp"
#include "theory/channels/term.hpp"

namespace sotto {
namespace {

using channels::Mass;

double sum_terms(const DistributionPair& pair, const channels::DivergenceTerm& term) {
  double sum = 0;
  for (std::size_t i = 0; i < pair.p.size(); ++i) sum += term({pair.p[i], pair.q[i]});
  return sum;
}

}  // namespace

double compute_divergence(const DistributionPair& pair, Divergence divergence) {
  if (divergence == Divergence::chernoff)
    return compute_chernoff_exponent(pair, find_chernoff_order(pair));
  return sum_terms(pair, {divergence});
}

double compute_chernoff_exponent(const DistributionPair& pair, double order) {
  const double shortfall = sum_terms(pair, {Divergence::chernoff, order});
  if (shortfall < 0.5) return -std::log1p(-shortfall);
  double overlap = 0;
  for (std::size_t i = 0; i < pair.p.size(); ++i) {
    if (pair.p[i] == 0 || pair.q[i] == 0) continue;
    overlap += std::pow(pair.p[i], order) * std::pow(pair.q[i], 1 - order);
  }
  return -std::log(overlap);
}

double find_chernoff_order(const DistributionPair& pair) {
  struct Shared {
    double log_q;
    double log_ratio;
    double gap;
  };
  std::vector<Shared> shared;
  double other_gaps = 0;
  for (std::size_t i = 0; i < pair.p.size(); ++i) {
    const Mass mass{pair.p[i], pair.q[i]};
    if (mass.p > 0 && mass.q > 0) {
      shared.push_back({std::log(mass.q), log_ratio(mass), mass.p - mass.q});
    } else {
      other_gaps += mass.p - mass.q;
    }
  }
  // The slope of the sum of terms, in which the gaps absorb any rounding of the two totals.
  return find_last_true(0, 1, [&](double order) {
    double slope = other_gaps;
    for (const auto& [log_q, ratio, gap] : shared)
      slope += gap - ratio * std::exp(log_q + order * ratio);
    return slope > 0;
  });
}

}  // namespace sotto
