#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "models/curves/kernels.hpp"

namespace sotto::curves {

/// The discrete Fourier transform of `size` pairs of rows (real, imaginary); `size` is a power of
/// 2.
class Fourier {
 public:
  explicit Fourier(std::size_t size);

  /// Transforms `rows` in place.
  void apply(std::span<FloatRow> rows) const {
    kernels().apply_fft(rows.data(), indices_.size(), roots_.data(), 1);
  }
  /// Returns the index of the pair that holds each term after apply(): the bit-reversal
  /// permutation.
  [[nodiscard]] std::span<const std::uint32_t> get_bit_reversal() const { return indices_; }

 private:
  std::vector<std::complex<float>> roots_;
  std::vector<std::uint32_t> indices_;
};

}  // namespace sotto::curves
