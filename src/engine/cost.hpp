#pragma once

#include <vector>

#include "engine/sample_set.hpp"
#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// The processor time that this process has used.
double get_processor_seconds();

/// The seconds that this core takes per unit of cost of `items`. Times a few of their sets, sampled
/// in proportion to cost, for about a second in all.
double measure_seconds_per_cost(const Catalogue& catalogue, const std::vector<WorkItem>& items);

}  // namespace sotto
