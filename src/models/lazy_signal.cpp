#include <algorithm>
#include <cmath>

#include "models/signal.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

/// Smaller than the precision of any nonzero draw. Adding it gives a zero vector a direction.
constexpr double kNonzeroOffset = 1e-100;

}  // namespace

void LazySignal::draw(Stream& stream) {
  using enum Signal::Shape;
  if (signal_.length_ == 0) return;
  switch (signal_.shape_) {
    case rademacher: {
      const Window& support = signal_.support_;
      const std::int64_t count = std::clamp<std::int64_t>(coordinate_count_ - support.first, 0,
                                                          support.resolve_width(coordinate_count_));
      signs_.resize((count + 63) / 64 * 2);
      return stream.fill(signs_);
    }
    case sphere:
      return draw_on_sphere(stream, signal_.dimension_);
    case rotated:
      return draw_on_sphere(stream, coordinate_count_);
    case sparse:
      return draw_sparse(stream);
    case fixed:
      return;
  }
}

// Normalises a normal vector. The coordinates from `coordinate_count` on enter only through their
// squared norm.
void LazySignal::draw_on_sphere(Stream& stream, std::int64_t coordinate_count) {
  DoubleRow squared_norm;
  draw_chi_squares(stream, static_cast<double>(signal_.dimension_ - coordinate_count),
                   {&squared_norm, 1});
  normals_.resize(coordinate_count);
  for_each_column_block(coordinate_count, [&](Window block) {
    const std::span normals = block.of<FloatRow>(normals_);
    draw_normals(stream, normals);
    for (const FloatRow& row : normals)
      squared_norm +=
          lanewise([](double z) { return (z + kNonzeroOffset) * (z + kNonzeroOffset); }, row);
  });
  scale_ = lanewise([&](double sum) { return signal_.length_ / std::sqrt(sum); }, squared_norm);
}

// Floyd's algorithm for a uniform subset (Bentley and Floyd, "A sample of brilliance").
void LazySignal::draw_sparse(Stream& stream) {
  const std::int64_t dimension = signal_.dimension_;
  sparse_signs_.assign(dimension, {});
  Draws draws(stream);
  for (auto last = static_cast<std::uint32_t>(dimension - signal_.nonzero_count_); last < dimension;
       ++last) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const std::uint32_t choice = draws.below(2 * (last + 1));
      const std::uint32_t index = sparse_signs_[choice / 2][lane] == 0 ? choice / 2 : last;
      sparse_signs_[index][lane] = choice % 2 == 0 ? 1 : -1;
    }
  }
}

void LazySignal::write(std::int64_t first, std::span<DoubleRow> rows) const {
  using enum Signal::Shape;
  const double length = signal_.length_;
  if (length == 0) return zero(rows);
  const auto write_from = [&](const auto& stored, auto to_row) {
    std::ranges::transform(std::span(stored).subspan(first, rows.size()), rows.begin(), to_row);
  };
  switch (signal_.shape_) {
    case rademacher:
      return write_signs(first, rows);
    case sphere:
    case rotated:
      return write_from(normals_, [&](const FloatRow& normals) {
        return lanewise([](double z, double scale) { return (z + kNonzeroOffset) * scale; },
                        normals, scale_);
      });
    case sparse:
      return write_from(sparse_signs_,
                        [size = length / std::sqrt(signal_.nonzero_count_)](const auto& signs) {
                          return lanewise([=](double sign) { return sign * size; }, signs);
                        });
    case fixed:
      return write_from(*signal_.direction_, [=](double x) { return DoubleRow::all(length * x); });
  }
}

void LazySignal::write_signs(std::int64_t first, std::span<DoubleRow> rows) const {
  const Window& support = signal_.support_;
  const std::int64_t width = support.resolve_width(signal_.dimension_);
  const std::int64_t start = std::max(first, support.first);
  const std::int64_t count = std::min(first + std::ssize(rows), support.first + width) - start;
  if (count < std::ssize(rows)) zero(rows);
  if (count <= 0) return;
  convert_bits_to_signs(signs_, start - support.first, signal_.length_ / std::sqrt(width),
                        rows.subspan(start - first, count));
}

}  // namespace sotto
