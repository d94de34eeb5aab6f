#include "theory/risk_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sotto {
namespace {

// Every prior gives a valid bound, so the searches over priors may be coarse.

/// The largest value of bound(t) over a grid of widths t in (0, 1).
template <class Bound>
double maximize_over_widths(Bound bound) {
  double best = 0;
  for (int step = -200; step <= 48; ++step) {
    best = std::max(best, bound(1 / (1 + std::exp(-step / 8.0))));
  }
  return best;
}

/// The largest value of bound(k, t) over priors on the first k symbols. `problem.channels` applies
/// only to the full alphabet.
template <class Bound>
double maximize_over_alphabets(const EstimationProblem& problem, Bound bound) {
  double best = 0;
  for (auto symbol_count = std::llround(problem.dimension); symbol_count >= 2;) {
    const auto k = static_cast<double>(symbol_count);
    ContractionNorms norms = ContractionNorms::within(problem.limits, k);
    if (problem.channels) norms.trace = std::min(norms.trace, problem.channels->trace);
    best = std::max(best, maximize_over_widths([&](double t) { return bound(k, t, norms.trace); }));
    if (problem.channels) break;
    symbol_count = 2 * (symbol_count * 2 / 5);
  }
  return best;
}

/// Returns the minimum of |a|^power + |b|^power subject to |a - b| = 2.
double compute_pair_loss(double power) {
  return std::min(2.0, std::exp2(power));
}

/// Bounds the Bayes risk under the prior cos^2 on [-`width`, `width`] in each coordinate, given the
/// `trace` of one machine's Fisher information. For a given entropy, the density exp(-|x|^p)
/// minimises the p-th moment.
double compute_smooth_prior_risk(const EstimationProblem& problem, double coordinate_count,
                                 double width, double trace) {
  using std::numbers::e;
  using std::numbers::pi;
  const double information = problem.machines * trace / coordinate_count + std::pow(pi / width, 2);
  const double p = problem.loss_power;
  const double scale = std::sqrt(2 * pi * e / information) / (2 * std::tgamma(1 + 1 / p));
  return coordinate_count * std::pow(scale, p) / (p * e);
}

double compute_distribution_van_trees(const EstimationProblem& problem) {
  return maximize_over_alphabets(problem, [&](double k, double t, double trace_of_h) {
    const Score score{std::floor(k / 2), 2 * k / (1 - t * t), std::pow(k / (1 - t), 2)};
    double trace = compute_max_fisher_information(score, problem.samples, problem.limits);
    if (problem.samples == 1) trace = std::min(trace, k * trace_of_h / (1 - t));
    return compute_pair_loss(problem.loss_power) *
           compute_smooth_prior_risk(problem, score.coordinates, t / k, trace);
  });
}

}  // namespace

double compute_van_trees_bound(const EstimationProblem& problem) {
  if (problem.quantity == Quantity::distribution) return compute_distribution_van_trees(problem);
  const auto risk = [&](double width, const Score& score) {
    return compute_smooth_prior_risk(
        problem, problem.dimension, width,
        compute_max_fisher_information(score, problem.samples, problem.limits));
  };
  if (problem.quantity == Quantity::normal_mean) return risk(1, {problem.dimension, 1, 1, true});
  return maximize_over_widths([&](double t) {
    const double variance = 1 / (1 - t * t);
    return risk(t, {problem.dimension, variance, variance * variance});
  });
}

std::optional<double> compute_assouad_bound(const EstimationProblem& problem) {
  if (problem.quantity != Quantity::distribution || problem.samples != 1) return {};
  const double p = problem.loss_power;
  return maximize_over_alphabets(problem, [&](double k, double t, double trace_of_h) {
    const double pair_count = std::floor(k / 2);
    const double divergence =
        2 * problem.machines * t * t * trace_of_h / (k * (1 - t) * pair_count);
    const double distance = std::sqrt(divergence / 2);
    return pair_count * compute_pair_loss(p) * std::pow(t / k, p) * (1 - distance);
  });
}

std::optional<double> compute_pooled_minimax_risk(const EstimationProblem& problem) {
  if (problem.loss_power != 2 || problem.quantity == Quantity::normal_mean) return {};
  const double d = problem.dimension;
  const double variance = problem.quantity == Quantity::distribution ? 1 - 1 / d : d;
  return variance / std::pow(1 + std::sqrt(problem.machines * problem.samples), 2);
}

double compute_minimax_risk_bound(const EstimationProblem& problem) {
  return std::max({compute_van_trees_bound(problem), compute_assouad_bound(problem).value_or(0),
                   compute_pooled_minimax_risk(problem).value_or(0)});
}

}  // namespace sotto
