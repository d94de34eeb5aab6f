#include "results/export.hpp"

#include <charconv>
#include <cmath>
#include <iomanip>
#include <optional>
#include <ostream>
#include <sstream>

namespace sotto {
namespace {

bool looks_like_formula(const std::string& text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos || !std::string_view("=+-@").contains(text[start])) {
    return false;
  }
  double number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ptr !=
         text.data() + text.size();
}

std::string format_csv_string(std::string text) {
  if (looks_like_formula(text)) text.insert(text.begin(), '\'');
  // Some spreadsheets also split at semicolons and tabs.
  if (text.find_first_of(",\"\r\n;\t") == std::string::npos) return text;
  std::ostringstream quoted;
  quoted << std::quoted(text, '"', '"');
  return quoted.str();
}

std::string format_csv_number(double number) {
  return std::isnan(number) ? "" : format_number(number);
}

/// The fields of the cell `cell_index`, or the header if it is nullopt, each followed by a comma.
std::string format_csv_fields(const Table& table, std::optional<std::size_t> cell_index,
                              bool with_results) {
  std::string row;
  for (const Column& column : table.columns) {
    if (!column.is_parameter && !with_results) continue;
    if (!cell_index) {
      row += format_csv_string(column.name);
    } else {
      row += column.is_text() ? format_csv_string(column.texts[*cell_index])
                              : format_csv_number(column.numbers[*cell_index]);
    }
    row += ',';
  }
  return row;
}

}  // namespace

void write_csv(const Table& table, std::ostream& out) {
  const auto write_row = [&](std::optional<std::size_t> cell_index) {
    const std::string row = format_csv_fields(table, cell_index, true);
    out << std::string_view(row).substr(0, row.size() - 1) << '\n';
  };
  write_row({});
  for (std::size_t cell_index = 0; cell_index < table.cells(); ++cell_index) write_row(cell_index);
}

void write_roc_csv(const Table& table, std::ostream& out) {
  out << format_csv_fields(table, {}, false) << "level,power\n";
  for (std::size_t cell_index = 0; cell_index < table.roc.size(); ++cell_index) {
    const std::string parameters = format_csv_fields(table, cell_index, false);
    int level_index = 0;
    for (const double power : table.roc[cell_index]) {
      out << parameters << format_csv_number(get_roc_level(level_index++)) << ','
          << format_csv_number(power) << '\n';
    }
  }
}

}  // namespace sotto
