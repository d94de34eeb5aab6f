#include "models/curves/cosine_transform.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace sotto::curves {

int choose_table_levels(Band band, Band signal, bool has_fixed_design) {
  constexpr std::uint32_t kMinCellCount = 16;
  const std::uint32_t cell_count = std::bit_ceil(std::max(kMinCellCount, 4 * (band.end() - 1)));
  const int levels = std::countr_zero(cell_count);
  if (has_fixed_design) return std::max(levels, std::min(levels + 2, 22));
  return signal.end() + band.end() > 2 * cell_count + 1 ? levels + 1 : levels;
}

double compute_spline_damping(std::size_t frequency, std::size_t cell_count) {
  const double x =
      std::numbers::pi / static_cast<double>(cell_count) * static_cast<double>(frequency) / 2;
  return 6 * std::pow(x == 0 ? 1 : std::sin(x) / x, 4);
}

CosineTransform::CosineTransform(Band band, int levels)
    : band_(band),
      half_size_(std::size_t{1} << (levels - 1)),
      fourier_(half_size_),
      mixtures_(band.count) {
  const double cell_angle = std::numbers::pi / static_cast<double>(get_cell_count());
  const std::span indices = fourier_.get_bit_reversal();
  for (std::uint32_t i = 0; i < band.count; ++i) {
    const double x = cell_angle * (band.first + i) / 2;
    const double damping = compute_spline_damping(band.first + i, get_cell_count());
    const std::complex even = std::polar(0.5 / damping, -x);
    const std::complex odd = std::polar(0.5 / damping, -5 * x - std::numbers::pi / 2);
    const std::complex<float> direct(even + odd);
    const std::complex<float> mirrored(even - odd);
    mixtures_[i] = {{indices[band.first + i], indices[get_mirror_frequency(band.first + i)]},
                    {direct.real(), -direct.imag(), mirrored.real(), mirrored.imag()}};
  }
}

// The even cells in ascending order, then the odd ones in descending order.
std::uint32_t CosineTransform::get_input_row(std::size_t cell) const {
  return static_cast<std::uint32_t>(cell % 2 == 0 ? cell / 2 : get_cell_count() - 1 - cell / 2);
}

std::uint32_t CosineTransform::get_output_row(std::size_t cell) const {
  const std::uint32_t row = get_input_row(cell);
  return 2 * fourier_.get_bit_reversal()[row / 2] + 1 - row % 2;
}

// Swapping the real and imaginary parts before and after makes the transform its own inverse.
void CosineTransform::compute_cell_entries(std::span<const FloatRow> amplitudes,
                                           std::span<FloatRow> rows) const {
  zero(rows);
  for (std::size_t i = 0; i < band_.count; ++i) {
    const std::size_t k = band_.first + i;
    const std::array indices{2 * k + 1, 2 * k, 2 * get_mirror_frequency(k) + 1,
                             2 * get_mirror_frequency(k)};
    for (std::size_t j = 0; const float factor : mixtures_[i].factors) {
      FloatRow& row = rows[indices[j++]];
      row = lanewise([=](float sum, float a) { return sum + factor * a; }, row, amplitudes[i]);
    }
  }
  fourier_.apply(rows);
}

void CosineTransform::add_from_cells(std::span<FloatRow> rows, std::span<DoubleRow> sums) const {
  fourier_.apply(rows);
  kernels().add_mixtures(rows.data(), mixtures_, sums.data());
}

}  // namespace sotto::curves
