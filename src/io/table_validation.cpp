#include "io/table_validation.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "io/csv_parts.hpp"
#include "io/summary_rows.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

std::vector<std::size_t> get_unused_columns(const CsvTable& table,
                                            std::span<const std::size_t> used_columns) {
  std::vector<bool> is_used(table.columns());
  for (const std::size_t column : used_columns) is_used[column] = true;
  std::vector<std::size_t> unused;
  for (std::size_t column = 0; column < table.columns(); ++column) {
    if (!is_used[column]) unused.push_back(column);
  }
  return unused;
}

InputError make_summary_error(const validation::SummaryRow& summary, const RowLabels& labels,
                              const ValidationRules& rules) {
  const bool quotes_label =
      summary.label && !summary.label->empty() && labels.visibility == Visibility::quotable;
  const std::string evidence = summary.statistic
                                   ? std::format("it holds the {} of other rows",
                                                 validation::get_statistic_name(*summary.statistic))
                                   : "its label names a statistic";
  const std::string_view remedy = summary.label ? "label it like the other rows" : rules.remedy;
  return InputError(std::format("{}: {} looks like a summary, as {}; remove the summary rows{}{}",
                                labels.format_origin(summary.row),
                                quotes_label ? csv::quote_excerpt(*summary.label) : "this row",
                                evidence, remedy.empty() ? "" : " or, if this one is data, ",
                                remedy));
}

std::string join_column_labels(const std::vector<std::string>& labels) {
  constexpr std::size_t kMaxListed = 12;
  std::string result;
  for (std::size_t i = 0; i < std::min(labels.size(), kMaxListed); ++i) {
    result += (i == 0 ? "" : ", ") + labels[i];
  }
  if (labels.size() > kMaxListed) result += std::format(" and {} more", labels.size() - kMaxListed);
  return result;
}

}  // namespace

bool validation::is_complete_row(std::span<const NumericColumn> columns, std::size_t row) {
  return std::ranges::none_of(
      columns, [row](const NumericColumn& column) { return std::isnan(column.values[row]); });
}

RowLabels get_row_labels(const CsvTable& table, std::span<const std::size_t> used_columns) {
  const std::vector<std::size_t> unused = get_unused_columns(table, used_columns);
  return {.row_count = table.rows(),
          .column_count = unused.size(),
          .get_label = [&table, unused](std::size_t row,
                                        std::size_t i) { return table.text(row, unused[i]); },
          .format_origin = [&table](std::size_t row) { return table.origin(row); }};
}

void validate_table(std::span<const NumericColumn> columns, const RowLabels& labels,
                    const ValidationRules& rules) {
  auto summary = validation::find_labelled_summary(columns, labels, rules.reserved_labels);
  if (!summary) summary = validation::find_numeric_summary(columns, rules.value_checks);
  if (summary) throw make_summary_error(*summary, labels, rules);
  if (rules.missing_code_remedy.empty()) return;
  for (const NumericColumn& column : columns) {
    const std::optional<std::size_t> row = find_missing_code(column.values);
    if (!row) continue;
    throw InputError(std::format(
        "{}: column {}: the value looks like a code for a missing value, being of a customary form "
        "and far from the others; {} or, if it is data, change it slightly",
        labels.format_origin(*row), column.label, rules.missing_code_remedy));
  }
}

std::vector<std::size_t> drop_incomplete_rows(std::span<NumericColumn> columns) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < columns[0].values.size(); ++row) {
    if (validation::is_complete_row(columns, row)) rows.push_back(row);
  }
  for (NumericColumn& column : columns) {
    for (std::size_t i = 0; i < rows.size(); ++i) column.values[i] = column.values[rows[i]];
    column.values.resize(rows.size());
  }
  return rows;
}

std::string InputSummary::format(std::string_view file_name) const {
  return std::format("{}: used column{} {}{}{}; {} {}{} used, {} dropped{}", file_name,
                     used_columns.size() == 1 ? "" : "s", join_column_labels(used_columns),
                     ignored_columns.empty() ? "" : "; ignored ",
                     join_column_labels(ignored_columns), used_row_count, row_noun,
                     used_row_count == 1 ? "" : "s", dropped_row_count,
                     dropped_row_count == 0 ? "" : " as incomplete");
}

InputSummary summarize_table(const CsvTable& table, std::span<const std::size_t> used_columns) {
  InputSummary summary{.used_row_count = table.rows()};
  for (const std::size_t column : used_columns) {
    summary.used_columns.push_back(table.format_column(column));
  }
  for (const std::size_t column : get_unused_columns(table, used_columns)) {
    summary.ignored_columns.push_back(table.format_column(column));
  }
  return summary;
}

}  // namespace sotto
