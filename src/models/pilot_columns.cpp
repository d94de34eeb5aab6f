#include "models/pilot_columns.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <numeric>
#include <utility>

#include "io/csv_fields.hpp"
#include "io/data_table.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/key.hpp"

namespace sotto {
namespace {

/// A column whose range is below this fraction of its magnitude is constant up to rounding.
constexpr double kMinRelativeRange = 1e-14;

bool has_column_names(const DataTable& table) {
  return std::ranges::any_of(table.names(), [](const auto& name) { return !name.empty(); });
}

/// Returns the indices of all columns except notes and the unnamed row index that R and pandas
/// write.
std::vector<std::size_t> select_all_columns(const DataTable& table) {
  const std::size_t first = has_column_names(table) && table.names()[0].empty() ? 1 : 0;
  std::vector<std::size_t> columns(table.names().size() - first);
  std::ranges::iota(columns, first);
  const auto is_notes_column = [&](std::size_t column) {
    return csv::is_notes_name(table.names()[column]) && table.is_text(column);
  };
  if (!std::ranges::all_of(columns, is_notes_column)) std::erase_if(columns, is_notes_column);
  return columns;
}

std::vector<std::size_t> select_outcome_columns(const DataTable& table, const Outcomes& outcomes) {
  const std::vector<std::string>& names = table.names();
  const bool by_name = has_column_names(table);
  if (!by_name && names.size() != outcomes.by_name.size()) {
    throw InputError(
        std::format("{}: its {} columns have no names, so {} must list as many outcomes, in their "
                    "order, not {}",
                    table.file_name(), names.size(), outcomes.file_name, outcomes.by_name.size()));
  }
  std::multimap<std::string, std::size_t> indices_by_name;
  for (std::size_t i = 0; i < names.size(); ++i) indices_by_name.emplace(csv::folded(names[i]), i);
  std::vector<std::size_t> columns;
  columns.reserve(outcomes.by_name.size());
  for (const auto& [key, outcome] : outcomes.by_name) {
    if (const std::size_t count = indices_by_name.count(key); by_name && count != 1) {
      throw InputError(std::format(
          "{}: {} named {}, which is an outcome in {}{}", table.file_name(),
          count == 0 ? "no column is" : "two columns are", csv::quote_excerpt(outcome.name),
          outcomes.file_name, count == 0 ? format_spelling_hint(outcome.name, names) : ""));
    }
    columns.push_back(by_name ? indices_by_name.find(key)->second : outcome.row);
  }
  return columns;
}

/// pandas labels unnamed columns 0, 1, 2, ..., and that header could be mistaken for an
/// observation.
void check_first_row(const DataTable& table, const std::vector<NumericColumn>& columns) {
  if (has_column_names(table) || columns.size() < 3) return;
  const auto starts_with_index = [&](const NumericColumn& column) {
    return column.label == format_number(column.values[0] + 1);
  };
  if (!std::ranges::all_of(columns, starts_with_index)) return;
  throw InputError(table.file_name() +
                   ": its first row, 0, 1, 2, ..., may be a header or data; name the columns");
}

InputError make_column_error(const DataTable& table, const Outcomes* outcomes,
                             const std::string& label, const char* reason) {
  return InputError(
      std::format("{}: column {} {}; {}", table.file_name(), label, reason,
                  outcomes != nullptr
                      ? "remove it from " + outcomes->file_name
                      : "remove it, or list the columns to use under 'name' in an outcomes_file"));
}

std::vector<NumericColumn> read_validated_columns(const DataTable& table,
                                                  const std::vector<std::size_t>& indices,
                                                  const Outcomes* outcomes) {
  std::vector<NumericColumn> columns;
  columns.reserve(indices.size());
  for (const std::size_t index : indices) {
    const std::string label = table.label(index);
    if (table.is_text(index))
      throw make_column_error(table, outcomes, label, "holds text, not numbers");
    const std::vector<double>& values = columns.emplace_back(label, table.numbers(index)).values;
    if (std::ranges::all_of(values, [](double x) { return std::isnan(x); })) {
      throw make_column_error(table, outcomes, label, "has only missing values");
    }
    if (outcomes == nullptr && is_identifier_column(table.names()[index], values)) {
      throw make_column_error(table, outcomes, label,
                              "seems to identify the rows, not to measure them");
    }
  }
  check_first_row(table, columns);
  RowLabels labels = table.get_csv_table() != nullptr
                         ? get_row_labels(*table.get_csv_table(), indices)
                         : RowLabels{.row_count = table.rows()};
  labels.format_origin = [&](std::size_t row) { return table.format_origin(row); };
  labels.visibility = Visibility::confidential;
  validate_table(columns, labels, {.missing_code_remedy = "write NA for every such code"});
  return columns;
}

InputSummary summarize_pilot(const DataTable& table, std::vector<std::size_t> indices,
                             std::size_t row_count) {
  InputSummary summary{.used_row_count = row_count, .dropped_row_count = table.rows() - row_count};
  std::ranges::sort(indices);
  for (std::size_t i = 0; i < table.names().size(); ++i) {
    (std::ranges::binary_search(indices, i) ? summary.used_columns : summary.ignored_columns)
        .push_back(table.label(i));
  }
  return summary;
}

}  // namespace

PilotColumns read_pilot_columns(const InputFile& file, const Outcomes* outcomes) {
  const DataTable table(file);
  const std::vector<std::size_t> indices =
      outcomes != nullptr ? select_outcome_columns(table, *outcomes) : select_all_columns(table);
  check_data_size(file.name, table.rows(), indices.size());
  if (indices.size() > kMaxCorrelatedOutcomes) {
    throw InputError(std::format("{}: it has {} columns to whiten, but the limit is {}", file.name,
                                 indices.size(), kMaxCorrelatedOutcomes));
  }
  std::vector<NumericColumn> columns = read_validated_columns(table, indices, outcomes);
  const std::size_t row_count = drop_incomplete_rows(columns).size();
  if (row_count <= columns.size()) {
    throw InputError(std::format(
        "{}: it has {} rows{}, but whitening {} columns takes at least {}, each an observation",
        file.name, row_count, row_count < table.rows() ? " without a missing value" : "",
        columns.size(), columns.size() + 1));
  }
  PilotColumns result{{}, summarize_pilot(table, indices, row_count)};
  for (NumericColumn& column : columns) {
    const auto [min, max] = std::ranges::minmax(column.values);
    if (max - min <= kMinRelativeRange * std::abs(max)) {
      throw make_column_error(table, outcomes, column.label, "is constant");
    }
    const std::size_t file_index = indices[result.columns.size()];
    const std::string& name = table.names()[file_index];
    result.columns.push_back({std::move(column.label), result.columns.size(),
                              std::move(column.values),
                              name.empty() ? Description(file_index) : Description(name)});
  }
  if (outcomes == nullptr) std::ranges::sort(result.columns, {}, &DataColumn::numbers);
  return result;
}

}  // namespace sotto
