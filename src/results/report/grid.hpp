#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "results/report/slope.hpp"
#include "storage/table.hpp"

namespace sotto::report {

enum class CellState { ok, pending, skipped, unreachable };

/// An axis with more than one value.
struct Dimension {
  const Axis* axis;
  std::size_t stride;
  /// Whether all its values are finite numbers.
  bool numeric;
  /// Indices of its values: numbers ascending, texts as the study gives them.
  std::vector<std::size_t> order;
  /// For each value, whether any of its cells is finished.
  std::vector<bool> has_result;

  [[nodiscard]] const std::string& name() const { return axis->name; }
  [[nodiscard]] std::size_t size() const { return order.size(); }
  [[nodiscard]] double number(std::size_t index) const {
    return std::get<double>(axis->values[index]);
  }
};

using Dimensions = std::vector<const Dimension*>;

/// What a question estimates, as figures show it.
struct Measure {
  /// For file names: "power", "boundary-rho", "risk".
  std::string name;
  /// For an axis, and within a sentence.
  std::string title;
  std::string phrase;
  bool is_power = false;
  /// Whether the solution is shown squared, as the theory states ρ.
  bool squared = false;
  /// Whether the theory is a bound with constants, rather than a rate without.
  bool has_bound = false;
};

/// A table as a grid of estimates. The table must outlive it.
class Grid {
 public:
  explicit Grid(const Table& table);

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const Measure& measure() const { return measure_; }
  /// The axes that vary, in the study's order, apart from `taken`.
  [[nodiscard]] Dimensions dimensions(const Dimensions& taken = {}) const;
  /// The protocol axis, or null if there is one protocol.
  [[nodiscard]] const Dimension* protocols() const;

  [[nodiscard]] CellState state(std::size_t cell) const { return states_[cell]; }
  /// The cell's estimate, at `x`. An interval's unknown end is infinite.
  [[nodiscard]] Point point(std::size_t cell, double x = kMissing) const;
  /// kMissing or nothing where the table has no such value.
  [[nodiscard]] double number(std::string_view column, std::size_t cell) const;
  [[nodiscard]] std::string_view text(std::string_view column, std::size_t cell) const;

 private:
  const Table& table_;
  Measure measure_;
  std::vector<Dimension> dimensions_;
  std::vector<CellState> states_;
  std::vector<Point> points_;
};

/// A column's value as text, rounded to `digits`; empty where the cell has none.
std::string format_cell(const Column& column, std::size_t cell, int digits);

/// The first cell that has a value, if all that have one agree; otherwise the number of cells.
std::size_t find_constant_cell(const Column& column);

/// The conventional symbol of `parameter` ("m" for machines), or its name.
std::string get_symbol(const std::string& parameter);

/// A parameter's name for the side of a panel.
std::string get_title(const std::string& parameter);

/// The priority of `parameter` as a horizontal axis; lower is preferred, and unlisted parameters
/// come last.
std::size_t get_axis_priority(const std::string& parameter);

}  // namespace sotto::report
