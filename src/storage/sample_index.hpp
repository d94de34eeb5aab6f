#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "storage/chunk.hpp"

namespace sotto::storage {

/// Records which repetitions of each sample set exist, and their location in memory or on disk.
class SampleIndex {
 public:
  SampleIndex() = default;
  /// Move-only, because `buffered_sets_` points into `sets_`.
  SampleIndex(SampleIndex&&) = default;
  SampleIndex& operator=(SampleIndex&&) = default;

  [[nodiscard]] const SetRecord* find(const std::string& key) const;
  /// The records of all sets, sorted by key.
  [[nodiscard]] std::vector<SetRecord> get_records() const;
  /// Adds a set. If `record.key` is already declared, only updates `has_mixed_rounding`.
  void declare(const SetRecord& record);

  [[nodiscard]] std::vector<RepetitionRange> find_missing(const std::string& key,
                                                          RepetitionRange requested) const;
  /// Buffers in memory the repetitions of `range` that the set does not have yet.
  void append(const std::string& key, RepetitionRange range, std::vector<double> values);
  [[nodiscard]] std::vector<double> read(const std::string& key, RepetitionRange range) const;
  /// Sorts `range` by counting each distinct value. Returns nullopt if there are too many of them.
  [[nodiscard]] std::optional<SortedSample> sort_by_counting(const std::string& key,
                                                             RepetitionRange range) const;
  /// Calls `visit` with ranges of bounded size that cover the stored repetitions of the set `key`.
  void for_each_range(const std::string& key,
                      const std::function<void(RepetitionRange)>& visit) const;

  [[nodiscard]] std::size_t set_count() const { return sets_.size(); }
  [[nodiscard]] std::int64_t value_count() const { return value_count_; }
  [[nodiscard]] std::int64_t buffered_bytes() const { return buffered_bytes_; }

  /// Both write in order of key and repetition, regardless of the order of the append() calls.
  void write_all(SegmentWriter& writer) const;
  void write_buffered(SegmentWriter& writer) const;
  /// After either of these, call add_segment() with the segment that now holds the values, if any.
  void clear_all_chunks();
  void clear_buffered_chunks();
  void add_segment(const SegmentMetadata& metadata, const std::shared_ptr<const Segment>& segment);

 private:
  struct IndexedSet {
    SetRecord record;
    /// Keyed by the end of each chunk's range. The ranges never overlap.
    std::map<std::int64_t, Chunk> chunks{};
    bool is_buffered = false;
  };
  /// Receives a slice of a chunk: `count` values, starting at value index `first`.
  using SliceVisitor = std::function<void(const Chunk&, std::int64_t first, std::int64_t count)>;

  IndexedSet& get_declared_set(const std::string& key);
  void add_chunk(IndexedSet& set, Chunk chunk);
  void for_each_slice(const std::string& key, RepetitionRange range,
                      const SliceVisitor& visit) const;
  [[nodiscard]] std::vector<const IndexedSet*> get_sorted_sets() const;
  static std::vector<const IndexedSet*> sort_by_key(std::vector<const IndexedSet*> sets);

  std::unordered_map<std::string, IndexedSet> sets_;
  /// The sets that have a chunk in memory.
  std::vector<IndexedSet*> buffered_sets_;
  std::int64_t value_count_ = 0;
  std::int64_t buffered_bytes_ = 0;
};

}  // namespace sotto::storage
