#include "models/correlation.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <numeric>

#include "io/csv.hpp"
#include "io/csv_fields.hpp"
#include "models/printed_matrix.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/key.hpp"

namespace sotto {
namespace {

/// The rounding error allowed between entries that should be equal.
constexpr double kEntryTolerance = 1e-6;

/// For each row or column of the matrix, its outcome's row in the outcomes file.
using Order = std::vector<std::size_t>;

/// Returns whether `labels` are the defaults of R or pandas: 0, 1, ... or 1, 2, ... or V1, V2, ...
bool are_default_labels(const std::vector<std::string>& labels) {
  const auto is_sequence = [&](const std::string& prefix, std::size_t next) {
    return std::ranges::all_of(
        labels, [&](const std::string& label) { return label == prefix + std::to_string(next++); });
  };
  return is_sequence("", 0) || is_sequence("", 1) || is_sequence("V", 1) || is_sequence("X", 1);
}

/// Maps each of `labels` to its outcome's row. Returns an empty order for default labels.
Order find_outcome_order(const std::vector<std::string>& labels, const Outcomes& outcomes,
                         const std::function<std::string(std::size_t)>& format_location) {
  const auto is_outcome = [&](const std::string& label) {
    return outcomes.by_name.contains(csv::folded(label));
  };
  if (!std::ranges::all_of(labels, is_outcome) && are_default_labels(labels)) return {};
  Order order;
  std::vector<bool> seen(outcomes.by_name.size());
  for (const std::string& label : labels) {
    if (!is_outcome(label)) {
      std::vector<std::string> names;
      names.reserve(outcomes.by_name.size());
      for (const auto& entry : outcomes.by_name) names.push_back(entry.second.name);
      throw InputError(std::format("{} {} is not an outcome in {}{}", format_location(order.size()),
                                   csv::quote_excerpt(label), outcomes.file_name,
                                   format_spelling_hint(label, names)));
    }
    const std::size_t row = outcomes.by_name.at(csv::folded(label)).row;
    if (seen[row]) {
      throw InputError(std::format("{} {} comes twice", format_location(order.size()),
                                   csv::quote_excerpt(label)));
    }
    seen[row] = true;
    order.push_back(row);
  }
  return order;
}

/// A correlation matrix as stored in its file, indexed by rows of the outcomes file.
class CorrelationTable {
 public:
  CorrelationTable(const Outcomes& outcomes, const InputFile& file)
      : table_(normalize_printed_matrix(file, outcomes.by_name.size()), CsvTable::Rows::ragged) {
    const std::size_t size = outcomes.by_name.size();
    const bool has_labels = table_.columns() > size && table_.rows() < table_.columns();
    const std::size_t label_column =
        has_labels ? table_.find("name").value_or(0) : table_.columns();
    const std::size_t width = table_.columns() - (has_labels ? 1 : 0);
    if (table_.rows() != size || width != size) {
      throw InputError(std::format(
          "{}: it has {} rows and {} columns, but {} has {} outcomes, which need one of each",
          file.name, table_.rows(), width, outcomes.file_name, size));
    }
    std::vector<std::string> headings = table_.names();
    if (label_column < headings.size()) {
      headings.erase(headings.begin() + static_cast<std::ptrdiff_t>(label_column));
    }
    const Order column_order = find_outcome_order(
        headings, outcomes, [&](std::size_t) { return file.name + ": the column"; });
    const Order row_order = find_outcome_order(
        has_labels ? table_.texts(label_column) : std::vector<std::string>(), outcomes,
        [&](std::size_t row) { return table_.origin(row) + ": the row"; });
    // Labels on one axis apply to both. Without labels, the order is that of the outcomes.
    const auto get_outcome_index = [](std::size_t i, const Order& primary, const Order& fallback) {
      if (!primary.empty()) return primary[i];
      return fallback.empty() ? i : fallback[i];
    };
    rows_.resize(size);
    std::vector<std::size_t> columns(size);
    for (std::size_t i = 0; i < size; ++i) {
      rows_[get_outcome_index(i, row_order, column_order)] = i;
      columns[get_outcome_index(i, column_order, row_order)] = i < label_column ? i : i + 1;
    }
    entries_ = table_.parse_cells(
        size * size, [&](std::size_t i) { return CellIndex{i % size, columns[i / size]}; },
        {.allows_missing = true});
  }

