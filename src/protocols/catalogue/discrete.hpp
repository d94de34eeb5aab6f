#pragma once

#include <vector>

#include "sotto/protocols/design.hpp"

namespace sotto {

std::vector<Protocol> make_discrete_protocols();
/// The plan of `pooled` for discrete data.
Design plan_pooled_symbols(const SymbolSetting& setting);

}  // namespace sotto
