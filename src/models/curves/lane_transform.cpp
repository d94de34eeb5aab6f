#include "models/curves/lane_transform.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/curves/cosine_transform.hpp"

namespace sotto::curves {
namespace {

/// exp(-i pi ratio (r + 1/2)) in each lane r: its real and its imaginary part.
std::array<FloatRow, 2> compute_lane_twiddles(double ratio) {
  std::array<FloatRow, 2> parts;
  const std::complex step = std::polar(1.0, -std::numbers::pi * ratio);
  std::complex twiddle = std::polar(1.0, -std::numbers::pi * ratio / 2);
  for (std::size_t r = 0; r < kLanes; ++r, twiddle *= step) {
    parts[0][r] = static_cast<float>(twiddle.real());
    parts[1][r] = static_cast<float>(twiddle.imag());
  }
  return parts;
}

}  // namespace

LaneTransform::LaneTransform(Band band, int levels)
    : size_(std::size_t{1} << (levels - 5)), fourier_(size_), rows_(2 * size_) {
  const std::size_t cell_count = 32 * size_;
  for (std::size_t k = band.first; k < band.end(); ++k)
    factors_.push_back(
        static_cast<float>((k == 0 ? 1 : 0.5) / compute_spline_damping(k, cell_count)));

  // Fold c has the frequencies from c M on, and fold -c those from c M down. A band that starts at
  // a multiple of M has its first cosine in the fold before.
  const auto size = static_cast<std::int64_t>(size_);
  const std::int64_t lowest = std::max<std::int64_t>(0, std::int64_t{band.first} - 1) / size;
  const std::int64_t highest = (band.end() - 1) / size;
  band_start_ = band.first - lowest * size;
  half_amplitudes_.resize((highest + 1 - lowest) * size + 1);
  const auto add_fold = [&](std::int64_t c) {
    folds_[c & 3].push_back({compute_lane_twiddles(static_cast<double>(c) / 32),
                             (std::abs(c) - lowest) * size, c < 0 ? -1 : 1});
  };
  for (std::int64_t c = lowest; c <= highest; ++c) {
    add_fold(c);
    add_fold(-c - 1);
  }

  twiddles_.reserve(2 * size_);
  for (std::size_t t = 0; t < size_; ++t) {
    const double ratio = static_cast<double>(t) / static_cast<double>(cell_count);
    twiddles_.append_range(compute_lane_twiddles(ratio));
    shifts_.emplace_back(std::polar(1.0, std::numbers::pi * (0.5 - 16 * ratio)));
  }
}

std::array<float, 2> LaneTransform::compute_cell_entries(std::span<const FloatRow> amplitudes,
                                                         std::size_t lane, float* entries) {
  for (std::size_t i = 0; i < factors_.size(); ++i)
    half_amplitudes_[band_start_ + i] = factors_[i] * amplitudes[i][lane];
  kernels().fold_frequencies(half_amplitudes_.data(), folds_, twiddles_.data(), shifts_,
                             rows_.data());
  fourier_.apply(rows_);
  return kernels().unfold_cells(rows_.data(), fourier_.get_bit_reversal(), entries);
}

}  // namespace sotto::curves
