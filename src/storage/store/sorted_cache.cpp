#include "storage/store/sorted_cache.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "sotto/core/value.hpp"

namespace sotto::storage {
namespace {

/// The cache grows past this only to hold two large sets: a calibration set and a null set.
constexpr std::size_t kCacheBytes = std::size_t{32} << 20U;
constexpr std::size_t kMaxEntryBytes = std::size_t{80} << 20U;

std::size_t estimate_entry_bytes(const SortedSample& sample) {
  constexpr std::size_t kKeyBytes = 1024;
  return sample.memory_bytes() + kKeyBytes;
}

}  // namespace

SortedSample SortedCache::get(const std::string& key, RepetitionRange range,
                              const std::function<SortedSample()>& sort) {
  const std::string cache_key = std::format("{} {} {}", range.first, range.last, key);
  if (const auto it = entries_by_key_.find(cache_key); it != entries_by_key_.end()) {
    entries_.splice(entries_.begin(), entries_, it->second);
    return entries_.front().sample;
  }
  SortedSample sample = sort();
  const std::uint64_t hash = digest(cache_key);
  const bool is_repeated =
      std::exchange(recent_hashes_[hash % recent_hashes_.size()], hash) == hash;
  if (!is_repeated || estimate_entry_bytes(sample) > kMaxEntryBytes) return sample;
  const std::size_t capacity = std::max(kCacheBytes, 2 * estimate_entry_bytes(sample));
  entries_by_key_[cache_key] = entries_.insert(entries_.begin(), {cache_key, sample});
  for (total_bytes_ += estimate_entry_bytes(sample); total_bytes_ > capacity; entries_.pop_back()) {
    total_bytes_ -= estimate_entry_bytes(entries_.back().sample);
    entries_by_key_.erase(entries_.back().cache_key);
  }
  return sample;
}

}  // namespace sotto::storage
