#include <algorithm>
#include <bit>
#include <cmath>

#include "random/kernels.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

constexpr std::size_t kChiSquareBatchRows = 32;
/// Up to this many degrees of freedom, summing squared normals is faster than the gamma sampler.
constexpr double kMaxSquaredNormals = 3;

void add_squared_normals(Stream& stream, double mean, std::span<DoubleRow> rows) {
  std::array<FloatRow, kChiSquareBatchRows> normals;
  for (std::size_t first = 0; first < rows.size(); first += normals.size()) {
    const std::size_t count = std::min(normals.size(), rows.size() - first);
    draw_normals(stream, {normals.data(), count});
    for (std::size_t i = 0; i < count; ++i) {
      rows[first + i] += lanewise([=](double z) { return (z + mean) * (z + mean); }, normals[i]);
    }
  }
}

/// Applies Marsaglia and Tsang's full acceptance test, and draws new proposals until one passes.
double resolve_proposal(double degrees, double normal, double uniform, Draws& draws) {
  const double a = degrees / 2 - 1.0 / 3;
  for (;;) {
    const double t = normal / std::sqrt(9 * a);
    // ln(1 + t) minus its first three terms; the series avoids cancellation for large shapes.
    const double remainder = std::abs(t) < 1e-3 ? t * t * t * t * (-0.25 + t * (0.2 - t / 6))
                                                : std::log1p(t) - t * (1 - t * (0.5 - t / 3));
    if (t > -1 && std::log1p(-uniform) < 3 * a * remainder) {
      return 2 * a * (1 + t) * (1 + t) * (1 + t);
    }
    normal = draws.normal();
    uniform = draws.uniform();
  }
}

}  // namespace

void draw_chi_squares(Stream& stream, double degrees, std::span<DoubleRow> rows) {
  if (degrees <= kMaxSquaredNormals) {
    std::ranges::fill(rows, DoubleRow{});
    for (int k = 0; k < degrees; ++k) add_squared_normals(stream, 0, rows);
    return;
  }
  const Kernels& vectorised = kernels();
  std::array<FloatRow, kChiSquareBatchRows> normals;
  std::array<WordRow, kChiSquareBatchRows> words;
  Draws draws(stream);
  for (std::size_t first = 0; first < rows.size(); first += normals.size()) {
    const std::size_t count = std::min(normals.size(), rows.size() - first);
    draw_normals(stream, {normals.data(), count});
    stream.fill({words.data(), count + count % 2});
    for (std::size_t i = 0; i < count; ++i) {
      DoubleRow& row = rows[first + i];
      unsigned fallback_mask = vectorised.propose_chi_square(degrees, normals[i], words[i], row);
      for (; fallback_mask != 0; fallback_mask &= fallback_mask - 1) {
        const int lane = std::countr_zero(fallback_mask);
        const double uniform = (static_cast<std::int32_t>(words[i][lane]) + 0.5) * 0x1p-32 + 0.5;
        row[lane] = resolve_proposal(degrees, normals[i][lane], uniform, draws);
      }
    }
  }
}

void draw_noncentral_chi_squares(Stream& stream, double degrees, double noncentrality,
                                 std::span<DoubleRow> rows) {
  if (noncentrality == 0) return draw_chi_squares(stream, degrees, rows);
  draw_chi_squares(stream, degrees - 1, rows);
  add_squared_normals(stream, std::sqrt(noncentrality), rows);
}

}  // namespace sotto
