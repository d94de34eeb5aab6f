#include "models/curves/fourier.hpp"

#include <numbers>

namespace sotto::curves {

Fourier::Fourier(std::size_t size) : roots_(3 * size / 4), indices_(size) {
  const double angle = -2 * std::numbers::pi / static_cast<double>(size);
  for (std::size_t j = 0; j < roots_.size(); ++j)
    roots_[j] = std::complex<float>(std::polar(1.0, angle * static_cast<double>(j)));
  for (std::size_t j = 1; j < size; ++j)
    indices_[j] = static_cast<std::uint32_t>(indices_[j / 2] / 2 + j % 2 * size / 2);
}

}  // namespace sotto::curves
