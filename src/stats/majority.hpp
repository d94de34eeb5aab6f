#pragma once

namespace sotto {

/// The probability that more than half of n = `sample_size` signs are positive, as a function of
/// their mean. It is the CDF of 2B - 1, for B ~ Beta(k, n + 1 - k) and k = floor(n / 2) + 1.
class Majority {
 public:
  explicit Majority(double sample_size);

  [[nodiscard]] double probability(double mean) const;
  /// The inverse of probability().
  [[nodiscard]] double mean(double probability) const;

 private:
  [[nodiscard]] double get_centre() const { return (beta_a_ - beta_b_) / (sample_size_ + 1); }

  double sample_size_;
  double beta_a_;
  double beta_b_;
};

}  // namespace sotto
