#pragma once

#include <span>

namespace sotto {

struct Pilot;

/// The sampling error of a Mahalanobis length that was computed from a pilot's covariance.
struct PilotError {
  /// The factor that makes the length median-unbiased.
  double bias_correction = 1;
  /// The 95% confidence limits of the true length, as multiples of the corrected length.
  double low_ratio = 1;
  double high_ratio = 1;
};

/// `effect` is in standard deviations and not whitened. With `has_known_sds`, those are the true
/// ones, and the pilot supplies only the correlations. docs/resample.md has the formulas.
PilotError estimate_pilot_error(const Pilot& pilot, std::span<const double> effect,
                                bool has_known_sds);

}  // namespace sotto
