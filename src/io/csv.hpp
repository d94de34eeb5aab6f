#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sotto/core/value.hpp"

namespace sotto {

namespace csv {
struct Records;
}

inline constexpr std::size_t kMaxInputBytes = 1'000'000'000;

/// Reads a regular file or a pipe, and decompresses gzip. Throws InputError if it cannot, or if the
/// result exceeds `max_bytes`.
InputFile read_input_file(const std::filesystem::path& path,
                          std::size_t max_bytes = kMaxInputBytes);

/// A vector saved as one column or one row, with or without a title, a header and row names.
/// It has at least one number, all are finite, and none is a total of others.
std::vector<double> read_numbers(const InputFile& file);

/// Whether messages may quote the data fields of a table.
enum class Visibility { quotable, confidential };

struct NumberRules {
  /// A field for which csv::is_missing() holds gives NaN instead of an error.
  bool allows_missing = false;
  /// A number outside the range of a double gives 0 instead of an error; csv::parse_logarithm()
  /// reads it.
  bool allows_any_exponent = false;
};

struct CellIndex {
  std::size_t row;
  std::size_t column;
};

/// A table as people and spreadsheets save it; docs/tables.md lists the forms. It has at least
/// one row. Invalid input throws InputError, naming the file and, where there is one, the line.
class CsvTable {
 public:
  /// Whether rows may be shorter than the table, as those of a triangular matrix are.
  enum class Rows { even, ragged };

  explicit CsvTable(const InputFile& file, Rows shape = Rows::even,
                    Visibility visibility = Visibility::quotable);

  [[nodiscard]] std::size_t rows() const;
  /// Columns with neither a name nor a value do not count.
  [[nodiscard]] std::size_t columns() const { return fields_.size(); }
  /// The columns' names as written; empty for a file without a header.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// For messages: the name in quotes, or else the column's number in the file, from 1.
  [[nodiscard]] std::string format_column(std::size_t column) const;
  /// Whether any field of the column is a number.
  [[nodiscard]] bool has_number(std::size_t column) const;

  /// Returns the index of the column named `name`, ignoring letter case and which of " -_."
  /// separates words.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  /// As find(), but its absence is an error with a spelling hint.
  [[nodiscard]] std::size_t column(std::string_view name) const;

  /// Parses a finite number from each row of `column`.
  [[nodiscard]] std::vector<double> numbers(std::size_t column, NumberRules rules = {}) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const;
  /// The numbers in `count` cells, which share one decimal mark.
  [[nodiscard]] std::vector<double> parse_cells(
      std::size_t count, const std::function<CellIndex(std::size_t)>& get_cell,
      NumberRules rules = {}) const;
  /// Returns the string in each row of `column`. Throws InputError if one is empty.
  [[nodiscard]] std::vector<std::string> texts(std::size_t column) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  /// One cell as written, which may be empty.
  [[nodiscard]] std::string_view text(std::size_t row, std::size_t column) const;

  /// The line of the file, from 1, on which a row starts.
  [[nodiscard]] std::size_t line(std::size_t row) const;
  /// The location of `row`, as a prefix for messages: "sites.csv:12".
  [[nodiscard]] std::string origin(std::size_t row) const;

 private:
  friend class VectorLocator;

  [[nodiscard]] std::string format_location(std::size_t row, std::size_t column) const;

  std::string file_name_;
  Visibility visibility_;
  std::shared_ptr<const csv::Records> records_;
  std::size_t first_record_ = 0;
  std::vector<std::size_t> fields_;
  std::vector<std::string> names_;
};

}  // namespace sotto
