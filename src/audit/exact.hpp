#pragma once

#include <optional>

#include "audit/neighbours.hpp"

namespace sotto::audit {

/// The smallest epsilon that holds at `delta` between the transcripts of `pair`, in both
/// directions. Empty unless every mechanism gives its message probabilities and the transcripts are
/// few enough to enumerate.
std::optional<double> compute_exact_epsilon(const Group& group, const Neighbours& pair,
                                            double delta);

}  // namespace sotto::audit
