#pragma once

#include <vector>

namespace sotto {

/// Two distributions on the same symbols.
struct DistributionPair {
  std::vector<double> p;
  std::vector<double> q;
};

/// Squared Hellinger distance is half the sum of (sqrt p - sqrt q)^2. KL and chi-square are of p
/// from q. Logarithms are natural.
enum class Divergence { hellinger, total_variation, kl, chi_square, chernoff };

/// Returns `divergence` between `pair.p` and `pair.q`, which may be infinite.
double compute_divergence(const DistributionPair& pair, Divergence divergence);

/// -ln of the sum of p^order q^(1 - order) over the symbols in both supports.
double compute_chernoff_exponent(const DistributionPair& pair, double order);
/// The order, from 0 to 1, at which that exponent is the Chernoff information.
double find_chernoff_order(const DistributionPair& pair);

inline constexpr double kDefaultTotalError = 0.1;

/// Returns the minimum sample size at which the two error probabilities of the likelihood-ratio
/// test sum to at most `total_error`; infinite if p = q. The probabilities are exact for two
/// symbols, and within 1e-4 for more.
double compute_sample_complexity(const DistributionPair& pair,
                                 double total_error = kDefaultTotalError);

}  // namespace sotto
