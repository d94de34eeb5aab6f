#pragma once

// Rates, without constants, of problems other than testing normal means. A result is empty where
// its source gives no rate, as for epsilon above 1. Equation numbers refer to Vuursteen's thesis.

#include <optional>

#include "theory/rates.hpp"

namespace sotto {

/// Testing a distribution on `dimension` symbols, with rho the total variation: the rates of
/// Acharya, Canonne and Tyagi for one sample, and otherwise the large-sample ones, (6.14), (6.15),
/// (6.21) and (6.22), in which privacy is for a machine's entire sample.
std::optional<Rate> compute_discrete_testing_rate(const TestingProblem& problem);
/// The squared total variation of the best estimate of a distribution.
std::optional<Rate> compute_discrete_learning_rate(const TestingProblem& problem);
/// The squared error of the best estimate of a mean in [-1, 1]^d.
std::optional<Rate> compute_mean_estimation_rate(const TestingProblem& problem);

// For functions, `problem.dimension` is not read.

/// Testing a function of known smoothness: (5.3), (5.4) and (5.20) to (5.22).
std::optional<Rate> compute_function_testing_rate(TestingProblem problem, double smoothness,
                                                  double radius = 1);
/// The same for a test that must adapt to the smoothness: (5.13) to (5.16).
std::optional<Rate> compute_adaptive_testing_rate(TestingProblem problem, double smoothness,
                                                  double radius = 1);
/// The squared error of the best estimate of a function: (5.5) and (5.23).
std::optional<Rate> compute_function_estimation_rate(const TestingProblem& problem,
                                                     double smoothness, double radius = 1);

// Machine counts for testing between two known distributions, after Pensia, Asadi, Jog and Loh.
// Without a constraint, the rate is 1 / `hellinger_squared`.

/// Returns a sufficient machine count for channels with `output_count` outputs.
double compute_pair_rate_with_outputs(double hellinger_squared, double output_count);
/// Returns a necessary machine count under `epsilon`-local differential privacy. It is also
/// sufficient for `epsilon` at most 1, or for two symbols.
double compute_pair_rate_with_privacy(double hellinger_squared, double total_variation,
                                      double epsilon);

}  // namespace sotto
