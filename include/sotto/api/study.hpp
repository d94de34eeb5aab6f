/// @file
/// The definition of a study, and its results.

#pragma once

#include <cstddef>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sotto/core/value.hpp"

namespace sotto {

/// A study, from a file, from memory, or from `overrides` alone.
struct StudyDefinition {
  /// A TOML study file. Excludes `toml`.
  std::optional<std::filesystem::path> path{};
  /// The contents of a study file. Every file that the study names must then be in `files`.
  std::optional<std::string> toml{};
  /// The name of the study in `toml`.
  std::string name = "study";
  /// "key=value" settings in the syntax of the command line. They override the study file.
  std::vector<std::string> overrides{};
  /// CSV contents, used instead of the files on disk that keys give by these names.
  std::vector<InputFile> files{};
};

/// One dimension of a study's grid.
struct GridAxis {
  std::string name;
  /// All numbers, or all strings.
  std::vector<Value> values;
};

/// Thrown on a stop request by the functions that have no partial result to return.
class CancelledError : public std::runtime_error {
 public:
  CancelledError() : std::runtime_error("the operation was cancelled") {}
};

struct Table;

/// The columns of `sotto export`, with one row for each cell in row-major order of the axes.
/// Copies share their data, and the returned spans are valid while any copy exists.
class ResultTable {
 public:
  /// For use by the library.
  /// @param table The internal representation.
  explicit ResultTable(Table table);

  [[nodiscard]] std::size_t get_row_count() const;
  [[nodiscard]] std::vector<GridAxis> get_axes() const;
  /// @return The parameters, then `status` and the results.
  [[nodiscard]] std::vector<std::string> get_column_names() const;
  /// @param column A column's name.
  /// @throws std::out_of_range if the table has no such column.
  [[nodiscard]] bool is_numeric(std::string_view column) const;
  /// @param column The name of a numeric column.
  /// @return One value for each row, NaN where it is missing.
  /// @throws std::out_of_range if the table has no such numeric column.
  [[nodiscard]] std::span<const double> get_numbers(std::string_view column) const;
  /// @param column The name of a string column.
  /// @return One value for each row, empty where it is missing.
  /// @throws std::out_of_range if the table has no such string column.
  [[nodiscard]] std::span<const std::string> get_strings(std::string_view column) const;
  /// @param row An index below get_row_count().
  /// @return The power at the levels 0.01, 0.02, ..., 0.99; empty if the cell has no ROC curve.
  [[nodiscard]] std::span<const double> get_roc_curve(std::size_t row) const;

  /// @param out Receives the CSV that `sotto export` prints.
  void write_csv(std::ostream& out) const;
  /// @param out Receives the summary that `sotto run` prints.
  void write_summary(std::ostream& out) const;

 private:
  std::shared_ptr<const Table> table_;
};

/// Reads a result file, even while a run writes it. Unfinished cells have the status "pending".
/// @param path The result file.
ResultTable read_results(const std::filesystem::path& path);

}  // namespace sotto
