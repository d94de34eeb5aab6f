#include "theory/rates.hpp"

#include <algorithm>
#include <cmath>

namespace sotto {
namespace {

// Each rate below is a multiple of the unconstrained one, sqrt(d) / (m n).

/// Returns `first`, unless `second` is lower by more than rounding error.
Rate select_lower_rate(const Rate& first, const Rate& second) {
  return second.rho_squared < first.rho_squared * (1 - 1e-12) ? second : first;
}

/// Returns the lower of the rates of sending `coordinate_count` coordinates per machine, and of
/// voting.
Rate select_coordinates_or_vote(const TestingProblem& problem, double coordinate_count,
                                std::string_view coordinates_regime, std::string_view vote_regime) {
  if (coordinate_count >= problem.dimension || problem.machines <= 1) return {1, "unconstrained"};
  const double period = problem.dimension / coordinate_count;
  return select_lower_rate(
      {problem.shared_randomness ? std::sqrt(period) : period, coordinates_regime},
      {std::sqrt(problem.machines), vote_regime});
}

Rate compute_privacy_factor(const TestingProblem& problem) {
  const double d = problem.dimension;
  const double e = problem.samples * problem.budget * problem.budget;
  // Below n epsilon^2 = 1, the noise outweighs the data even in a single number.
  const bool is_noisy = e < 1 - 1e-12;
  if (!is_noisy)
    return select_coordinates_or_vote(problem, e * (1 + 1e-14), "high budget", "low budget");
  const Rate coordinates{(problem.shared_randomness ? std::sqrt(d) : d) / e, "high budget, noisy"};
  const Rate vote{std::sqrt(problem.machines / e), "low budget, noisy"};
  const Rate dimension_free{1 / (e * std::sqrt(d)), "dimension-free"};
  return select_lower_rate(coordinates,
                           dimension_free.rho_squared > vote.rho_squared ? dimension_free : vote);
}

}  // namespace

std::string TestingProblem::setting() const {
  if (constraint == Constraint::none) return "no constraint";
  const std::string limit = constraint == Constraint::bits      ? "bits"
                            : constraint == Constraint::privacy ? "privacy"
                                                                : "one number";
  return limit + (shared_randomness ? ", shared randomness" : ", local randomness");
}

std::optional<Rate> compute_testing_rate(const TestingProblem& problem) {
  const double observation_count = problem.machines * problem.samples;
  Rate rate{1, "unconstrained"};
  if (problem.constraint == Constraint::bits) {
    rate = select_coordinates_or_vote(problem, problem.budget, "high budget", "low budget");
  } else if (problem.constraint == Constraint::one_number) {
    rate = select_coordinates_or_vote(problem, 1, "many trials", "few trials");
  } else if (problem.constraint == Constraint::privacy) {
    if (problem.budget > 1 || problem.budget * observation_count <= 1) return {};
    rate = compute_privacy_factor(problem);
  }
  rate.rho_squared *= std::sqrt(problem.dimension) / observation_count;
  return rate;
}

}  // namespace sotto
