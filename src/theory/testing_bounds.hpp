#pragma once

// Bounds that hold for every test, at finite sizes. See docs/bounds.md.

#include <cstdint>
#include <optional>
#include <span>

#include "theory/information.hpp"

namespace sotto {

/// Each kind of protocol includes those before it.
enum class RandomnessModel { local, shared, interactive };

/// Testing whether a distribution is uniform or at least rho from it in total variation.
struct UniformityProblem {
  double machines = 1;
  double samples = 1;
  double dimension = 2;
  double rho = 0;
  double alpha = 0.05;
  /// Used only if `samples` is 1; otherwise the bound is that of the pooled data.
  ContractionNorms channels{};
  RandomnessModel coins = RandomnessModel::shared;
};

/// An upper bound on the power of any test against the worst alternative.
double compute_max_power(const UniformityProblem& problem);
/// Returns a lower bound on the machine count at which any test has `power`. `problem.machines` is
/// not read.
double compute_min_machines(UniformityProblem problem, double power);
/// Returns a lower bound on the rho at which any test has `power`. `problem.rho` is not read.
double compute_min_rho(UniformityProblem problem, double power);

/// For normal means, returns the power of the chi-square test on the pooled data, given
/// `noncentrality` = m n rho^2. No test has more power against the worst direction.
double compute_pooled_power(double dimension, double noncentrality, double alpha);
/// Returns the m n rho^2 at which that test has `power`, which must be above `alpha` and below 1.
double compute_pooled_noncentrality(double dimension, double alpha, double power);

/// Returns the smallest beta with I(Z; Y) <= beta I(X; Y) for every channel from X to Y, where X is
/// drawn from `p` or `q` according to Z ~ Bernoulli(1/2).
double compute_data_processing_constant(std::span<const double> p, std::span<const double> q);
/// Returns a lower bound on the number of machines, with one sample each, at which the two error
/// probabilities of testing `p` against `q` sum to at most `total_error`. `constant` is their data
/// processing constant. Infinite if p = q.
double compute_min_machines_for_pair(std::span<const double> p, std::span<const double> q,
                                     double constant, const Limits& limits, double total_error);

enum class AddedNoiseDistribution { laplace, normal };

/// The Fisher information at f = 0 in gain * (the sum of `sample_size` draws from N(f, 1), each
/// clipped to [-clip, clip]) + noise of scale 1. It is computed on a lattice, to about 0.5%.
double compute_noisy_sum_information(std::int64_t sample_size, double clip, double gain,
                                     AddedNoiseDistribution noise);

}  // namespace sotto
