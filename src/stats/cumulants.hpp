#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "sotto/random/rows.hpp"

namespace sotto {

/// The first four cumulants of a distribution. They add over independent terms.
struct Cumulants {
  double mean = 0;
  double variance = 0;
  double third = 0;
  double fourth = 0;

  /// From E X, E X^2, E X^3 and E X^4.
  static Cumulants from_moments(const std::array<double, 4>& moments);
  /// Adds `count` independent copies of `term`.
  void add(const Cumulants& term, double count) {
    mean += count * term.mean;
    variance += count * term.variance;
    third += count * term.third;
    fourth += count * term.fourth;
  }
  /// The Cornish-Fisher quantile at the normal score `score`. For a sum of k identically
  /// distributed terms its error in probability falls as k^(-3/2). Abramowitz and Stegun 26.2.49,
  /// with no branch, so that a loop over lanes becomes vector code.
  [[nodiscard]] double quantile(double score) const {
    const double sd = std::sqrt(variance);
    // Only a sum that is nearly constant meets these limits, which keep the expansion increasing.
    const double skewness = clamp_magnitude(third / variance / sd, 0.25);
    const double kurtosis = clamp_magnitude(fourth / variance / variance, 0.05);
    const double z2 = score * score;
    const double spread = sd * (score + skewness * (z2 - 1) / 6 + kurtosis * score * (z2 - 3) / 24 -
                                skewness * skewness * score * (2 * z2 - 5) / 36);
    return mean + (variance > 0 ? spread : 0);
  }

 private:
  static double clamp_magnitude(double x, double limit) {
    return std::min(std::max(x, -limit), limit);
  }
};

/// The cumulants of each lane, as one row for each order.
struct CumulantRows : std::array<DoubleRow, 4> {
  void set(std::size_t lane, const Cumulants& cumulants) {
    (*this)[0][lane] = cumulants.mean;
    (*this)[1][lane] = cumulants.variance;
    (*this)[2][lane] = cumulants.third;
    (*this)[3][lane] = cumulants.fourth;
  }
};

}  // namespace sotto
