#pragma once

#include <memory>

#include "models/curves/curve.hpp"
#include "models/functions.hpp"

namespace sotto::curves {

/// Throws Skip if `spec.validate()` does.
std::unique_ptr<FunctionPopulation> make_curve_population(const CurveSpec& spec);

}  // namespace sotto::curves
