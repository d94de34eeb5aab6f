/// @file
/// Sotto as a library: run, merge, estimate, bounds, audit and combine. See docs/library.md.
///
/// These functions print nothing and install no signal handler. Invalid input throws InputError.

#pragma once

#include "sotto/api/analysis.hpp"
#include "sotto/api/run.hpp"
#include "sotto/api/study.hpp"
#include "sotto/core/error.hpp"
