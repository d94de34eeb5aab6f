#pragma once

#include "sotto/core/key.hpp"
#include "sotto/models/model.hpp"

namespace sotto {

/// Rows of a user's table, centred and whitened. The signal shifts or reweights them.
Model resample();
Key make_data_file_key();
Key make_reweight_key();

}  // namespace sotto
