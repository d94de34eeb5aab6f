#pragma once

namespace sotto {

double normal_cdf(double x);
double normal_density(double x);
double normal_quantile(double probability);
/// ln P(N > x), also where the probability underflows.
double log_normal_tail(double x);
/// The x with ln P(N > x) = `log_tail`.
double normal_score(double log_tail);

double chi_square_cdf(double degrees, double x);
double chi_square_tail(double degrees, double x);
/// Logarithms of the two above, also where they underflow or round to 1.
double log_chi_square_cdf(double degrees, double x);
double log_chi_square_tail(double degrees, double x);
double chi_square_quantile(double degrees, double probability);
/// The x with P(X > x) = `tail`.
double chi_square_upper_quantile(double degrees, double tail);

double noncentral_chi_square_tail(double degrees, double noncentrality, double x);
/// The probability that a noncentral chi-square exceeds a central one with the same degrees of
/// freedom.
double probability_of_exceeding_central(double degrees, double noncentrality);

/// Returns P(X > `success_count`) for X ~ Binomial(`trial_count`, 1/2).
double symmetric_binomial_sf(double trial_count, double success_count);

}  // namespace sotto
