#pragma once

#include <span>

namespace sotto {

/// The values that a pilot column can take, as inferred from its rows. In the column's units.
struct ColumnSupport {
  double mean;
  double min;
  double max;
  /// The tightest of [0, 1], [0, 100], [0, inf), (-inf, 0] and (-inf, inf) that contains the rows.
  double lower_bound;
  double upper_bound;
  /// Whether all values are integers, or some value has a clearly positive probability.
  bool is_discrete;
};

ColumnSupport infer_support(std::span<const double> values);

}  // namespace sotto
