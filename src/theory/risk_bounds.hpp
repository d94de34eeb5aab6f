#pragma once

// Lower bounds on the minimax risk: the minimum, over all protocols and estimators, of the maximum
// risk over the parameter. The risk at one parameter may be lower. See docs/bounds.md.

#include <optional>

#include "theory/information.hpp"

namespace sotto {

/// Means range over the cube [-1, 1]^d, and distributions over the simplex.
enum class Quantity { distribution, normal_mean, bernoulli_mean };

/// The loss is the sum over the coordinates of |error|^loss_power. Machines may share randomness,
/// and each may read the transcripts of earlier machines.
struct EstimationProblem {
  Quantity quantity = Quantity::distribution;
  double machines = 1;
  double samples = 1;
  double dimension = 1;
  Limits limits{};
  double loss_power = 2;
  /// For a distribution and one sample: a further limit on the channels.
  std::optional<ContractionNorms> channels{};
};

/// Returns the largest of the bounds below.
double compute_minimax_risk_bound(const EstimationProblem& problem);

/// The bound from the trace of the Fisher information; for non-quadratic losses, in Efroimovich's
/// form.
double compute_van_trees_bound(const EstimationProblem& problem);
/// The bound from the chi-square contraction. Empty unless a distribution is estimated from one
/// sample per machine.
std::optional<double> compute_assouad_bound(const EstimationProblem& problem);
/// The exact minimax risk on the pooled data. Only for squared loss, and not for normal means.
std::optional<double> compute_pooled_minimax_risk(const EstimationProblem& problem);

}  // namespace sotto
