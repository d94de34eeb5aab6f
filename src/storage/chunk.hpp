#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/packing.hpp"
#include "storage/segment.hpp"

namespace sotto::storage {

/// The values of a range of repetitions, in memory or in a segment on disk, and optionally packed.
class Chunk {
 public:
  /// Creates a chunk in memory, which is packed if `values` has few distinct values.
  Chunk(RepetitionRange repetitions, std::vector<double> values);
  /// Creates a chunk that starts at word `offset` of `segment`. `distinct_count` is 0 unless it is
  /// packed.
  Chunk(RepetitionRange repetitions, int width, std::shared_ptr<const Segment> segment,
        std::int64_t offset, std::int64_t distinct_count = 0);

  [[nodiscard]] RepetitionRange get_range() const { return range_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool is_in_memory() const { return !segment_; }
  [[nodiscard]] std::int64_t estimate_memory_bytes() const;

  /// Fills `values`, starting at value index `first`.
  void read(std::int64_t first, std::span<double> values) const;
  /// Appends to `value_counts` the counts of `count` values, starting at value index `first`.
  /// Returns false if too many of them are distinct.
  bool count_values(std::int64_t first, std::int64_t count,
                    std::vector<ValueCount>& value_counts) const;
  void write_values(const std::string& key, SegmentWriter& writer) const;
  /// Writes a chunk that is in memory, without unpacking it.
  void write_buffered(const std::string& key, SegmentWriter& writer) const;

 private:
  [[nodiscard]] bool is_packed() const { return data_.distinct_count > 0; }
  /// Reads the first `word_count` words of a packed chunk on disk.
  [[nodiscard]] PackedValues load_packed(std::int64_t word_count) const;
  [[nodiscard]] PackedValues load_packed() const {
    return load_packed(PackedValues::compute_word_count(size_, data_.distinct_count));
  }

  RepetitionRange range_;
  std::int64_t size_;
  std::shared_ptr<const Segment> segment_;
  std::int64_t offset_ = 0;
  /// `data_.words` holds the plain values if the chunk is not packed, and is empty if it is on
  /// disk.
  PackedValues data_;
};

}  // namespace sotto::storage
