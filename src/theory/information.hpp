#pragma once

// Upper bounds on the information in a transcript. docs/bounds.md derives each inequality.

#include <limits>

namespace sotto {

/// The bit and privacy budgets of each machine's transcript. Privacy is per observation.
struct Limits {
  static constexpr double kNone = std::numeric_limits<double>::infinity();

  double bits = kNone;
  double epsilon = kNone;
  double delta = 0;

  [[nodiscard]] bool is_purely_private() const { return epsilon != kNone && delta == 0; }
};

/// The score of one observation: the gradient of its log-likelihood.
struct Score {
  double coordinates = 1;
  /// An upper bound on its variance in any direction.
  double variance = 1;
  /// An upper bound on its sub-Gaussian variance in any direction.
  double variance_proxy = 1;
  bool is_normal = false;
};

/// An upper bound on the trace of the Fisher information in any transcript of one machine.
double compute_max_fisher_information(const Score& score, double sample_size, const Limits& limits);

/// An upper bound on the mutual information, in nats, between one observation and its transcript.
double compute_max_mutual_information(const Limits& limits);

/// Upper bounds on the norms of H(W), for every channel W that a machine may use on one symbol.
struct ContractionNorms {
  double trace = 0;
  double frobenius = 0;
  double largest = 0;

  /// Returns the bounds for all channels on `symbol_count` symbols that satisfy `limits`.
  static ContractionNorms within(const Limits& limits, double symbol_count);
};

}  // namespace sotto
