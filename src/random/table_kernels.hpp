#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sotto/random/rows.hpp"

namespace sotto {

inline constexpr std::uint32_t kRejectedPick = 0xFFFFFFFF;

/// The vector code of RowPicker. A pick is the offset of a row in the table. Each
/// number is summed in one order, so all instruction sets give the same bits.
struct TableKernels {
  /// Turns random words into picks. True if any is kRejectedPick, and must be drawn again.
  bool (*choose_rows)(std::uint32_t row_count, std::uint32_t width, WordRow* words,
                      std::size_t count);
  /// Turns uniform row indices into weighted picks, with one of `words` for each: see RowWeights.
  /// A lane's distribution starts at its entry of `offsets`.
  void (*apply_aliases)(const std::uint32_t* thresholds, const std::uint32_t* aliases,
                        const WordRow& offsets, std::uint32_t width, const WordRow* words,
                        std::span<WordRow> picks);
  /// For each row of picks, `width` rows of out = scale * entry + shift, `stride` after the last.
  void (*place_rows)(const float* table, std::size_t width, std::span<const WordRow> picks,
                     float scale, const FloatRow* shift, FloatRow* out, std::size_t stride);
  /// Adds the rows that a lane has picked to those at sums + lane * stride.
  void (*add_rows)(const float* table, std::size_t width, std::span<const WordRow> picks,
                   float* sums, std::size_t stride);
  /// For a table of one column: adds `depth` picked numbers to each sum, then scales and shifts it.
  void (*add_numbers)(const float* table, const WordRow* picks, std::size_t depth, float scale,
                      const FloatRow& shift, std::span<FloatRow> sums);
  void (*add_multiples)(const float* row, std::size_t width, const DoubleRow& times,
                        DoubleRow* sums);
};

const TableKernels& table_kernels();

}  // namespace sotto
