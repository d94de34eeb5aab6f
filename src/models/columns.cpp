#include "models/columns.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "io/csv_fields.hpp"
#include "sotto/core/error.hpp"

namespace sotto {

std::optional<std::size_t> check_columns(const CsvTable& table, const InputFile& file,
                                         const std::vector<std::string>& known_names,
                                         const std::function<bool(std::size_t)>& is_ignorable) {
  std::string allowed_names = "name";
  for (const std::string& name : known_names) allowed_names += ", " + name;
  allowed_names += ", notes";
  if (table.names().empty()) {
    throw InputError(std::format("{}: a header must be above this row, naming columns among: {}",
                                 table.origin(0), allowed_names));
  }
  std::vector<bool> is_known(table.columns());
  std::vector<std::string> absent_names;
  for (const std::string& name : known_names) {
    if (const auto column = table.find(name)) {
      is_known[*column] = true;
    } else {
      absent_names.push_back(name);
    }
  }
  const bool has_settings = std::ranges::contains(is_known, true);
  std::optional<std::size_t> name_column = table.find("name");
  for (std::size_t column = 0; column < table.columns(); ++column) {
    const std::string& heading = table.names()[column];
    if (is_known[column] || column == name_column || csv::is_notes_name(heading)) continue;
    // A column without numbers is no misspelt setting, so one may hold names under any heading.
    if (!table.has_number(column)) {
      name_column = name_column.value_or(column);
      continue;
    }
    const std::string hint = format_spelling_hint(heading, absent_names);
    if (column == 0 && heading.empty()) continue;
    if (hint.empty() && is_ignorable && is_ignorable(column)) continue;
    throw InputError(std::format("{}: the column {} is not one of {}{}", file.name,
                                 csv::quote_excerpt(heading), allowed_names,
                                 hint.empty() ? "; rename or remove it" : hint));
  }
  if (!has_settings) {
    throw InputError(std::format("{}: it needs more than names; its columns may be {}", file.name,
                                 allowed_names));
  }
  return name_column;
}

std::vector<double> read_numbers_in_range(const CsvTable& table, const std::string& name,
                                          const Range& range, Key::Kind kind) {
  const std::size_t column = table.column(name);
  std::vector<double> numbers = table.numbers(column);
  const bool is_integer = kind == Key::Kind::count;
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const double number = numbers[row];
    if (range.contains(number) && (!is_integer || number == std::trunc(number))) continue;
    throw InputError(std::format("{}: column {}: {} must be {}{}", table.origin(row),
                                 csv::quote_excerpt(table.names()[column]),
                                 csv::quote_excerpt(table.text(row, column)),
                                 is_integer ? "a whole number, " : "", range.text()));
  }
  return numbers;
}

}  // namespace sotto
