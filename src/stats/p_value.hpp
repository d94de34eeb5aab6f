#pragma once

#include <cmath>

#include "stats/distributions.hpp"

namespace sotto {

/// A p-value as the logarithms of p and of 1 - p, which stay precise near both 0 and 1.
struct PValue {
  double log_p;
  double log_complement;

  static PValue from_probability(double p) { return {std::log(p), std::log1p(-p)}; }
  static PValue from_log(double log) {
    return {log, log > -1 ? std::log(-std::expm1(log)) : std::log1p(-std::exp(log))};
  }
  static PValue from_chi_square(double degrees, double x) {
    return {log_chi_square_tail(degrees, x), log_chi_square_cdf(degrees, x)};
  }
};

// The per-trial score that each classical combination method sums. Small p-values give large
// scores.

inline double fisher_score(PValue p) {
  return -p.log_p;
}

inline double pearson_score(PValue p) {
  return p.log_complement;
}

inline double mudholkar_george_score(PValue p) {
  return p.log_complement - p.log_p;
}

inline double edgington_score(PValue p) {
  return -std::exp(p.log_p);
}

inline double stouffer_score(PValue p) {
  return p.log_p < p.log_complement ? normal_score(p.log_p) : -normal_score(p.log_complement);
}

}  // namespace sotto
