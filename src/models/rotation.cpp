#include "models/rotation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "models/curves/kernels.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {

bool Rotation::fits(const View& view, std::int64_t dimension) {
  // More entries would take over 256 MB.
  constexpr std::int64_t kMaxEntries = std::int64_t{1} << 22;
  return view.kind != View::Kind::rotated ||
         view.get_coordinate_end() * view.window.resolve_width(dimension) <= kMaxEntries;
}

// Reflection t takes a random direction g, orthogonal to those before it, to axis t.
void Rotation::draw(Stream shared, std::size_t row_count, std::size_t dimension) {
  normals_.resize(row_count * dimension);
  signs_.resize(row_count);
  for (std::size_t t = 0; t < row_count; ++t) {
    const std::span g(&normals_[t * dimension], dimension - t);
    draw_normals(shared, g);
    DoubleRow squares = DoubleRow::all(1e-30);
    for (const FloatRow& row : g) squares += lanewise([](double x) { return x * x; }, row);
    FloatRow scale;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const double length = std::sqrt(squares[lane]);
      float& first = g[0][lane];
      signs_[t][lane] = -std::copysign(1.0F, first);
      first += static_cast<float>(std::copysign(length, first));
      scale[lane] = static_cast<float>(1 / std::sqrt(length * std::abs(first)));
    }
    for (FloatRow& row : g) row = lanewise(std::multiplies(), row, scale);
  }
}

void Rotation::apply(std::span<FloatRow> vector) const {
  reflect(normals_, vector);
  for (std::size_t t = 0; t < signs_.size(); ++t)
    vector[t] = lanewise(std::multiplies(), vector[t], signs_[t]);
}

void Rotation::row(std::size_t index, std::span<FloatRow> direction) const {
  std::ranges::fill(direction, FloatRow{});
  direction[index] = signs_[index];
  for (std::size_t t = index + 1; t-- > 0;) {
    reflect({&normals_[t * direction.size()], direction.size() - t}, direction.subspan(t));
  }
}

bool RotationMatrix::pay(std::size_t row_count, std::size_t dimension, double vector_count) {
  // More entries would take over 64 MB.
  constexpr std::size_t kMaxEntries = 1 << 20;
  return row_count * dimension <= kMaxEntries && vector_count > 2 * static_cast<double>(row_count);
}

void RotationMatrix::materialize(const Rotation& rotation, std::size_t row_count,
                                 std::size_t dimension) {
  dimension_ = dimension;
  rows_.resize(row_count * dimension);
  for (std::size_t i = 0; i < row_count; ++i) rotation.row(i, {&rows_[i * dimension], dimension});
}

void RotationMatrix::project(std::span<const FloatRow> vectors,
                             std::span<DoubleRow> coordinates) const {
  const std::size_t row_count = rows_.size() / dimension_;
  curves::kernels().project_all(vectors, dimension_, rows_.data(),
                                {coordinates.first(row_count), row_count});
}

void RotationMatrix::project(std::span<const DoubleRow> vector, std::size_t first,
                             std::span<DoubleRow> coordinates) const {
  curves::kernels().project(vector, &rows_[first * dimension_], coordinates);
}

}  // namespace sotto
