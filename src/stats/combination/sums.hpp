#pragma once

#include <complex>
#include <functional>

namespace sotto::sums {

/// A transform is raised to the number of trials, which multiplies its rounding error, and a sum
/// of powers of p-values can pass 1e308.
using Real = long double;
using Complex = std::complex<Real>;

/// ln E exp(-s S), on any branch.
using LogTransform = std::function<Complex(Complex s)>;

/// Returns the point of [`low`, `high`] that minimises `function`.
Real find_minimizer(const std::function<Real(Real)>& function, Real low, Real high);

/// ln P(S <= x), with a small relative error however far out x is. The saddlepoint of
/// exp(s x) E exp(-s S) / s must lie between `min_tilt` and `max_tilt`.
Real log_lower_tail(const LogTransform& transform, Real x, Real min_tilt, Real max_tilt);

/// ln P(S >= x) for the sum of `term_count` standard logistic draws.
double log_logistic_tail(double term_count, double x);

/// ln P(M <= exp(log_mean)) for the power mean M of `term_count` uniform draws; `power` is not 0.
double log_power_mean_cdf(double term_count, double power, Real log_mean);

}  // namespace sotto::sums
