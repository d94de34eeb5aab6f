#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv.hpp"

namespace sotto {

inline constexpr std::size_t kMaxDataRows = 10'000'000;
inline constexpr std::size_t kMaxDataEntries = 50'000'000;

/// Throws InputError if a table of observations exceeds kMaxDataRows or kMaxDataEntries.
void check_data_size(const std::string& file_name, std::size_t row_count, std::size_t column_count);

/// Turns a table from a binary file into bytes that DataTable reads, and that a study can keep.
/// docs/resample.md gives their layout.
class TablePacker {
 public:
  explicit TablePacker(std::size_t row_count);

  /// Appends the column `name`. `numbers` has one value per row, with NaN for missing ones, or is
  /// empty for a non-numeric column.
  void add(std::string_view name, std::span<const double> numbers);
  [[nodiscard]] std::string bytes() && { return std::move(bytes_); }

 private:
  void add_count(std::size_t count);

  std::string bytes_;
};

/// Observations in rows, from CSV or from TablePacker. Invalid input throws InputError, whose
/// message quotes no data field.
class DataTable {
 public:
  explicit DataTable(const InputFile& file);

  [[nodiscard]] const std::string& file_name() const { return file_.name; }
  [[nodiscard]] std::size_t rows() const { return row_count_; }
  /// One for each column; empty for a column without a name.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// For messages: the name in quotes, or else the column's number from 1.
  [[nodiscard]] std::string label(std::size_t column) const;

  /// Whether a column has values, but no number among them.
  [[nodiscard]] bool is_text(std::size_t column) const;
  /// The numbers of a column that is not text, with NaN where one is missing.
  [[nodiscard]] std::vector<double> numbers(std::size_t column) const;

  /// The location of `row`, as a prefix for messages: "pilot.csv:12", or "pilot.h5: row 11
  /// (counting from 1)".
  [[nodiscard]] std::string format_origin(std::size_t row) const;
  /// Null for a packed table, which keeps no text.
  [[nodiscard]] const CsvTable* get_csv_table() const { return csv_ ? &*csv_ : nullptr; }

 private:
  void unpack(std::string_view bytes);

  InputFile file_;
  std::size_t row_count_ = 0;
  std::vector<std::string> names_;
  std::optional<CsvTable> csv_;
  /// The bytes of each column's numbers, within the file.
  std::vector<std::string_view> packed_;
};

}  // namespace sotto
