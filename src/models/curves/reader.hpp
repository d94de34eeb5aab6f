#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "models/curves/curve.hpp"
#include "sotto/models/model.hpp"

namespace sotto::curves {

/// What the views' clips limit.
enum class Clipping { each_observation, whole_sample };

/// Makes a reader that selects the cheapest methods for `views`. Returns null if a rotation exceeds
/// the memory limit.
std::unique_ptr<SampleReader> make_curve_reader(const CurveSpec& spec, std::int64_t dimension,
                                                std::span<const View> views,
                                                std::int64_t sample_size, Clipping clipping);

}  // namespace sotto::curves
