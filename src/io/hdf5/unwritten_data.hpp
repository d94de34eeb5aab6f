#pragma once

#include <hdf5.h>

#include <optional>
#include <string>

namespace sotto::input {

/// Why HDF5 would return the fill value for a part of `dataset` without an error, if it would.
std::optional<std::string> describe_unwritten_data(hid_t dataset);

}  // namespace sotto::input
