#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "results/report/figure.hpp"

namespace sotto::report {

enum class Format { svg, pdf };

/// Rows of numbers for gnuplot.
struct DataRows {
  void add(std::initializer_list<double> numbers);
  /// Ends a curve's piece.
  void add_gap();

  std::string text;
};

/// The marks of one gnuplot `plot` command, bottom first. A series's look depends only on its
/// style.
class Canvas {
 public:
  explicit Canvas(Format format) : format_(format) {}

  /// Rows: x, low, high.
  void band(const DataRows& rows, std::size_t style);
  /// Rows: x, y.
  void curve(const DataRows& rows, std::size_t style);
  void bars(const DataRows& rows, std::size_t style);
  /// `size` is the width in points.
  void markers(const DataRows& rows, std::size_t style, double size);
  /// These are grey in the legend, where they stand for every style.
  void theory(const DataRows& rows, std::optional<std::size_t> style);
  void regime_changes(const DataRows& rows, std::optional<std::size_t> style);
  /// Rows: x, y, dx, dy.
  void arrows(const DataRows& rows, std::optional<std::size_t> style);
  void reference(const DataRows& rows);
  void tile_borders(const DataRows& rows);
  void crosses(const DataRows& rows, double size);
  /// Rows: x, y, half the width, half the height. `style` counts only for a winner.
  void tiles(const DataRows& rows, TileOutcome outcome, std::size_t style);

  /// The data and the command.
  [[nodiscard]] std::string plot() const;

 private:
  void add(const DataRows& rows, const std::string& style_options);
  [[nodiscard]] std::string pen(const std::string& colour, double width,
                                const std::vector<double>& dashes = {}) const;

  Format format_;
  std::size_t layer_count_ = 0;
  std::string data_;
  std::string command_ = "plot NaN";
};

}  // namespace sotto::report
