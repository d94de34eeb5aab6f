#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "sotto/core/parameters.hpp"
#include "sotto/models/lazy_vector.hpp"
#include "sotto/models/view.hpp"
#include "sotto/random/stream.hpp"

namespace sotto {

/// A mean vector of fixed norm, whose direction may be redrawn in each repetition.
class Signal {
 public:
  /// The null: no signal.
  explicit Signal(std::int64_t dimension) : dimension_(dimension) {}
  /// The signal that `alternative`, `rho` and their companion keys describe.
  Signal(std::int64_t dimension, Parameters& parameters);
  /// The signal that equals `vector` in every repetition.
  explicit Signal(std::vector<double> vector);
  /// Random signs on the coordinates of `support`, and zeros elsewhere.
  Signal(std::int64_t dimension, Window support, double length)
      : dimension_(dimension), length_(length), support_(support) {}

  [[nodiscard]] std::int64_t dimension() const { return dimension_; }
  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] Signal scaled(double factor) const;
  /// The signal after a uniformly random rotation.
  [[nodiscard]] Signal rotated() const;

  /// Draws the first `coordinates.size()` coordinates from `stream`.
  void draw(Stream& stream, std::span<DoubleRow> coordinates) const;

 private:
  friend class LazySignal;
  enum class Shape { rademacher, sphere, rotated, sparse, fixed };

  void set_direction(std::vector<double> vector, double length);

  std::int64_t dimension_;
  double length_ = 0;
  Shape shape_ = Shape::rademacher;
  std::int64_t nonzero_count_ = 1;
  /// For Shape::rademacher.
  Window support_;
  /// A unit vector, for Shape::fixed.
  std::shared_ptr<const std::vector<double>> direction_;
};

/// The first `coordinate_count` coordinates of a signal. Unless the signal is rotated, their values
/// do not depend on `coordinate_count`.
class LazySignal final : public LazyVector {
 public:
  LazySignal(Signal signal, std::int64_t coordinate_count)
      : signal_(std::move(signal)), coordinate_count_(coordinate_count) {}

  [[nodiscard]] const Signal& signal() const { return signal_; }
  [[nodiscard]] std::int64_t get_coordinate_count() const { return coordinate_count_; }

  void draw(Stream& stream) override;
  void write(std::int64_t first, std::span<DoubleRow> rows) const override;

 private:
  void draw_on_sphere(Stream& stream, std::int64_t coordinate_count);
  void draw_sparse(Stream& stream);
  void write_signs(std::int64_t first, std::span<DoubleRow> rows) const;

  Signal signal_;
  std::int64_t coordinate_count_;
  /// A bit for each coordinate of the support.
  std::vector<WordRow> signs_;
  /// A point on the sphere is `normals_` times `scale_`.
  LargeVector<FloatRow> normals_;
  DoubleRow scale_{};
  /// For Shape::sparse: -1, 0 or 1 for each coordinate.
  std::vector<std::array<std::int8_t, kLanes>> sparse_signs_;
};

}  // namespace sotto
