#pragma once

#include "protocols/tuned/forecast.hpp"

namespace sotto::tuned {

/// Returns the candidate whose approximate power reaches `problem.target_power` at the minimum rho.
/// If none reaches it, the target is lowered to three quarters of the way from alpha to the maximum
/// attainable power.
Candidate find_best_candidate(const Problem& problem);

}  // namespace sotto::tuned
