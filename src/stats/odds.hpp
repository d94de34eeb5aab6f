#pragma once

#include <algorithm>
#include <cmath>

namespace sotto {

// Odds are kept as logarithms, so that no epsilon overflows.

inline double sigmoid(double log_odds) {
  return 1 / (1 + std::exp(-log_odds));
}

inline double log_sigmoid(double log_odds) {
  return std::min(log_odds, 0.0) - std::log1p(std::exp(-std::abs(log_odds)));
}

inline double log_choose(double n, double k) {
  return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
}

}  // namespace sotto
