// A row or column of numbers, among whatever labels and row numbers surround it.

#include "io/csv_vector.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <functional>
#include <numeric>
#include <unordered_set>

#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// The names of a frequency table's values, in order of preference: counts are not rounded.
constexpr auto kFrequencyNames = std::to_array<std::string_view>(
    {"count", "counts", "n", "freq", "frequency", "probability", "prob", "p", "proportion", "prop",
     "share", "percent", "percentage", "pct"});

/// The index of the column's name in kFrequencyNames, or that array's size.
std::size_t get_frequency_rank(const CsvTable& table, std::size_t column) {
  if (table.names().empty()) return kFrequencyNames.size();
  return std::ranges::find(kFrequencyNames, csv::folded(table.names()[column])) -
         kFrequencyNames.begin();
}

/// Whether a column counts the rows from 0 or 1.
bool is_row_counter(const CsvTable& table, std::size_t column) {
  const std::size_t start = table.text(0, column) == "0" ? 0 : 1;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.text(row, column) != std::to_string(start + row)) return false;
  }
  return true;
}

/// R and pandas write row names under an empty heading.
bool has_row_name_column(const CsvTable& table) {
  const auto& names = table.names();
  return names.size() > 1 && names[0].empty() && !names[1].empty();
}

/// Whether two columns give the same distribution, up to the rounding of integer percentages.
bool are_proportional(const CsvTable& table, std::size_t first, std::size_t second) {
  constexpr double kTolerance = 0.011;
  const auto read_fractions = [&](std::size_t column) {
    std::vector<double> values(table.rows());
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = csv::parse_number(table.text(row, column)).value_or(0);
    }
    const double sum = std::ranges::fold_left(values, 0.0, std::plus());
    for (double& value : values) value /= sum;
    return values;
  };
  return std::ranges::equal(read_fractions(first), read_fractions(second),
                            [](double a, double b) { return std::abs(a - b) <= kTolerance; });
}

/// The values of a frequency table, among the `numeric` columns. The others must be labels, to the
/// left of it, or derive from it.
std::optional<std::size_t> find_frequency_column(const CsvTable& table,
                                                 const std::vector<std::size_t>& numeric) {
  std::vector<std::size_t> named = numeric;
  std::erase_if(named, [&](std::size_t column) {
    return get_frequency_rank(table, column) == kFrequencyNames.size();
  });
  if (named.empty()) return {};
  std::size_t result = named.back();
  for (const std::size_t column : named) {
    if (get_frequency_rank(table, column) < get_frequency_rank(table, result) &&
        are_proportional(table, column, named.back())) {
      result = column;
    }
  }
  const std::size_t first_column = has_row_name_column(table) ? 1 : 0;
  const auto is_label = [&](std::size_t column) {
    if (column > result || (column > first_column && std::ranges::contains(named, column))) {
      return false;
    }
    // Beside effects, "n" and "p" are sample sizes and p-values.
    for (std::size_t row = 0; table.names()[result].size() == 1 && row < table.rows(); ++row) {
      if (table.text(row, column).find_first_of(".,") != std::string_view::npos) return false;
    }
    return true;
  };
  const auto is_explained = [&](std::size_t column) {
    return is_label(column) || csv::folded(table.names()[column]).starts_with("cum") ||
           column == result || are_proportional(table, column, result);
  };
  if (!std::ranges::all_of(numeric, is_explained)) return {};
  return result;
}

/// The columns that may label the values in `value_column`, as groups in order of preference.
std::array<std::vector<std::size_t>, 4> group_label_columns(const CsvTable& table,
                                                            std::size_t value_column) {
  std::array<std::vector<std::size_t>, 4> groups;
  auto& [left_text, left, right_text, row_names] = groups;
  for (std::size_t column = 0; column < table.columns(); ++column) {
    if (column == value_column ||
        (table.text(0, column).empty() && table.text(table.rows() - 1, column).empty()) ||
        (!table.names().empty() && csv::is_notes_name(table.names()[column]))) {
      continue;
    }
    const bool is_text = !table.has_number(column);
    if (column > value_column) {
      if (is_text) right_text.push_back(column);
    } else if (column == 0 && !is_text && has_row_name_column(table)) {
      row_names.push_back(column);
    } else {
      left.push_back(column);
      if (is_text) left_text.push_back(column);
    }
  }
  return groups;
}

