#pragma once

namespace sotto {

// Gaussian noise whose sensitivity is `ratio` standard deviations is (epsilon, delta)-private
// exactly on the curve of Balle and Wang, "Improving the Gaussian mechanism for differential
// privacy", Theorem 8.

/// Returns the smallest delta for which noise with this `ratio` is (`epsilon`, delta)-private.
double compute_gaussian_delta(double ratio, double epsilon);
/// Returns the smallest epsilon for which noise with this `ratio` is (epsilon, `delta`)-private.
double compute_gaussian_epsilon(double ratio, double delta);
/// Returns the largest ratio, and so the least noise, that is (`epsilon`, `delta`)-private.
double compute_gaussian_ratio(double epsilon, double delta);
/// Returns the ratio for calibrating noise to (`epsilon`, `delta`): slightly below
/// compute_gaussian_ratio(), to cover rounding errors in the curve and its inverse.
double compute_safe_gaussian_ratio(double epsilon, double delta);

}  // namespace sotto
