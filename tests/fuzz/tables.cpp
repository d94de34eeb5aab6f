// CSV tables, and the readers that use them.

#include <algorithm>
#include <cmath>
#include <future>

#include "entry_points.hpp"
#include "io/csv.hpp"
#include "models/outcomes.hpp"
#include "sotto/protocols/sites.hpp"

namespace sotto::fuzz {
namespace {

using Numbers = std::vector<double>;
/// The values of each column, or nullopt for a non-numeric column.
using Columns = std::vector<std::optional<Numbers>>;

Columns parse_columns(const CsvTable& table) {
  Columns columns(table.columns());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = try_parse([&] { return table.numbers(i); });
  }
  return columns;
}

std::string replace_all(const std::string& text, char from, std::string_view to) {
  std::string result;
  for (const char& c : text) result += c == from ? to : std::string_view(&c, 1);
  return result;
}

/// Writes `table` as a spreadsheet would, with the header c0, c1, ...
std::string serialize_table(const CsvTable& table, const Columns& columns, char separator,
                            const char* decimal_mark) {
  std::string text;
  for (std::size_t line = 0; line <= table.rows(); ++line) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (line == 0) {
        text.append("c").append(std::to_string(i));
      } else if (const auto& numbers = columns[i]) {
        text += replace_all(format_number((*numbers)[line - 1]), '.', decimal_mark);
      } else {
        text.append("\"").append(replace_all(std::string(table.text(line - 1, i)), '"', "\"\"")) +=
            '"';
      }
      text += i + 1 < columns.size() ? separator : '\n';
    }
  }
  return text;
}

void check_other_separators(const CsvTable& table) {
  const Columns columns = parse_columns(table);
  // "1,5" under one word is a row under a title.
  if (table.rows() == 1 && table.columns() == 1) return;
  const bool only_numbers = !std::ranges::contains(columns, std::optional<Numbers>());
  for (const auto& [separator, decimal_mark] : {std::pair(',', "."), {';', ","}, {'\t', "."}}) {
    try {
      const CsvTable reparsed(
          {"again.csv", serialize_table(table, columns, separator, decimal_mark)});
      for (std::size_t i = 0; i < columns.size(); ++i) {
        require(!columns[i] ||
                    reparsed.numbers(std::string("c").append(std::to_string(i))) == columns[i],
                "a table saved with another separator reads the same");
      }
    } catch (const InputError& error) {
      require(!only_numbers || std::string_view(error.what()).contains("is ambiguous"),
              "a table of numbers is rejected only as ambiguous");
    }
  }
}

void check_machines(const InputFile& file) {
  Parameters parameters(Values{{"machines_file", file}, {"machines", 1000.0}});
  const auto rows = try_parse([&] { return read_machines_file(parameters); });
  if (!rows) return;
  std::int64_t machine_count = 0;
  for (const MachineRow& row : *rows) machine_count += row.count;
  require(machine_count == 1000 && std::ranges::is_sorted(*rows), "rows are sorted and scaled");
}

void check_outcomes(const Values& files) {
  const auto effect = try_parse([&] { return get_whitened_effect(files); });
  require(!effect || *effect == nullptr || std::isfinite((*effect)->length), "an effect is finite");
}

}  // namespace

void fuzz_table(const std::string& bytes) {
  const auto parse_vector = [](const std::string& text) {
    return try_parse([&] { return read_numbers({"vector.csv", text}); });
  };
  const std::optional<Numbers> vector = parse_vector(bytes);
  require(!vector || (!vector->empty() &&
                      std::ranges::all_of(*vector, [](double x) { return std::isfinite(x); })),
          "a vector has finite numbers");
  if (!bytes.contains('\r') && !bytes.starts_with("\uFEFF")) {
    require(parse_vector("\uFEFF" + replace_all(bytes, '\n', "\r\n")) == vector,
            "a BOM and CRLF change nothing");
  }
  const auto table = try_parse([&] { return CsvTable({"table.csv", bytes}); });
  if (!table) return;
  require(table->rows() > 0 && table->columns() > 0, "a table is not empty");
  try_parse([&] { return table->texts("name"); });
  check_other_separators(*table);
}

// One file, or two on either side of a form feed.
void fuzz_sites(const std::string& bytes) {
  const std::size_t end = bytes.find('\f');
  const InputFile first("first.csv", bytes.substr(0, end));
  const InputFile second("second.csv", end == std::string::npos ? "" : bytes.substr(end + 1));
  // The readers cache each file for the lifetime of their thread.
  std::async(std::launch::async, [&] {
    check_machines(first);
    check_outcomes({{"outcomes_file", first}});
    check_outcomes({{"outcomes_file", first}, {"correlation_file", second}});
    check_outcomes({{"outcomes_file", first}, {"data_file", second}});
  }).get();
}

}  // namespace sotto::fuzz
