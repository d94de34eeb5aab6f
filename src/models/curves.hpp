#pragma once

// The function models whose observations are made at points of [0, 1].

#include "sotto/core/key.hpp"
#include "sotto/models/model.hpp"

namespace sotto {

/// One observation is y phi(t), with y = f(t) + N(0, 1).
Model regression();
/// One observation is phi(t), with t drawn from 1 + f.
Model density();

Key make_design_key();

}  // namespace sotto
