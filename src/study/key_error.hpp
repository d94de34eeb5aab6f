#pragma once

#include "sotto/core/error.hpp"
#include "study/study.hpp"

namespace sotto {

/// `error`, from the cell with `values`, prefixed with the location where its key was set. If the
/// key is missing, the message names the protocol that needs it.
InputError add_error_location(const KeyError& error, const Study& study, const Values& values);

}  // namespace sotto
