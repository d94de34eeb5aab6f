#pragma once

#include "sotto/protocols/design.hpp"

namespace sotto {

/// A lower bound on the worst-case risk of every protocol with this design's budget, or NaN where
/// none is known. `values` are the resolved parameters from which the design was planned.
double compute_risk_lower_bound(const Design& design, const Values& values);

}  // namespace sotto
