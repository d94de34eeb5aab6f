#pragma once

#include <hdf5.h>

#include <string>

namespace sotto::input {

/// Whether `group` holds a DataFrame in the fixed format, the default of pandas' `to_hdf`.
bool is_pandas_frame(hid_t group);

/// The frame's columns without its index, as TablePacker packs them. `name` starts a message.
std::string pack_pandas_frame(hid_t group, const std::string& name);

}  // namespace sotto::input
