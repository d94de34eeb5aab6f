#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "stats/calibration.hpp"

namespace sotto::storage {

/// Dictionary-encoded values, as 8-byte words: the distinct values, the count of each, and then
/// each value's dictionary index. An index takes one byte, or two if `distinct_count` exceeds 256.
struct PackedValues {
  std::int64_t distinct_count = 0;
  std::vector<double> words;

  /// Returns nullopt if `values` has too many distinct values, which a short prefix usually shows.
  static std::optional<PackedValues> try_pack(std::span<const double> values);
  static std::int64_t compute_word_count(std::int64_t value_count, std::int64_t distinct_count);

  /// Fills `values`, starting at value index `first`.
  void unpack(std::int64_t first, std::span<double> values) const;
  void append_value_counts(std::vector<ValueCount>& value_counts) const;
};

inline constexpr std::size_t kMaxCountedValues = 1 << 18;

/// Counts each distinct value in the batches that `next_batch` returns, until it returns an empty
/// one. The result is empty if there are more than kMaxCountedValues distinct values.
std::vector<ValueCount> count_distinct_values(
    const std::function<std::span<const double>()>& next_batch);

}  // namespace sotto::storage
