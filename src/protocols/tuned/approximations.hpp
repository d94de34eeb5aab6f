#pragma once

// Fast approximations of the distributions that rank designs. No reported result uses them.

#include <vector>

#include "stats/cumulants.hpp"

namespace sotto::tuned {

/// Returns the cumulants of `factor` times a variable with this `distribution`.
Cumulants scale_cumulants(const Cumulants& distribution, double factor);

/// A sum of squares of independent variables, of which a power is nearly normal. This is
/// Sankaran's form for a noncentral chi-square, fitted to the sum's true mean and variance.
struct SquareSum {
  double mean = 0;
  double variance = 0;
  /// The variance for normal terms, split into the contributions of the terms' variances and of
  /// their means.
  double central_variance = 0;
  double noncentral_variance = 0;

  static SquareSum from_chi_square(double degrees, double noncentrality);
  /// Adds the squares of `count` variables with this distribution.
  void add(const Cumulants& term, double count);

  [[nodiscard]] double compute_tail(double x) const;
  [[nodiscard]] double compute_quantile(double score) const;
};

double approximate_norm_tail(double dimension, double noncentrality, double cut);

/// Returns the power of the one-sided test of level `alpha` on a total, approximated by a shifted
/// gamma distribution.
double approximate_total_power(const Cumulants& null, const Cumulants& alternative, double alpha);

/// Returns the exact power of the one-sided test of level `alpha` on a sum of `term_count`
/// non-negative integers, each with the pmf `null` or `alternative`.
double compute_count_power(const std::vector<double>& null, const std::vector<double>& alternative,
                           int term_count, double alpha);

struct QuadratureNode {
  double value;
  double weight;
};

/// Returns a quadrature rule for the fraction of a random unit vector's squared length in
/// `subspace_dimension` of its `dimension` coordinates. Its `count` nodes are `spacing` apart in
/// normal scores, and its mean is exact.
std::vector<QuadratureNode> make_fraction_quadrature(double subspace_dimension, double dimension,
                                                     int count, double spacing);

}  // namespace sotto::tuned
