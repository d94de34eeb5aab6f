#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sotto/protocols/symbol_mechanism.hpp"

namespace sotto {

/// Counts the set indices of sparse messages, in the memory layout that has the fewest cache
/// misses.
class IndexCounter {
 public:
  /// Clears `counts`, to which each lane will add `report_count` messages of `form`.
  void start(std::span<DoubleRow> counts, double report_count, const SymbolMechanism::Form& form);

  /// Increments the count at `first + i` in `lane`, for each i in `set_indices`.
  void add(std::span<const std::uint32_t> set_indices, std::size_t first, std::size_t lane) {
    if (is_per_lane_) {
      std::uint32_t* lane_counts = &lane_counts_[lane * stride_ + first];
      for (const std::uint32_t set_index : set_indices) ++lane_counts[set_index];
      return;
    }
    for (const std::uint32_t set_index : set_indices)
      pending_.push_back(&counts_[first + set_index][lane]);
    if (pending_.size() >= kFlushSize) flush_pending();
  }
  void finish();

 private:
  /// The number of increments that are applied together, so that their cache misses overlap.
  static constexpr std::size_t kFlushSize = 64;

  void flush_pending();

  std::span<DoubleRow> counts_;
  std::vector<double*> pending_;
  /// Whether each lane has contiguous counts, which is faster for messages with many set indices.
  bool is_per_lane_ = false;
  std::size_t stride_ = 0;
  LargeVector<std::uint32_t> lane_counts_;
};

}  // namespace sotto