  /// Reports every column as used, including the label column.
  [[nodiscard]] InputSummary summarize() const {
    std::vector<std::size_t> columns(table_.columns());
    std::ranges::iota(columns, 0);
    return summarize_table(table_, columns);
  }

  /// Returns NaN for an empty cell.
  [[nodiscard]] double get_entry(const Outcome& row, const Outcome& column) const {
    return entries_[column.row * rows_.size() + rows_[row.row]];
  }

  /// Returns the entry at `row` and `column`, which must be in [-1, 1] and equal to the transposed
  /// entry. One of the two may be missing.
  [[nodiscard]] double get_validated_entry(const Outcome& row, const Outcome& column) const {
    const double entry = get_entry(row, column);
    const double mirrored = get_entry(column, row);
    const auto make_error = [&](const std::string& reason) {
      return InputError(std::format("{}: row {}, column {} is {}, but {}",
                                    table_.origin(rows_[row.row]), csv::quote_excerpt(row.name),
                                    csv::quote_excerpt(column.name),
                                    std::isnan(entry) ? "empty" : format_number(entry), reason));
    };
    if (row.row == column.row) {
      if (std::isnan(entry) || std::abs(entry - 1) <= kEntryTolerance) return 1;
      throw make_error("a correlation matrix has 1 on its diagonal");
    }
    if (std::abs(entry) > 1) throw make_error("a correlation is between -1 and 1");
    if (std::isnan(entry) && std::isnan(mirrored)) {
      throw make_error("each pair needs a correlation, on at least one side of the diagonal");
    }
    if (std::isnan(entry) || std::isnan(mirrored)) return std::isnan(entry) ? mirrored : entry;
    if (std::abs(entry - mirrored) > kEntryTolerance) {
      throw make_error(std::format("line {} has {} for that pair; the matrix must be symmetric",
                                   table_.line(rows_[column.row]), format_number(mirrored)));
    }
    return (entry + mirrored) / 2;
  }

 private:
  CsvTable table_;
  Order rows_;
  std::vector<double> entries_;
};

}  // namespace

InputSummary summarize_correlations(const Outcomes& outcomes, const InputFile& file) {
  return CorrelationTable(outcomes, file).summarize();
}

Whitening read_correlations(const Outcomes& outcomes, const InputFile& file) {
  if (outcomes.by_name.size() > kMaxCorrelatedOutcomes) {
    throw InputError(std::format("{}: it has {} outcomes, but with correlations the limit is {}",
                                 outcomes.file_name, outcomes.by_name.size(),
                                 kMaxCorrelatedOutcomes));
  }
  const CorrelationTable table(outcomes, file);
  std::vector<const Outcome*> sorted;
  sorted.reserve(outcomes.by_name.size());
  for (const auto& entry : outcomes.by_name) sorted.push_back(&entry.second);
  std::vector<double> matrix;
  std::vector<std::string> labels;
  matrix.reserve(sorted.size() * sorted.size());
  labels.reserve(sorted.size());
  for (const Outcome* row : sorted) {
    labels.push_back(csv::quote_excerpt(row->name));
    for (const Outcome* column : sorted) matrix.push_back(table.get_validated_entry(*row, *column));
  }
  Whitening whitening(matrix, sorted.size());
  if (whitening.is_singular()) {
    throw InputError(std::format(
        "{}: the matrix is not positive definite (its smallest eigenvalue is {:.3g}): the rows {} "
        "contradict each other, or one follows from the rest",
        file.name, whitening.get_min_eigenvalue(),
        whitening.format_dependent_labels(labels, 0.25)));
  }
  return whitening;
}

}  // namespace sotto
