#pragma once

#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// The whole program, for the models and protocols of `catalogue`. Returns the exit code.
int main(int argc, const char* const* argv, const Catalogue& catalogue);

}  // namespace sotto
