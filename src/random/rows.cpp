#include "sotto/random/rows.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "random/kernels.hpp"

namespace sotto {

void add_columns(std::span<const FloatRow> rows, float clip, std::span<DoubleRow> sums) {
  kernels().add_columns(rows.data(), rows.size() / sums.size(), clip, sums.data(), sums.size());
}

void set_all(std::span<DoubleRow> rows, double value) {
  kernels().set_all(rows, value);
}

void convert_bits_to_signs(std::span<const WordRow> words, std::size_t first, double magnitude,
                           std::span<DoubleRow> rows) {
  while (!rows.empty()) {
    const std::size_t count = std::min(32 - first % 32, rows.size());
    kernels().convert_bits_to_signs(words[first / 32], static_cast<int>(first % 32), magnitude,
                                    rows.first(count));
    first += count;
    rows = rows.subspan(count);
  }
}

void mark_positive(std::span<DoubleRow> rows) {
  kernels().mark_positive(rows);
}

void add_cyclic(std::span<const DoubleRow> rows, std::size_t first, std::span<DoubleRow> sums) {
  kernels().add_cyclic(rows, first, sums);
}

void count_positive_cyclic(std::span<const DoubleRow> rows, std::size_t first,
                           std::span<DoubleRow> sums) {
  kernels().count_positive_cyclic(rows, first, sums);
}

void scale_and_clamp(std::span<DoubleRow> rows, double scale, double min_value, double max_value) {
  kernels().scale_and_clamp(rows, scale, min_value, max_value);
}

void mix_in_normals(std::span<DoubleRow> rows, double gain, const FloatRow* normals,
                    const DoubleRow* scales) {
  kernels().mix_in_normals(rows, gain, normals, scales);
}

void compute_centred_roots(std::span<const DoubleRow> counts, const double* centres,
                           FloatRow* roots) {
  kernels().compute_centred_roots(counts, centres, roots);
}

DoubleRow sum_of_squares(std::span<const DoubleRow> rows, double centre, Fraction scale) {
  DoubleRow sum;
  kernels().sum_squares(rows.data(), rows.size(), centre, scale, sum);
  return sum;
}

bool are_integers_up_to(std::span<const DoubleRow> rows, double max_value) {
  return kernels().are_integers_up_to(rows.data(), rows.size(), max_value);
}

void add_exponentials(std::span<const DoubleRow> rows, const DoubleRow& shift, DoubleRow& sum) {
  kernels().add_exponentials(rows.data(), rows.size(), shift, sum);
}

void reflect(std::span<const FloatRow> normals, std::span<FloatRow> vector) {
  if (normals.empty()) return;
  kernels().reflect(normals.data(), normals.size() / vector.size(), vector.data(), vector.size());
}

void apply_normal_cdf(std::span<DoubleRow> rows) {
  const Kernels& vectorised = kernels();
  // Most signals have one magnitude, with either sign, so the last two tail probabilities are
  // cached.
  std::array magnitudes{0.0, 0.0};
  std::array tails{0.5, 0.5};
  for (DoubleRow& row : rows) {
    if (vectorised.central_normal_cdf(row)) continue;
    for (double& x : row) {
      const double magnitude = std::abs(x);
      const std::size_t index = magnitude == magnitudes[1] ? 1 : 0;
      if (magnitude != magnitudes[index]) {
        magnitudes = {magnitude, magnitudes[0]};
        tails = {std::erfc(magnitude / std::numbers::sqrt2) / 2, tails[0]};
      }
      x = 0.5 + std::copysign(0.5 - tails[index], x);
    }
  }
}

const char* get_instruction_set() {
  return kernels().name;
}

}  // namespace sotto
