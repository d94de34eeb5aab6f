#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/csv.hpp"
#include "io/table_validation.hpp"

namespace sotto {

/// Where a vector's numbers are in a table: down one column, or along its only row.
struct VectorLayout {
  bool is_row = false;
  /// The column of the first number.
  std::size_t column = 0;
  std::size_t size = 0;

  [[nodiscard]] CellIndex get_cell(std::size_t index) const {
    return is_row ? CellIndex{0, column + index} : CellIndex{index, column};
  }
  [[nodiscard]] std::vector<std::size_t> get_columns() const;
};

/// Throws InputError if more than one column may hold the vector.
VectorLayout find_vector_layout(const CsvTable& table);

std::vector<double> parse_vector(const CsvTable& table, const VectorLayout& layout,
                                 NumberRules rules = {});

/// The text around each number, for validate_table(). The result refers to `table`.
RowLabels get_vector_labels(const CsvTable& table, const VectorLayout& layout);

struct LabelledVector {
  std::vector<double> values;
  /// One for each value; empty if the file has no labels.
  std::vector<std::string> labels{};
  /// Whether the labels are in a column with a name, and so are not just row numbers.
  bool has_named_labels = false;
  InputSummary summary{};
};

/// As read_numbers(), with the labels beside or above the numbers.
LabelledVector read_labelled_vector(const InputFile& file);

/// The values in the one format that seeds depend on: a number on each line.
InputFile make_plain_vector(std::string file_name, const std::vector<double>& values);

}  // namespace sotto
