#include "protocols/machines_table.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <string>

#include "io/csv_fields.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// The heading under which the table holds each setting. An absent one keeps its own name.
using SettingHeadings = std::map<std::string, std::string>;

SettingHeadings find_setting_headings(const CsvTable& table, const std::string& file_name) {
  const std::map<std::string, std::vector<const char*>> aliases{
      {"count", {"machines"}},
      {"samples",
       {"n", "size", "sample_size", "observations", "patients", "participants", "subjects"}},
      {"bits", {}},
      {"epsilon", {"eps"}}};
  SettingHeadings headings;
  for (const auto& [setting, names] : aliases) {
    std::string& heading = headings[setting] = setting;
    for (const char* alias : names) {
      const std::optional<std::size_t> column = table.find(alias);
      if (!column || !table.has_number(*column)) continue;
      if (table.find(heading)) {
        throw InputError(std::format("{}: the columns '{}' and '{}' may both give {}; remove one",
                                     file_name, heading, alias, setting));
      }
      heading = alias;
    }
  }
  return headings;
}

bool is_site_number_column(const CsvTable& table, std::size_t column) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"site", "centre", "center", "hospital", "clinic", "client", "machine", "id"});
  const std::string name = csv::folded(table.names()[column]);
  return std::ranges::contains(kNames, name) || name.ends_with("_id");
}

/// Validates the columns that a total would add up, and returns all columns that are used.
std::vector<std::size_t> validate_machine_rows(const CsvTable& table,
                                               const SettingHeadings& headings) {
  std::vector<std::size_t> used_columns;
  std::vector<NumericColumn> additive_columns;
  for (const auto& [setting, heading] : headings) {
    const std::optional<std::size_t> column = table.find(heading);
    if (!column) continue;
    used_columns.push_back(*column);
    if (setting != "count" && setting != "samples") continue;
    additive_columns.push_back({table.format_column(*column), table.numbers(*column)});
  }
  const bool has_counts = table.find(headings.at("count")).has_value();
  validate_table(additive_columns, get_row_labels(table, used_columns),
                 {.value_checks = ValueChecks::sums,
                  .remedy = has_counts ? "split its count over two rows"
                                       : "add a column 'count' that is 1 in every row",
                  .missing_code_remedy = has_counts ? "" : "give the real sample size"});
  std::ranges::sort(used_columns);
  return used_columns;
}

}  // namespace

MachinesTable parse_machines_table(const InputFile& file) {
  const CsvTable table(file);
  const SettingHeadings headings = find_setting_headings(table, file.name);
  const std::string& count_heading = headings.at("count");
  // Without sample sizes, any unknown column of numbers may be meant to give them.
  const bool has_samples = table.find(headings.at("samples")).has_value();
  check_columns(
      table, file, {count_heading, headings.at("samples"), "bits", headings.at("epsilon")},
      [&](std::size_t column) { return has_samples || is_site_number_column(table, column); });
  InputSummary summary = summarize_table(table, validate_machine_rows(table, headings));
  std::vector<MachineRow> rows(table.rows());
  for (const auto& [name, member, range, kind] : kMachineColumns) {
    if (!table.find(headings.at(name))) continue;
    const std::vector<double> numbers =
        read_numbers_in_range(table, headings.at(name), range, kind);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].*member = numbers[i];
  }
  const std::vector<double> counts =
      table.find(count_heading)
          ? read_numbers_in_range(table, count_heading, {0, kMaxMachines}, Key::Kind::count)
          : std::vector<double>(rows.size(), 1);
  const double total = std::ranges::fold_left(counts, 0.0, std::plus());
  if (total < 1 || total > kMaxMachines) {
    throw InputError(std::format("{}: column 'count' adds up to {}, but must add up to {}",
                                 file.name, format_number(total), Range{1, kMaxMachines}.text()));
  }

  std::map<MachineRow, std::int64_t> counts_by_row;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (counts[i] > 0) counts_by_row[rows[i]] += static_cast<std::int64_t>(counts[i]);
    if (counts_by_row.size() <= kMaxMachineRows) continue;
    throw InputError(
        std::format("{}: this row is past the limit of {} that differ; round the values, so "
                    "that more are identical",
                    table.origin(i), kMaxMachineRows));
  }
  rows.clear();
  for (const auto& [row, count] : counts_by_row)
    rows.push_back({row.samples, row.bits, row.epsilon, count});
  return {std::move(rows), std::move(summary)};
}

}  // namespace sotto
