#pragma once

#include <bit>
#include <cstddef>
#include <span>

#include "sotto/random/rows.hpp"

namespace sotto {

/// Returns whether Sylvester's Hadamard matrix has -1 at (`row`, `column`).
inline bool is_negative_entry(std::size_t row, std::size_t column) {
  return std::popcount(row & column) % 2 == 1;
}

/// Multiplies by Sylvester's matrix a vector whose entries are runs of `width` rows. It goes depth
/// first, so that most passes stay in the cache.
inline void apply_walsh_hadamard(std::span<DoubleRow> rows, std::size_t width = 1) {
  if (rows.size() == width) return;
  const std::size_t half = rows.size() / 2;
  apply_walsh_hadamard(rows.first(half), width);
  apply_walsh_hadamard(rows.last(half), width);
  for (std::size_t i = 0; i < half; ++i) {
    const DoubleRow difference =
        lanewise([](double a, double b) { return a - b; }, rows[i], rows[half + i]);
    rows[i] += rows[half + i];
    rows[half + i] = difference;
  }
}

}  // namespace sotto
