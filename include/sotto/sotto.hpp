// The umbrella header for programs that add protocols and models to Sotto. See docs/extending.md.

#pragma once

#include <cmath>

#include "sotto/cli/main.hpp"
#include "sotto/core/error.hpp"
#include "sotto/models/plain_model.hpp"
#include "sotto/protocols/additions.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/plain_server.hpp"
#include "sotto/protocols/statistics.hpp"
#include "sotto/random/standard_distributions.hpp"
