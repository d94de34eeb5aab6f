#pragma once

#include <vector>

#include "theory/information.hpp"

namespace sotto {

/// The properties of a channel W that the lower bounds use. docs/bounds.md defines H(W).
struct ChannelContraction {
  /// W(y | x) is `by_output[y][x]`, for at least two inputs. The time is cubic in the inputs.
  explicit ChannelContraction(const std::vector<std::vector<double>>& by_output);

  double inputs;
  /// The number of outputs with positive probability.
  double outputs = 0;
  /// The smallest epsilon for which W is locally differentially private.
  double epsilon = 0;
  /// H(W), row by row.
  std::vector<std::vector<double>> matrix;
  ContractionNorms norms;
};

}  // namespace sotto
