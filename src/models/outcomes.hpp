#pragma once

#include <cstdint>
#include <vector>

#include "models/pilot_error.hpp"
#include "sotto/core/parameters.hpp"

namespace sotto {

/// The effect of an `outcomes_file` after whitening, with the outcomes in the order of their names.
struct Effect {
  std::vector<double> vector;
  double length = 0;
  std::uint64_t digest = 0;
  /// Set if a pilot does the whitening. `vector` and `length` include its bias correction.
  PilotError pilot_error{};
};

/// Returns the effect of the `outcomes_file` in `inputs`, or null without one. The result is cached
/// for each pair of outcomes and correlation files.
const Effect* get_whitened_effect(const Values& inputs);

/// Like get_whitened_effect(), but records the files and `effect_size` in `parameters`. After
/// read_data_file(), the pilot does the whitening, and outcomes without effects give null.
const Effect* read_effect(Parameters& parameters);

/// Returns the cached pilot for `data_file`, restricted to the columns in `outcomes_file` if that
/// is set.
const Pilot& read_data_file(Parameters& parameters);

}  // namespace sotto
