#pragma once

#include "sotto/protocols/design.hpp"

namespace sotto {

/// Whether the machines of `group`, which has a plain encoder, send the same messages when they are
/// called in reverse order after other samples were encoded. Of a costly group it tests a subset.
bool is_independent_of_machine_order(Population& population, const Group& group);

}  // namespace sotto
