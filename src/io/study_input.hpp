#pragma once

#include <filesystem>

#include "sotto/core/value.hpp"

namespace sotto {

/// Returns the path of the file that holds `name`: FILE.h5 for FILE.h5:/path, and otherwise `name`.
std::filesystem::path get_container_path(const std::filesystem::path& name);

/// As read_input_file(), but for an HDF5 file it returns one table, in the form that DataTable
/// reads. FILE.h5:/path chooses among several. Throws InputError.
InputFile read_study_input(const std::filesystem::path& name);

}  // namespace sotto
