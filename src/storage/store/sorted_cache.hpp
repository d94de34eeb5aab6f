#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <unordered_map>

#include "engine/sample_store.hpp"
#include "stats/calibration.hpp"

namespace sotto::storage {

/// An LRU cache of sorted samples that many cells share, such as a null sample that does not depend
/// on rho.
class SortedCache {
 public:
  /// Returns the repetitions `range` of the set `key`, sorted. Calls `sort` on a cache miss.
  SortedSample get(const std::string& key, RepetitionRange range,
                   const std::function<SortedSample()>& sort);

 private:
  struct CacheEntry {
    std::string cache_key;
    SortedSample sample;
  };

  /// The most recently used first.
  std::list<CacheEntry> entries_;
  std::unordered_map<std::string, std::list<CacheEntry>::iterator> entries_by_key_;
  std::size_t total_bytes_ = 0;
  /// Hashes of recent requests. Most never recur, so a sample is cached only on its second request.
  std::vector<std::uint64_t> recent_hashes_ = std::vector<std::uint64_t>(1U << 14U);
};

}  // namespace sotto::storage
