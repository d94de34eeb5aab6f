#pragma once

#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// Adds the model of two known distributions with its keys and protocols, and has the catalogue's
/// `pooled` run the likelihood-ratio test on it.
void add_two_distributions(Catalogue& catalogue);

}  // namespace sotto
