#pragma once

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cstdint>
#include <span>

namespace sotto {

/// Sorts `values` by their bit patterns, as integers. As doubles, Highway 1.0 can leave tiny values
/// with many ties out of order, differently in each run, and can replace an infinity by the largest
/// finite number.
inline void sort_ascending(std::span<double> values) {
  static const hwy::Sorter sorter;
  // With its other bits flipped, a negative number orders as a signed integer does.
  const auto flip_negatives = [values] {
    for (double& value : values) {
      const auto bits = std::bit_cast<std::uint64_t>(value);
      value = std::bit_cast<double>(bits ^ ((0 - (bits >> 63U)) >> 1U));
    }
  };
  flip_negatives();
  sorter(reinterpret_cast<std::int64_t*>(values.data()), values.size(), hwy::SortAscending());
  flip_negatives();
}

}  // namespace sotto
