#pragma once

// Detects non-data rows and values in a user's table, in any file format.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv.hpp"

namespace sotto {

struct NumericColumn {
  /// The column's label in messages.
  std::string label;
  /// One for each row, with NaN where it is missing.
  std::vector<double> values;
};

/// The text around the numbers of a table.
struct RowLabels {
  std::size_t row_count = 0;
  std::size_t column_count = 0;
  /// The text at a row and a label column.
  std::function<std::string_view(std::size_t, std::size_t)> get_label{};
  /// The start of a message about a row.
  std::function<std::string(std::size_t)> format_origin{};
  Visibility visibility = Visibility::quotable;
};

/// The columns of `table` other than `used_columns`. The result refers to `table`.
RowLabels get_row_labels(const CsvTable& table, std::span<const std::size_t> used_columns);

/// Labels that mark a summary row whatever its values are. Each level includes the one before it.
enum class ReservedLabels {
  none,
  /// "Total", "Sum" and their translations.
  totals,
  /// Also "Mean", "Pooled" and the like, which may be the name of a category.
  statistics
};

/// The statistics by which a row with an ordinary label, or none, is recognised as a summary.
enum class ValueChecks {
  none,
  /// For counts, among which any other statistic shows by its decimals.
  sums,
  all
};

struct ValidationRules {
  ReservedLabels reserved_labels = ReservedLabels::statistics;
  ValueChecks value_checks = ValueChecks::all;
  /// How to keep a row that `value_checks` rejects, if it is data after all; may be empty.
  std::string_view remedy{};
  /// What to do about a missing-value code. If it is empty, codes are not checked.
  std::string_view missing_code_remedy{};
};

/// Throws InputError for a summary row or a missing-value code. Rows with a NaN are not checked,
/// since they are dropped.
void validate_table(std::span<const NumericColumn> columns, const RowLabels& labels,
                    const ValidationRules& rules);

/// Removes the rows that have a NaN in any column, and returns the indices of the remaining rows.
std::vector<std::size_t> drop_incomplete_rows(std::span<NumericColumn> columns);

/// Whether a column identifies the rows instead of measuring them. NaNs are ignored.
bool is_identifier_column(std::string_view name, std::span<const double> values);

/// The first row that holds a code such as -999 far outside the other values.
std::optional<std::size_t> find_missing_code(std::span<const double> values);

/// The columns and rows that a reader used from a file.
struct InputSummary {
  /// Labels of columns, as in messages.
  std::vector<std::string> used_columns{};
  std::vector<std::string> ignored_columns{};
  std::size_t used_row_count = 0;
  std::size_t dropped_row_count = 0;
  /// What is counted: "value" for a vector along one row.
  std::string_view row_noun = "row";

  /// "p.csv: used column 'p'; ignored 'study'; 2 rows used, 1 dropped as incomplete"
  [[nodiscard]] std::string format(std::string_view file_name) const;
};

/// The summary of reading `used_columns` from every row of `table`.
InputSummary summarize_table(const CsvTable& table, std::span<const std::size_t> used_columns);

}  // namespace sotto
