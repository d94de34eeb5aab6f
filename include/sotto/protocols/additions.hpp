#pragma once

#include "sotto/protocols/catalogue.hpp"

namespace sotto {

// These functions add an extension's entries to a catalogue. An entry may read only the keys that
// it lists, and its exceptions are prefixed with its name. They do not throw: sotto::main validates
// the catalogue and reports errors.

/// Adds `key` to `catalogue`, so that studies can set it and entries can list it.
void add_key(Catalogue& catalogue, Key key);
/// Adds `model` to `catalogue`.
void add_model(Catalogue& catalogue, Model model);
/// Adds `protocol` to `catalogue`. A machine group without a budget gets the study's `bits`,
/// `epsilon` and `delta`, for those of the three keys that `protocol.keys` lists.
void add_protocol(Catalogue& catalogue, Protocol protocol);

}  // namespace sotto
