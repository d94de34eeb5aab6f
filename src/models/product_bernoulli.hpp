#pragma once

#include "sotto/models/model.hpp"

namespace sotto {

/// A non-normal feature distribution that can compute the probability of a positive feature.
class SignProbabilities {
 public:
  virtual ~SignProbabilities() = default;

  /// Fills `probabilities`, one row per column, for the signal that was last drawn.
  virtual void compute_positive_probabilities(std::span<DoubleRow> probabilities) const = 0;
};

/// Observations in {-1, 1}^d, with independent coordinates and the mean f.
Model product_bernoulli();

}  // namespace sotto