/// Labels the values by the fewest columns that distinguish all rows, if any do.
void read_column_labels(const CsvTable& table, std::size_t value_column, LabelledVector& vector) {
  std::vector<std::size_t> used_columns;
  const auto groups = group_label_columns(table, value_column);
  const auto has_unique_labels = [&](const std::vector<std::size_t>& group) {
    used_columns.clear();
    vector.labels.assign(table.rows(), "");
    for (const std::size_t column : group) {
      for (std::size_t row = 0; row < table.rows(); ++row) {
        vector.labels[row]
            .append(used_columns.empty() ? "" : " / ")
            .append(table.text(row, column));
      }
      used_columns.push_back(column);
      const std::unordered_set<std::string_view> distinct(vector.labels.begin(),
                                                          vector.labels.end());
      if (distinct.size() == table.rows()) return true;
    }
    return false;
  };
  const auto first = std::ranges::find_if(groups, [](const auto& group) { return !group.empty(); });
  // Row names are distinct, but do not stand in for other labels that are not.
  if (first != groups.end() && std::none_of(first, groups.end() - 1, has_unique_labels)) {
    has_unique_labels(*first);
  }
  vector.has_named_labels =
      !used_columns.empty() && !table.names().empty() && !table.names()[used_columns[0]].empty();
  used_columns.push_back(value_column);
  vector.summary = summarize_table(table, used_columns);
}

std::vector<double> read_validated_vector(const CsvTable& table, const VectorLayout& layout) {
  NumericColumn column{"", parse_vector(table, layout)};
  // Otherwise it is a signal, whose coordinates may have any name and value.
  const bool is_nonnegative = std::ranges::min(column.values) >= 0;
  const bool is_integral =
      std::ranges::all_of(column.values, [](double x) { return x == std::trunc(x); });
  validate_table(
      {&column, 1}, get_vector_labels(table, layout),
      {.reserved_labels = is_nonnegative ? ReservedLabels::totals : ReservedLabels::none,
       .value_checks = is_nonnegative && is_integral ? ValueChecks::sums : ValueChecks::none,
       .remedy = "give the values as fractions of their sum"});
  return std::move(column.values);
}

}  // namespace

class VectorLocator {
 public:
  explicit VectorLocator(const CsvTable& table) : table_(table) {}

  [[nodiscard]] VectorLayout locate_row() const {
    const auto& names = table_.names();
    const std::string_view start = table_.text(0, 0);
    const bool labelled = table_.columns() > 1 && !start.empty() && !csv::is_datum(start);
    if (labelled && names.empty()) csv::check_heading(start, table_.origin(0), table_.visibility_);
    const std::size_t first = has_row_name_column(table_) || labelled ? 1 : 0;
    for (std::size_t i = first + 1; names.empty() && i < table_.columns(); ++i) {
      if (table_.fields_[i] == table_.fields_[i - 1] + 1) continue;
      throw InputError(std::format("{}: column {}: a value is missing", table_.origin(0),
                                   table_.fields_[i - 1] + 2));
    }
    return {true, first, table_.columns() - first};
  }

