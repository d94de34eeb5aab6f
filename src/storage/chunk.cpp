#include "storage/chunk.hpp"

#include <algorithm>
#include <utility>

namespace sotto::storage {

Chunk::Chunk(RepetitionRange repetitions, std::vector<double> values)
    : range_(repetitions), size_(std::ssize(values)) {
  std::optional<PackedValues> packed = PackedValues::try_pack(values);
  data_ = packed ? *std::move(packed) : PackedValues{0, std::move(values)};
}

Chunk::Chunk(RepetitionRange repetitions, int width, std::shared_ptr<const Segment> segment,
             std::int64_t offset, std::int64_t distinct_count)
    : range_(repetitions),
      size_(repetitions.size() * width),
      segment_(std::move(segment)),
      offset_(offset),
      data_{distinct_count, {}} {}

std::int64_t Chunk::estimate_memory_bytes() const {
  return static_cast<std::int64_t>(2 * sizeof(Chunk) + data_.words.capacity() * kValueBytes);
}

PackedValues Chunk::load_packed(std::int64_t word_count) const {
  PackedValues packed{data_.distinct_count, std::vector<double>(word_count)};
  segment_->read(offset_, packed.words);
  return packed;
}

void Chunk::read(std::int64_t first, std::span<double> values) const {
  if (is_packed())
    return segment_ ? load_packed().unpack(first, values) : data_.unpack(first, values);
  if (segment_) return segment_->read(offset_ + first, values);
  std::copy_n(data_.words.begin() + first, values.size(), values.begin());
}

bool Chunk::count_values(std::int64_t first, std::int64_t count,
                         std::vector<ValueCount>& value_counts) const {
  if (is_packed() && count == size_) {
    segment_ ? load_packed(2 * data_.distinct_count).append_value_counts(value_counts)
             : data_.append_value_counts(value_counts);
    return true;
  }
  // A batch of at most this size is too small to pack reliably, and cheap to list value by value.
  constexpr std::int64_t kMaxUnpackedCount = 256;
  if (is_in_memory() && count == size_ && count > kMaxUnpackedCount)
    return false;  // Packing already failed.
  std::vector<double> values;
  // Start with a small batch, because values that were not packed before rarely pack now.
  for (std::int64_t batch_size = kValuesPerPage; count > 0; batch_size = kValuesPerTransfer) {
    values.resize(count < 2 * batch_size ? count : batch_size);
    read(first, values);
    if (const std::optional<PackedValues> packed = PackedValues::try_pack(values)) {
      packed->append_value_counts(value_counts);
    } else if (std::ssize(values) <= kMaxUnpackedCount) {
      for (const double value : values) value_counts.push_back({value, 1});
    } else {
      return false;
    }
    first += std::ssize(values);
    count -= std::ssize(values);
  }
  return true;
}

void Chunk::write_values(const std::string& key, SegmentWriter& writer) const {
  writer.begin_extent(key, range_);
  if (!is_packed() || !segment_) {
    return writer.write_words(size_, [&](std::int64_t first, std::span<double> destination) {
      read(first, destination);
    });
  }
  const PackedValues packed = load_packed();
  writer.write_words(size_, [&](std::int64_t first, std::span<double> destination) {
    packed.unpack(first, destination);
  });
}

void Chunk::write_buffered(const std::string& key, SegmentWriter& writer) const {
  if (!is_packed()) return write_values(key, writer);
  writer.begin_packed_extent(key, range_, data_.distinct_count);
  writer.write_words(
      std::ssize(data_.words), [&](std::int64_t first, std::span<double> destination) {
        std::copy_n(data_.words.begin() + first, destination.size(), destination.begin());
      });
}

}  // namespace sotto::storage
