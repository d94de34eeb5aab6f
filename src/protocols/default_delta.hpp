#pragma once

#include <algorithm>
#include <cmath>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// Returns dmn, the number of scalar values in all samples.
inline double count_data_values(const Setting& setting) {
  return static_cast<double>(setting.dimension) * setting.total_samples();
}

inline constexpr double kMaxDefaultDelta = 1e-6;

/// Reads `delta`, which by default is min((dmn)^-2, kMaxDefaultDelta), and 0 for a single number.
inline double read_delta(const Setting& setting) {
  const double size = count_data_values(setting);
  return setting.parameters.real("delta",
                                 size > 1 ? std::min(std::pow(size, -2), kMaxDefaultDelta) : 0);
}

}  // namespace sotto
