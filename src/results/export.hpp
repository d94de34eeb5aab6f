#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "storage/table.hpp"

namespace sotto {

/// Writes one row per cell. Numbers round-trip exactly, and NaN is an empty field. A string that a
/// spreadsheet would interpret as a formula gets a leading apostrophe.
void write_csv(const Table& table, std::ostream& out);

/// Writes the parameters, `level` and `power`, with one row per level of each cell that has an ROC
/// curve.
void write_roc_csv(const Table& table, std::ostream& out);

/// Escapes the control characters in `text` (ASCII and U+0080 to U+009F), which terminals would
/// interpret.
std::string escape_control_characters(std::string_view text);

/// Prints a summary for the terminal: constant columns as a heading, and the others as a table.
void print_table(const Table& table, std::ostream& out);

}  // namespace sotto