  [[nodiscard]] std::size_t locate_column() const {
    const std::vector<bool> has_data = find_fields_with_data();
    std::vector<std::size_t> numeric;
    for (std::size_t i = 0; i < table_.columns(); ++i) {
      if (has_data[table_.fields_[i]]) numeric.push_back(i);
    }
    // Parsing it then names the first bad value.
    if (numeric.empty()) return table_.columns() - 1;
    const std::size_t last = numeric.back();
    // Numeric labels must not stand in for counts that are absent.
    if (last + 1 < table_.columns() && get_frequency_rank(table_, last) == kFrequencyNames.size() &&
        get_frequency_rank(table_, last + 1) < kFrequencyNames.size()) {
      return last + 1;
    }
    // Labels such as "yes" and "18-24" resemble data.
    std::erase_if(numeric, [&](std::size_t column) { return !table_.has_number(column); });
    const auto is_row_number = [&](std::size_t column) {
      return (column == 0 && has_row_name_column(table_)) || is_row_counter(table_, column);
    };
    const std::size_t other_count = numeric.size() - (std::ranges::contains(numeric, last) ? 1 : 0);
    const auto frequency_column = find_frequency_column(table_, numeric);
    const bool has_only_row_numbers = other_count == 1 && is_row_number(numeric[0]);
    if (other_count == 0 || (has_only_row_numbers && (numeric.size() == 2 || !frequency_column))) {
      return last;
    }
    if (frequency_column) return *frequency_column;
    throw InputError(std::format(
        "{}: expected one column or one row of numbers, but found {} rows of {} columns; in a "
        "frequency table, put the labels first and name the one column of values 'count' or "
        "'probability'",
        table_.origin(0), table_.rows(), other_count + 1));
  }

 private:
  /// Returns, for each field index, whether any row has data in it. It iterates over the rows,
  /// which may be far shorter than the header.
  [[nodiscard]] std::vector<bool> find_fields_with_data() const {
    const csv::Records& records = *table_.records_;
    std::vector<bool> result(table_.fields_.back() + 1);
    for (std::size_t record = table_.first_record_; record < records.size(); ++record) {
      for (std::size_t i = 0; i < std::min(result.size(), records.width(record)); ++i) {
        if (!result[i] && csv::is_datum(records.field(record, i))) result[i] = true;
      }
    }
    return result;
  }

  const CsvTable& table_;
};

std::vector<std::size_t> VectorLayout::get_columns() const {
  std::vector<std::size_t> columns(is_row ? size : 1);
  std::ranges::iota(columns, column);
  return columns;
}

VectorLayout find_vector_layout(const CsvTable& table) {
  const VectorLocator locator(table);
  return table.rows() == 1 ? locator.locate_row()
                           : VectorLayout{false, locator.locate_column(), table.rows()};
}

std::vector<double> parse_vector(const CsvTable& table, const VectorLayout& layout,
                                 NumberRules rules) {
  return table.parse_cells(layout.size, [&](std::size_t i) { return layout.get_cell(i); }, rules);
}

RowLabels get_vector_labels(const CsvTable& table, const VectorLayout& layout) {
  if (!layout.is_row) return get_row_labels(table, layout.get_columns());
  return {
      .row_count = layout.size,
      .column_count = table.names().empty() ? 0U : 1U,
      .get_label = [&table, layout](
                       std::size_t i,
                       std::size_t) { return std::string_view(table.names()[layout.column + i]); },
      .format_origin =
          [&table](std::size_t i) { return std::format("{}: value {}", table.origin(0), i + 1); }};
}

LabelledVector read_labelled_vector(const InputFile& file) {
  const CsvTable table(file);
  const VectorLayout layout = find_vector_layout(table);
  LabelledVector vector{read_validated_vector(table, layout)};
  if (!layout.is_row) {
    read_column_labels(table, layout.column, vector);
    return vector;
  }
  if (!table.names().empty()) {
    vector.labels.assign_range(std::span(table.names()).subspan(layout.column));
  }
  vector.summary = summarize_table(table, layout.get_columns());
  return vector;
}

std::vector<double> read_numbers(const InputFile& file) {
  const CsvTable table(file);
  return read_validated_vector(table, find_vector_layout(table));
}

InputFile make_plain_vector(std::string file_name, const std::vector<double>& values) {
  std::string contents;
  for (const double value : values) (contents += format_number(value)) += '\n';
  return {std::move(file_name), std::move(contents)};
}

}  // namespace sotto
