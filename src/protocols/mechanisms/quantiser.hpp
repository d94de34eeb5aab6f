#pragma once

#include "sotto/protocols/mechanism.hpp"

namespace sotto {

/// Sends how many of `levels` - 1 evenly spaced cuts lie below the feature, perhaps through
/// randomised response.
struct Quantiser {
  int levels = 2;
  double first_cut = 0;
  double step = 1;
  /// The odds of sending the true level instead of a uniformly random one.
  double keep_odds = kUnlimited;

  [[nodiscard]] double cut(int index) const { return first_cut + step * index; }
  [[nodiscard]] double get_random_level_probability() const { return 1 / (1 + keep_odds); }
  /// P(message > index), from P(feature > cut(index)).
  [[nodiscard]] double compute_probability_above(int index, double feature_tail) const {
    const double uniform_tail = static_cast<double>(levels - 1 - index) / levels;
    return feature_tail + get_random_level_probability() * (uniform_tail - feature_tail);
  }
};

MechanismPointer make_quantiser_mechanism(const Quantiser& quantiser);

/// noncentral_chi_square_tail() for any cut and any strength of signal.
double compute_norm_tail(double dimension, double noncentrality, double cut);

}  // namespace sotto
