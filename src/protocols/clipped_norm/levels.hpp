#pragma once

#include <vector>

namespace sotto::clipped_norm {

/// The machine count m, the sample size n and the dimension d.
struct Sizes {
  double machines;
  double samples;
  double dimension;
};

/// One clipping level of (3.23).
struct Level {
  double clip;
  /// D: how far one observation can move the clipped statistic.
  double sensitivity;
  /// The maximum signal norm at which the statistic can replace its Lipschitz extension. Unlimited
  /// if the level needs no extension.
  double max_signal_norm;
};

/// Returns the levels for signals of norm up to `signal_bound`. Each clip is half of the previous
/// one.
std::vector<Level> plan_levels(const Sizes& sizes, double signal_bound);

/// Returns A + B: a bound on the probability that one machine's sample is outside the set (3.26)
/// with this `gamma` and K = `subset_size`, for any signal of norm up to `radius`. The summation
/// stops once it exceeds `early_exit_bound`.
double bound_exit_probability(const Sizes& sizes, double radius, double gamma, double subset_size,
                              double early_exit_bound = 1);

}  // namespace sotto::clipped_norm
