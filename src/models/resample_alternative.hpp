#pragma once

#include "models/resampling.hpp"
#include "sotto/core/parameters.hpp"

namespace sotto {

/// The distribution of an observation under the study's alternative. Records `reweighted_columns`
/// and the confidence limits of `effect_size`, none of which depends on `rho`. Throws Skip if the
/// pilot's columns cannot have the signal.
Resampling read_alternative(Parameters& parameters);

}  // namespace sotto
