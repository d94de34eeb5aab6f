#pragma once

#include <vector>

#include "stats/calibration.hpp"

namespace sotto {

/// The mean of nonnegative `losses` with its 95% interval, whose upper limit is infinite if the
/// largest losses do not rule out a far larger mean. docs/estimation.md has the method.
Estimate estimate_mean_loss(std::vector<double> losses);

}  // namespace sotto
