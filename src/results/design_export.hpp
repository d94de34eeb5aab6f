#pragma once

#include <iosfwd>
#include <string_view>

#include "storage/store.hpp"

namespace sotto {

/// Writes each cell's design and decision rule as JSON. `store` must have a manifest. If an
/// answered cell has no stored design, throws an InputError that names `file_name`, before any
/// output.
void write_design_json(const ResultStore& store, std::string_view file_name, std::ostream& out);

}  // namespace sotto
