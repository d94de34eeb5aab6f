#pragma once

#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// Throws std::logic_error if an entry of `catalogue` shadows another, lists an undeclared key, or
/// has an invalid name or default.
void check_catalogue(const Catalogue& catalogue);

}  // namespace sotto
