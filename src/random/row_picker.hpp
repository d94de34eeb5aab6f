#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "random/row_weights.hpp"
#include "sotto/random/stream.hpp"

namespace sotto {

/// Draws rows of a table whose columns have mean 0, with replacement, independently in each lane.
class RowPicker {
 public:
  /// The padding after a table: vector code may read, and then ignore, this many entries past its
  /// end.
  static constexpr std::size_t kTablePadding = kLanes;

  /// `table` is row-major, has fewer than 2^31 entries, and must outlive the picker. So must
  /// `weights`; if it is null, all rows are equally likely.
  RowPicker(const float* table, std::size_t row_count, std::size_t width,
            const RowWeights* weights = nullptr)
      : table_(table),
        row_count_(row_count),
        width_(width),
        runs_{{0, width}},
        selected_count_(width),
        weights_(weights) {}

  /// Makes each lane draw from the distribution in `weights` that its entry of `indices` selects.
  void select_distributions(const WordRow& indices);
  /// Switches to `table`, which must have the same shape.
  void set_table(const float* table) { table_ = table; }
  /// Selects `columns`, in this order, for subsequent draws.
  void choose(std::span<const std::size_t> columns);

  /// Fills `out` with consecutive vectors that have one row per selected column. Each vector is
  /// `shift` plus `scale` times the sum of `term_count` random rows of the table.
  void draw(Stream& stream, double term_count, float scale, std::span<const FloatRow> shift,
            std::span<FloatRow> out);
  /// Estimates the cost, in normal draws, of one vector of `term_count` rows.
  [[nodiscard]] double work(double term_count) const;

  /// Returns whether multinomial counts are cheaper than `term_count` individual picks.
  [[nodiscard]] bool counts(double term_count) const;
  using Visitor = std::function<void(std::span<const float> row, const DoubleRow& multiplicity)>;
  /// Calls `visit` with the selected columns of each row, and its multiplicity among `term_count`
  /// draws.
  void count(Stream& stream, double term_count, const Visitor& visit) const;

 private:
  /// A range of adjacent selected columns.
  struct Run {
    std::size_t first;
    std::size_t width;
  };

  /// Returns the table offsets of `count` random rows in each lane.
  std::span<const WordRow> pick_rows(Stream& stream, std::size_t count);
  void draw_numbers(Stream& stream, std::size_t term_count, float scale, const FloatRow& shift,
                    std::span<FloatRow> out);
  void draw_rows(Stream& stream, float scale, std::span<const FloatRow> shift,
                 std::span<FloatRow> out);
  void draw_sum(Stream& stream, std::size_t term_count, float scale,
                std::span<const FloatRow> shift, std::span<FloatRow> out);
  void draw_counted(Stream& stream, double term_count, float scale, std::span<const FloatRow> shift,
                    std::span<FloatRow> out);

  const float* table_;
  std::size_t row_count_;
  std::size_t width_;
  std::vector<Run> runs_;
  std::size_t selected_count_;
  const RowWeights* weights_;
  /// Where each lane's distribution starts in the arrays of `weights_`.
  WordRow weight_offsets_{};
  Scratch<WordRow> starts_;
  Scratch<WordRow> alias_words_;
  Scratch<FloatRow> floats_;
  Scratch<DoubleRow> doubles_;
};

}  // namespace sotto
