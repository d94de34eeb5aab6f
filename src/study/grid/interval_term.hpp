#pragma once

#include "study/grid/plan.hpp"

namespace sotto::grid {

/// Whether `entry` is one interval, and not a list of them.
bool is_one_interval(const Entry& entry);

/// Parses `entry`, a list [low, high], as the value of `key`.
Term make_interval_term(const Entry& entry, const Key& key);

}  // namespace sotto::grid
