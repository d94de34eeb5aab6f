#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/rotation.hpp"

namespace sotto {

/// Computes one channel's features from full observations. A batch of machines is processed in
/// chunks, each by start_chunk(), add() and finish_chunk().
class ChannelReader {
 public:
  /// `machine_count` is the size of the group, and selects the strategy.
  ChannelReader(const View& view, std::size_t dimension, std::int64_t sample_size,
                std::int64_t machine_count);

  [[nodiscard]] const View& view() const { return view_; }
  /// Whether the machines of a batch are rotated together, at its end.
  [[nodiscard]] bool projects_batch() const { return strategy_ == Strategy::project_batch; }
  /// Whether the rotation's directions are stored explicitly.
  [[nodiscard]] bool has_directions() const {
    return projects_batch() || strategy_ == Strategy::project_each;
  }

  void draw_rotation(const Stream& shared);
  /// Starts a batch of `machine_count` machines, from the index `first` on.
  void start_batch(std::int64_t first, std::size_t machine_count);
  void start_chunk(std::size_t machine_count);
  /// `rows` holds observations, cycling through the machines of the chunk.
  void add(std::span<const FloatRow> rows);
  void finish_chunk();
  /// The features of the batch, in machine order.
  std::span<DoubleRow> get_features();

 private:
  enum class Strategy {
    /// Sums every coordinate, and applies any rotation by reflections.
    sum_all,
    /// Sums only the few coordinates that a machine reads.
    sum_selected,
    /// Projects each observation on arrival, because each must be clipped or there is only one
    /// direction.
    project_each,
    project_batch
  };

  [[nodiscard]] Strategy select_strategy(std::int64_t sample_size,
                                         std::int64_t machine_count) const;
  [[nodiscard]] bool is_rotated() const { return view_.kind == View::Kind::rotated; }
  /// Appends the features of the machines in `rows`, which has `width` rows for each.
  template <class RowType>
  void read(std::span<const RowType> rows, std::size_t width);
  template <class RowType, class Function>
  void read(std::span<const RowType> rows, std::size_t width, Function to_sum);
  void rotate(std::span<DoubleRow> sums);
  void add_projections(std::span<const FloatRow> rows);
  void add_selected(std::span<const FloatRow> rows);
  void read_selected();
  /// The number of rows that each machine has in `sums_`.
  [[nodiscard]] std::size_t get_rows_per_machine() const;

  View view_;
  std::size_t coordinate_end_;
  std::size_t full_dimension_;
  /// The width of the view's window.
  std::size_t dimension_;
  Strategy strategy_;
  /// Whether a sample of one observation is read in place, without `sums_`.
  bool is_single_observation_;
  double scale_;
  Rotation rotation_;
  RotationMatrix directions_;

  std::span<const FloatRow> single_observations_;
  LargeVector<DoubleRow> sums_;
  Scratch<FloatRow> floats_;
  /// The vectors that get_features() has yet to project.
  LargeVector<FloatRow> pending_vectors_;
  Scratch<DoubleRow> rotated_;
  Scratch<DoubleRow> features_;
  std::span<DoubleRow> batch_;
  /// The index in `batch_` of the next feature, and its column.
  std::size_t next_index_ = 0;
  std::size_t column_ = 0;
};

}  // namespace sotto
