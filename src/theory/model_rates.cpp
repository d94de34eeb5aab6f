#include "theory/model_rates.hpp"

#include <algorithm>
#include <cmath>

namespace sotto {
namespace {

bool has_known_rate(const TestingProblem& problem) {
  return problem.constraint != Constraint::one_number &&
         (problem.constraint != Constraint::privacy || problem.budget <= 1);
}

/// Returns `first`, unless `second` is higher by more than rounding error.
Rate select_higher_rate(const Rate& first, const Rate& second) {
  return second.rho_squared > first.rho_squared * (1 + 1e-12) ? second : first;
}

/// Returns the factor by which the constraint raises the rate, with one symbol on each machine.
Rate compute_single_symbol_factor(const TestingProblem& problem) {
  const double d = problem.dimension;
  if (problem.constraint == Constraint::privacy) {
    return {d / (problem.budget * problem.budget), "private"};
  }
  if (problem.constraint == Constraint::none) return {1, "unconstrained"};
  return select_higher_rate({1, "unconstrained"}, {d / std::exp2(problem.budget), "few bits"});
}

}  // namespace

std::optional<Rate> compute_discrete_testing_rate(const TestingProblem& problem) {
  if (problem.samples > 1 || problem.constraint == Constraint::none) {
    TestingProblem normal = problem;
    normal.samples = 1;
    std::optional<Rate> rate = compute_testing_rate(normal);
    if (rate) rate->rho_squared /= problem.samples;
    return rate;
  }
  if (!has_known_rate(problem)) return {};
  Rate rate = compute_single_symbol_factor(problem);
  if (problem.shared_randomness) {
    const bool is_private = problem.constraint == Constraint::privacy;
    rate.rho_squared = std::sqrt(rate.rho_squared) / (is_private ? problem.budget : 1);
  }
  rate.rho_squared *= std::sqrt(problem.dimension) / problem.machines;
  return rate;
}

std::optional<Rate> compute_discrete_learning_rate(const TestingProblem& problem) {
  if (!has_known_rate(problem)) return {};
  if (problem.samples > 1 && problem.constraint != Constraint::none) return {};
  Rate rate = compute_single_symbol_factor(problem);
  rate.rho_squared *= problem.dimension / (problem.machines * problem.samples);
  return rate;
}

std::optional<Rate> compute_mean_estimation_rate(const TestingProblem& problem) {
  if (!has_known_rate(problem)) return {};
  const double d = problem.dimension;
  const double pooled = d / (problem.machines * problem.samples);
  Rate rate{pooled, "unconstrained"};
  if (problem.constraint == Constraint::bits) {
    rate = select_higher_rate(rate, {pooled * d / problem.budget, "few bits"});
  } else if (problem.constraint == Constraint::privacy) {
    const double noise = pooled * d / (problem.samples * problem.budget * problem.budget);
    rate = {pooled + noise, select_higher_rate(rate, {noise, "private"}).regime};
  }
  return rate.rho_squared > d ? Rate{d, "nothing learnt"} : rate;
}

std::optional<Rate> compute_function_testing_rate(TestingProblem problem, double smoothness,
                                                  double radius) {
  // The rate rises with the dimension and the squared truncation bias, R^2 d^(-2s), falls.
  std::optional<Rate> rate;
  double low = 0;
  double high = 300;
  for (int step = 0; step < 64; ++step) {
    const double log_dimension = (low + high) / 2;
    problem.dimension = std::exp(log_dimension);
    rate = compute_testing_rate(problem);
    if (!rate) return {};
    const double log_loss = 2 * (std::log(radius) - smoothness * log_dimension);
    (std::log(rate->rho_squared) > log_loss ? high : low) = log_dimension;
  }
  return rate;
}

std::optional<Rate> compute_adaptive_testing_rate(TestingProblem problem, double smoothness,
                                                  double radius) {
  if (problem.constraint == Constraint::one_number) return {};
  if (problem.constraint == Constraint::bits) {
    const double level_count = std::max(1.0, std::log(problem.machines * problem.samples));
    if (problem.machines * problem.budget < level_count) return {};
    problem.budget /= level_count;
    // With less than one bit per level, only that fraction of the machines votes on it. This
    // divides the vote's term by the fraction's square root, and leaves m n, and so the other
    // terms, unchanged.
    const double fraction = std::min(1.0, problem.budget);
    problem.machines /= fraction;
    problem.samples *= fraction;
  }
  return compute_function_testing_rate(problem, smoothness, radius);
}

std::optional<Rate> compute_function_estimation_rate(const TestingProblem& problem,
                                                     double smoothness, double radius) {
  if (!has_known_rate(problem)) return {};
  const double observation_count = problem.machines * problem.samples;
  const double b = problem.budget;
  const double square = radius * radius;
  // Where an error of d^offset / base meets the squared truncation bias, R^2 d^(-2s).
  const auto solve_rate = [&](double base, double offset) {
    return square * std::pow(square * base, -2 * smoothness / (2 * smoothness + offset));
  };
  const Rate pooled{solve_rate(observation_count, 1), "unconstrained"};
  if (problem.constraint == Constraint::none) return pooled;
  if (problem.constraint == Constraint::bits) {
    return select_higher_rate(
        select_higher_rate(pooled, {solve_rate(b * observation_count, 2), "high budget"}),
        {square * std::pow(b * problem.machines, -2 * smoothness), "low budget"});
  }
  const Rate noise{solve_rate(observation_count * problem.samples * b * b, 2), "private"};
  return Rate{pooled.rho_squared + noise.rho_squared, select_higher_rate(pooled, noise).regime};
}

double compute_pair_rate_with_outputs(double hellinger_squared, double output_count) {
  return (1 - std::log(hellinger_squared) / output_count) / hellinger_squared;
}

double compute_pair_rate_with_privacy(double hellinger_squared, double total_variation,
                                      double epsilon) {
  if (hellinger_squared == 0) return 1 / hellinger_squared;
  const double gain = epsilon <= 1 ? epsilon * epsilon : std::exp(epsilon);
  return 1 / std::min(gain * total_variation * total_variation, hellinger_squared);
}

}  // namespace sotto
