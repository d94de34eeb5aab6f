#pragma once

#include <cmath>
#include <numbers>

#include "stats/distributions.hpp"

namespace sotto::clipped_norm {

/// Beyond this the exact series are slow, and the saddlepoint forms are right to 1 part in 10^4.
inline constexpr double kMaxExactNoncentrality = 1e4;

/// Saddlepoint forms of the noncentral chi-square distribution at x (Butler, "Saddlepoint
/// approximations with applications"). Their relative error stays bounded in the far tails.
class Saddlepoint {
 public:
  Saddlepoint(double degrees, double noncentrality, double x)
      // 1 / (1 - 2 t) at the saddlepoint t.
      : scale_(2 * x / (degrees + std::sqrt(degrees * degrees + 4 * noncentrality * x))),
        variance_(2 * scale_ * scale_ * (degrees + 2 * noncentrality * scale_)),
        deviance_(degrees * (scale_ - 1 - std::log(scale_)) +
                  noncentrality * (scale_ - 1) * (scale_ - 1)) {}

  [[nodiscard]] double compute_density() const {
    return std::exp(-deviance_ / 2) / std::sqrt(2 * std::numbers::pi * variance_);
  }

  [[nodiscard]] double compute_log_tail() const {
    const double root = std::copysign(std::sqrt(std::abs(deviance_)), scale_ - 1);
    if (std::abs(root) < 1e-3) return -std::numbers::ln2;
    const double score = (1 - 1 / scale_) / 2 * std::sqrt(variance_);
    return log_normal_tail(root + std::log(score / root) / root);
  }

 private:
  double scale_;
  double variance_;
  double deviance_;
};

}  // namespace sotto::clipped_norm
