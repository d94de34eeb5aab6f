#pragma once

#include <cmath>
#include <limits>

#include "theory/divergences.hpp"

namespace sotto::channels {

inline constexpr double kInfinite = std::numeric_limits<double>::infinity();

/// The probabilities of one event under p and under q.
struct Mass {
  double p = 0;
  double q = 0;

  friend Mass operator+(Mass a, Mass b) { return {a.p + b.p, a.q + b.q}; }
  friend Mass operator-(Mass a, Mass b) { return {a.p - b.p, a.q - b.q}; }
  friend Mass operator*(double scale, Mass a) { return {scale * a.p, scale * a.q}; }
};

/// Returns ln(p / q), accurately even where p is close to q.
inline double log_ratio(Mass m) {
  if (m.p < 2 * m.q && m.q < 2 * m.p) return std::log1p((m.p - m.q) / m.q);
  return std::log(m.p) - std::log(m.q);
}

/// One output's contribution to a divergence: convex, homogeneous, and 0 where p = q, so that a sum
/// of terms has no cancellation. Chernoff's terms sum to 1 - exp(-exponent) at `order`.
struct DivergenceTerm {
  Divergence divergence = Divergence::hellinger;
  double order = 0.5;

  double operator()(Mass m) const {
    const double gap = m.p - m.q;
    if (gap == 0) return 0;
    switch (divergence) {
      case Divergence::hellinger: {
        const double root_gap = std::sqrt(m.p) - std::sqrt(m.q);
        return root_gap * root_gap / 2;
      }
      case Divergence::total_variation:
        return std::abs(gap) / 2;
      case Divergence::kl:
        return m.p == 0 ? m.q : m.p * log_ratio(m) - gap;
      case Divergence::chi_square:
        return gap * (gap / m.q);
      case Divergence::chernoff:
        break;
    }
    if (m.p == 0 || m.q == 0) return order * m.p + (1 - order) * m.q;
    if (gap < 0) return order * gap - m.q * std::expm1(order * log_ratio(m));
    return (order - 1) * gap - m.p * std::expm1((order - 1) * log_ratio(m));
  }

  /// The plane that touches the term from below where p / q = `ratio`, which is finite and not 0.
  [[nodiscard]] double tangent(double ratio, Mass m) const {
    switch (divergence) {
      case Divergence::hellinger: {
        const double root = std::sqrt(ratio);
        return (root - 1) * (m.p / root - m.q) / 2;
      }
      case Divergence::total_variation:
        return (ratio < 1 ? m.q - m.p : m.p - m.q) / 2;
      case Divergence::kl:
        return m.p * std::log(ratio) + m.q * (1 - ratio);
      case Divergence::chi_square:
        return (ratio - 1) * (2 * m.p - m.q * (ratio + 1));
      case Divergence::chernoff:
        break;
    }
    const double power = std::pow(ratio, order);
    return order * m.p * (1 - power / ratio) + (1 - order) * m.q * (1 - power);
  }
};

}  // namespace sotto::channels
