#pragma once

#include "sotto/protocols/mechanism.hpp"

namespace sotto {

/// One private bit, biased towards the majority sign of a coordinate's observations. The
/// probability of the minority's bit falls by the factor e^-epsilon for each observation that joins
/// the majority, the fastest rate that privacy allows.
struct SignVote {
  /// The view's clip: so small that a clipped sum counts signs, and exact in single precision.
  static constexpr double kClip = 0x1p-20;
  /// The maximum sample size. In a larger sample, several observations would often fall inside the
  /// clip.
  static constexpr double kMaxSamples = 1e6;
  /// The minimum probability of either bit, so that none is lost to rounding.
  static constexpr double kMinProbability = 0x1p-20;

  double samples = 1;
  double epsilon = 1;

  /// Returns P(1) - 1/2, given `positive_count` positive observations.
  [[nodiscard]] double compute_conditional_bias(double positive_count) const;
  /// P(1) - 1/2 for observations N(mean, 1), in time of order sqrt(samples).
  [[nodiscard]] double compute_bias(double mean) const;
};

MechanismPointer make_sign_vote(const SignVote& vote);

}  // namespace sotto
