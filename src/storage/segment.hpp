#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "sotto/core/error.hpp"
#include "storage/entry.hpp"

namespace sotto::storage {

/// The number of values per checksum. A read loads at most two pages more than it requests.
inline constexpr std::int64_t kValuesPerPage = 8192;
inline constexpr std::int64_t kValueBytes = sizeof(double);
/// The number of values per transfer when copying between files.
inline constexpr std::int64_t kValuesPerTransfer = 16 * kValuesPerPage;

/// A flat array of sample values on disk, in a result file or in one journal entry.
class Segment {
 public:
  Segment(std::shared_ptr<const File> file, std::int64_t start_offset,
          const SegmentMetadata& metadata);

  /// Fills `values`, starting at word `offset`. Throws InputError on a checksum mismatch.
  void read(std::int64_t offset, std::span<double> values) const;
  [[nodiscard]] bool is_intact() const;

 private:
  [[nodiscard]] std::int64_t get_page_size(std::int64_t page_index) const;
  [[nodiscard]] bool read_page(std::int64_t page_index, double* values) const;
  /// Returns the page from a thread-local cache, for partial reads. Valid until the next call.
  [[nodiscard]] const double* get_cached_page(std::int64_t page_index) const;
  [[nodiscard]] InputError make_corruption_error() const;

  std::shared_ptr<const File> file_;
  std::int64_t start_offset_;
  std::int64_t size_;
  std::vector<std::uint64_t> checksums_;
  /// Identifies the segment in get_cached_page(). Unlike its address, the id is never reused.
  std::uint64_t id_;
};

/// An entry on disk, and the segment that holds its samples.
struct PersistedEntry {
  StoreEntry entry;
  std::shared_ptr<const Segment> segment;
};

/// Writes a segment sequentially.
class SegmentWriter {
 public:
  /// Whether writes use the operating system's page cache. Use `cached` for data that is read soon.
  enum class CachePolicy { cached, bypass };
  /// Fills `destination`, starting at word index `first`.
  using WordSource = std::function<void(std::int64_t first, std::span<double> destination)>;

  SegmentWriter(const File& file, std::int64_t start_offset, CachePolicy policy);

  /// Declares that the next write_words() call writes the repetitions `range` of the set `key`.
  void begin_extent(const std::string& key, RepetitionRange range);
  void begin_packed_extent(const std::string& key, RepetitionRange range,
                           std::int64_t distinct_count);
  void write_words(std::int64_t word_count, const WordSource& source);
  [[nodiscard]] SegmentMetadata finish();

 private:
  /// Large enough for full throughput with synchronous writes to a network file system.
  struct alignas(kDiskBlock) Buffer {
    double words[4 * kValuesPerTransfer];
  };

  [[nodiscard]] std::string_view get_bytes(std::int64_t first, std::int64_t count) const;
  void flush();

  const File& file_;
  std::int64_t position_;
  bool bypasses_cache_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::int64_t capacity_;
  std::int64_t filled_count_ = 0;
  std::int64_t hashed_count_ = 0;
  SegmentMetadata metadata_;
};

}  // namespace sotto::storage
