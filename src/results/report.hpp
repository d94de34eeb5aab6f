#pragma once

#include <filesystem>
#include <vector>

#include "storage/table.hpp"

namespace sotto {

// Both functions draw with the `gnuplot` on the PATH, and throw std::runtime_error if it is missing
// or fails, or InputError if the output cannot be written. No file is replaced until all are
// complete.

/// Writes one self-contained HTML page of figures and tables.
void write_report(const Table& table, const std::filesystem::path& page);

/// Writes each figure as SVG and PDF into `directory`, which is created, and returns the files.
/// There are none while no cell has a result.
std::vector<std::filesystem::path> write_figures(const Table& table,
                                                 const std::filesystem::path& directory);

}  // namespace sotto
