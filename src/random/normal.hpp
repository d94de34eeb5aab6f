#pragma once

#include <utility>

#include "sotto/random/stream.hpp"

namespace sotto {

/// A pair of standard normals, given that their word is below kTailWords.
std::pair<double, double> draw_tail_pair(Draws& draws);

}  // namespace sotto
