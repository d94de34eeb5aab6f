#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/curves/curve.hpp"

namespace sotto::curves {

/// Returns the fixed design's point (`index` + 1/2) / `sample_size`, rounded to the nearest word.
WordRow compute_design_point(std::int64_t index, std::int64_t sample_size);

/// `observation_count` observations, from index `first` on, of each of `machine_count` samples.
struct SampleChunk {
  std::int64_t sample_size = 1;
  std::int64_t first = 0;
  std::size_t observation_count = 1;
  std::size_t machine_count = 1;
};

/// Draws the pairs (t, y).
class ObservationSampler {
 public:
  explicit ObservationSampler(const CurveSpec& spec) : scheme_(spec.scheme), curve_(spec) {}

  /// Draws f from `signal`. At most `dimension` coefficients may be read afterwards.
  void begin(Stream& signal, std::int64_t dimension);
  /// Draws `chunk` from `data`. With `uses_table`, f is evaluated from its table.
  void draw(Stream& data, const SampleChunk& chunk, bool uses_table);
  /// Returns the last chunk's observations of `count` machines, from index `machine` on. A fixed
  /// design requires `count` to be 1.
  [[nodiscard]] Observations get_observations(std::size_t machine, std::size_t count = 1) const;

  [[nodiscard]] const Curve& curve() const { return curve_; }
  /// Returns whether the table of f is cheaper for `machine_count` samples of `sample_size` points.
  [[nodiscard]] bool is_table_cheaper(double machine_count, std::int64_t sample_size) const;
  /// Returns the cost, whose unit is a machine.
  [[nodiscard]] Cost estimate_cost(std::int64_t sample_size, bool uses_table) const;
  [[nodiscard]] double estimate_bytes(std::int64_t sample_size, bool uses_table) const;

 private:
  void cache_design(const SampleChunk& chunk, bool uses_table);
  void draw_uniform_points(Stream& data, std::span<WordRow> points) const;
  /// Converts `count` uniform points to draws from the density.
  void apply_rejection_sampling(Stream& data, std::size_t count, bool uses_table);

  Scheme scheme_;
  Curve curve_;
  bool pairs_points_ = false;
  std::size_t observation_count_ = 0;
  /// The part of a fixed design whose points and values are cached.
  SampleChunk cached_chunk_{0, 0, 0};
  bool values_are_current_ = false;
  /// The index in `points_` of the last chunk's first point.
  std::size_t offset_ = 0;
  LargeVector<WordRow> points_;
  LargeVector<FloatRow> values_;
  LargeVector<FloatRow> weights_;
  Scratch<WordRow> proposals_;
};

}  // namespace sotto::curves
