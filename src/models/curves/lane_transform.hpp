#pragma once

#include <array>
#include <complex>
#include <span>
#include <vector>

#include "models/curves/fourier.hpp"

namespace sotto::curves {

/// From the amplitudes of the cosines in a band to the entries of their spline, in one lane. Its
/// rows are neighbouring cells, so it works in a sixteenth of the memory that a CosineTransform
/// needs, and leaves the entries in their order.
///
/// With N cells, M = N / 32 and the signed frequencies k = t + c M, entry 64 q + r plus i times
/// entry 64 q + 16 + r is the Fourier transform, from t to q, of
///   exp(-i pi t (r + 1/2) / N) sum_c (a_|k| / 2) w_r^c (1 + i (-i)^c u_t),
/// where w_r = exp(-i pi (r + 1/2) / 32) and u_t = exp(-i pi t / 2 M). Entry 2 N - 1 - j is entry
/// j.
class LaneTransform {
 public:
  static constexpr int kMinLevels = 10;

  LaneTransform(Band band, int levels);

  /// Writes the spline of `amplitudes` in `lane` to `entries`. Returns the minimum and maximum of
  /// the entries and 0.
  std::array<float, 2> compute_cell_entries(std::span<const FloatRow> amplitudes, std::size_t lane,
                                            float* entries);

 private:
  std::size_t size_;
  Fourier fourier_;
  /// The factors that convert each amplitude to a / 2.
  std::vector<float> factors_;
  /// The values a / 2 of one lane, zero-padded to the range of the folds. The band starts at
  /// `band_start_`.
  std::vector<float> half_amplitudes_;
  std::size_t band_start_ = 0;
  Folds folds_;
  LargeVector<FloatRow> twiddles_;
  std::vector<std::complex<float>> shifts_;
  LargeVector<FloatRow> rows_;
};

}  // namespace sotto::curves
