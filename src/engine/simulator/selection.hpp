#pragma once

#include <string>

#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// The entry of `protocol.list_choices` that is strongest on the model of `values`, by simulation.
/// It does not depend on the signal, seed, engine or repetitions in `values`. Results are cached.
std::string select_design_choice(const Catalogue& catalogue, const Protocol& protocol,
                                 const Values& values);

}  // namespace sotto
