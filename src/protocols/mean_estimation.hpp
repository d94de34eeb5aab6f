#pragma once

#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// Adds the product-Bernoulli model, and gives the catalogue's protocols for round-robin
/// coordinates and `tuned-private` their estimators of a mean. See docs/estimation.md.
void add_mean_estimation(Catalogue& catalogue);

}  // namespace sotto
