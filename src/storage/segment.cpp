#include "storage/segment.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

namespace sotto::storage {

Segment::Segment(std::shared_ptr<const File> file, std::int64_t start_offset,
                 const SegmentMetadata& metadata)
    : file_(std::move(file)),
      start_offset_(start_offset),
      size_(metadata.word_count),
      checksums_(metadata.checksums) {
  static std::atomic<std::uint64_t> instance_count = 0;
  id_ = ++instance_count;
}

std::int64_t Segment::get_page_size(std::int64_t page_index) const {
  return std::min(kValuesPerPage, size_ - page_index * kValuesPerPage);
}

bool Segment::read_page(std::int64_t page_index, double* values) const {
  const std::span bytes(reinterpret_cast<char*>(values), get_page_size(page_index) * kValueBytes);
  const std::uint64_t checksum = checksums_.at(page_index);
  return file_->read(start_offset_ + page_index * kValuesPerPage * kValueBytes, bytes) &&
         digest({bytes.data(), bytes.size()}) == checksum;
}

InputError Segment::make_corruption_error() const {
  return InputError(file_->path().string() +
                    " is damaged, or another program changed it: its samples do not match their "
                    "checksums");
}

// Small sets share a page, and the sets of neighbouring cells span a few dozen pages.
const double* Segment::get_cached_page(std::int64_t page_index) const {
  struct CachedPage {
    std::vector<double> values;
    std::uint64_t segment_id = 0;
    std::int64_t page_index = -1;
  };
  thread_local std::array<CachedPage, 64> cache;
  thread_local std::size_t eviction_index = 0;
  for (const CachedPage& cached : cache) {
    if (cached.segment_id == id_ && cached.page_index == page_index) return cached.values.data();
  }
  CachedPage& cached = cache[eviction_index++ % cache.size()];
  cached.page_index = -1;
  cached.values.resize(kValuesPerPage);
  if (!read_page(page_index, cached.values.data())) throw make_corruption_error();
  cached.segment_id = id_;
  cached.page_index = page_index;
  return cached.values.data();
}

void Segment::read(std::int64_t offset, std::span<double> values) const {
  while (!values.empty()) {
    const std::int64_t page_index = offset / kValuesPerPage;
    const std::int64_t page_offset = offset % kValuesPerPage;
    const std::int64_t count =
        std::min(get_page_size(page_index) - page_offset, std::ssize(values));
    if (count <= 0) throw make_corruption_error();
    if (count < get_page_size(page_index)) {
      std::copy_n(get_cached_page(page_index) + page_offset, count, values.data());
    } else if (!read_page(page_index, values.data())) {
      throw make_corruption_error();
    }
    values = values.subspan(count);
    offset += count;
  }
}

bool Segment::is_intact() const {
  std::vector<double> values(std::min(kValuesPerPage, size_));
  for (std::int64_t page_index = 0; page_index < std::ssize(checksums_); ++page_index) {
    if (!read_page(page_index, values.data())) return false;
  }
  return true;
}

SegmentWriter::SegmentWriter(const File& file, std::int64_t start_offset, CachePolicy policy)
    : file_(file),
      position_(start_offset),
      bypasses_cache_(policy == CachePolicy::bypass &&
                      start_offset % std::int64_t{kDiskBlock} == 0),
      capacity_(bypasses_cache_ ? std::ssize(buffer_->words) : 4 * kValuesPerPage) {}

void SegmentWriter::begin_extent(const std::string& key, RepetitionRange range) {
  auto& extents = metadata_.extents;
  const bool follows_packed = !metadata_.packed.empty() && !extents.empty() &&
                              metadata_.packed.back().extent.offset > extents.back().offset;
  if (!extents.empty() && !follows_packed && extents.back().range.last == range.first &&
      extents.back().key == key) {
    extents.back().range.last = range.last;
  } else {
    extents.push_back({key, range, metadata_.word_count});
  }
}

void SegmentWriter::begin_packed_extent(const std::string& key, RepetitionRange range,
                                        std::int64_t distinct_count) {
  metadata_.packed.push_back({{key, range, metadata_.word_count}, distinct_count});
}

std::string_view SegmentWriter::get_bytes(std::int64_t first, std::int64_t count) const {
  return {reinterpret_cast<const char*>(buffer_->words + first),
          static_cast<std::size_t>(count * kValueBytes)};
}

void SegmentWriter::write_words(std::int64_t word_count, const WordSource& source) {
  metadata_.word_count += word_count;
  for (std::int64_t written_count = 0; written_count < word_count;) {
    // Limit `count` so that the words are still in the CPU cache when they are hashed.
    const std::int64_t count =
        std::min({word_count - written_count, capacity_ - filled_count_, 4 * kValuesPerPage});
    source(written_count, {buffer_->words + filled_count_, static_cast<std::size_t>(count)});
    written_count += count;
    for (filled_count_ += count; filled_count_ - hashed_count_ >= kValuesPerPage;
         hashed_count_ += kValuesPerPage) {
      metadata_.checksums.push_back(digest(get_bytes(hashed_count_, kValuesPerPage)));
    }
    if (filled_count_ == capacity_) flush();
  }
}

SegmentMetadata SegmentWriter::finish() {
  if (filled_count_ > hashed_count_)
    metadata_.checksums.push_back(digest(get_bytes(hashed_count_, filled_count_ - hashed_count_)));
  flush();
  return std::move(metadata_);
}

void SegmentWriter::flush() {
  if (bypasses_cache_ && filled_count_ == capacity_) {
    file_.write_direct(position_, get_bytes(0, filled_count_));
  } else {
    file_.write(position_, get_bytes(0, filled_count_));
  }
  position_ += filled_count_ * kValueBytes;
  filled_count_ = hashed_count_ = 0;
}

}  // namespace sotto::storage
