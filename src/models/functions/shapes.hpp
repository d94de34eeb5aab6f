#pragma once

// Functions that are the same in every repetition, as coefficients.

#include <cstdint>
#include <vector>

#include "models/function_signal.hpp"

namespace sotto {

/// Returns the unit coefficient vector of `count` evenly spaced bumps, as narrow as `ball` allows
/// at the norm `length`. Throws Skip if the widest bumps lie outside `ball`, or the narrowest need
/// too many coefficients.
std::vector<double> make_narrowest_bumps(CosineBasis basis, std::int64_t count,
                                         const SobolevBall& ball, double length);

/// Returns the cosine series that interpolates the n values in `file` at t = (i + 1/2) / n.
std::vector<double> read_cosine_series(CosineBasis basis, const InputFile& file);

}  // namespace sotto
