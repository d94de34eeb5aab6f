#include "storage/sample_index.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>
#include <utility>

#include "sotto/core/huge_pages.hpp"

namespace sotto::storage {

const SetRecord* SampleIndex::find(const std::string& key) const {
  const auto it = sets_.find(key);
  return it == sets_.end() ? nullptr : &it->second.record;
}

std::vector<const SampleIndex::IndexedSet*> SampleIndex::sort_by_key(
    std::vector<const IndexedSet*> sets) {
  std::ranges::sort(sets, {},
                    [](const IndexedSet* set) -> const std::string& { return set->record.key; });
  return sets;
}

std::vector<const SampleIndex::IndexedSet*> SampleIndex::get_sorted_sets() const {
  std::vector<const IndexedSet*> sets;
  sets.reserve(sets_.size());
  for (const auto& [key, set] : sets_) sets.push_back(&set);
  return sort_by_key(std::move(sets));
}

std::vector<SetRecord> SampleIndex::get_records() const {
  std::vector<SetRecord> result;
  result.reserve(sets_.size());
  for (const IndexedSet* set : get_sorted_sets()) result.push_back(set->record);
  return result;
}

void SampleIndex::declare(const SetRecord& record) {
  if (record.width < 1) {
    throw std::logic_error(
        std::format("sample set {} has width {}, but the minimum is 1", record.key, record.width));
  }
  SetRecord& stored = sets_.try_emplace(record.key, IndexedSet{record}).first->second.record;
  if (stored.becomes_mixed_by(record)) stored.has_mixed_rounding = true;
}

SampleIndex::IndexedSet& SampleIndex::get_declared_set(const std::string& key) {
  const auto it = sets_.find(key);
  if (it == sets_.end()) throw std::logic_error("undeclared sample set: " + key);
  return it->second;
}

std::vector<RepetitionRange> SampleIndex::find_missing(const std::string& key,
                                                       RepetitionRange requested) const {
  std::vector<RepetitionRange> gaps;
  if (const auto it = sets_.find(key); it != sets_.end()) {
    const auto& chunks = it->second.chunks;
    for (auto chunk_it = chunks.upper_bound(requested.first);
         chunk_it != chunks.end() && chunk_it->second.get_range().first < requested.last;
         ++chunk_it) {
      const RepetitionRange stored = chunk_it->second.get_range();
      if (requested.first < stored.first) gaps.push_back({requested.first, stored.first});
      requested.first = stored.last;
    }
  }
  if (requested.size() > 0) gaps.push_back(requested);
  return gaps;
}

void SampleIndex::add_chunk(IndexedSet& set, Chunk chunk) {
  value_count_ += chunk.size();
  if (chunk.is_in_memory()) {
    buffered_bytes_ += chunk.estimate_memory_bytes();
    if (!std::exchange(set.is_buffered, true)) buffered_sets_.push_back(&set);
  }
  const std::int64_t last = chunk.get_range().last;
  set.chunks.emplace(last, std::move(chunk));
}

void SampleIndex::append(const std::string& key, RepetitionRange range,
                         std::vector<double> values) {
  IndexedSet& set = get_declared_set(key);
  const std::int64_t width = set.record.width;
  if (range.first < 0 || std::ssize(values) != range.size() * width) {
    throw std::logic_error(
        std::format("cannot append {} values as repetitions [{}, {}) of width {} to sample set {}",
                    values.size(), range.first, range.last, width, key));
  }
  for (const RepetitionRange gap : find_missing(key, range)) {
    if (gap == range) return add_chunk(set, {gap, std::move(values)});
    const auto first = values.begin() + (gap.first - range.first) * width;
    add_chunk(set, {gap, {first, first + gap.size() * width}});
  }
}

void SampleIndex::for_each_slice(const std::string& key, RepetitionRange range,
                                 const SliceVisitor& visit) const {
  if (range.size() <= 0) return;
  if (!find_missing(key, range).empty()) {
    throw std::logic_error(std::format("sample set {} lacks some of repetitions [{}, {})", key,
                                       range.first, range.last));
  }
  const IndexedSet& set = sets_.at(key);
  const std::int64_t width = set.record.width;
  for (auto chunk_it = set.chunks.upper_bound(range.first); range.size() > 0; ++chunk_it) {
    const RepetitionRange stored = chunk_it->second.get_range();
    visit(chunk_it->second, (range.first - stored.first) * width,
          (std::min(range.last, stored.last) - range.first) * width);
    range.first = stored.last;
  }
}

std::vector<double> SampleIndex::read(const std::string& key, RepetitionRange range) const {
  std::vector<double> values;
  for_each_slice(key, range, [&](const Chunk& chunk, std::int64_t first, std::int64_t count) {
    if (values.empty()) reserve_in_huge_pages(values, range.size() * find(key)->width);
    values.resize(values.size() + count);
    chunk.read(first, std::span(values).last(count));
  });
  return values;
}

std::optional<SortedSample> SampleIndex::sort_by_counting(const std::string& key,
                                                          RepetitionRange range) const {
  std::vector<ValueCount> value_counts;
  bool has_few_distinct = true;
  for_each_slice(key, range, [&](const Chunk& chunk, std::int64_t first, std::int64_t count) {
    // With more than range.size() / 8 counts, sorting the values is faster.
    has_few_distinct = has_few_distinct && chunk.count_values(first, count, value_counts) &&
                       std::ssize(value_counts) <= range.size() / 8;
  });
  if (!has_few_distinct) {
    // A large set may have too many distinct values to pack, but few enough to count in batches,
    // which avoids loading all of it.
    if (range.size() < 16 * std::int64_t{kMaxCountedValues}) return {};
    std::vector<double> values;
    value_counts = count_distinct_values([&]() -> std::span<const double> {
      const RepetitionRange batch{range.first,
                                  std::min(range.first + 8 * kValuesPerTransfer, range.last)};
      range.first = batch.last;
      return values = read(key, batch);
    });
    if (value_counts.empty()) return {};
  }
  return SortedSample::from_value_counts(std::move(value_counts));
}

void SampleIndex::for_each_range(const std::string& key,
                                 const std::function<void(RepetitionRange)>& visit) const {
  const IndexedSet& set = sets_.at(key);
  const std::int64_t step = std::max<std::int64_t>(1, kValuesPerTransfer / set.record.width);
  for (const auto& [last, chunk] : set.chunks) {
    for (std::int64_t first = chunk.get_range().first; first < last; first += step) {
      visit({first, std::min(first + step, last)});
    }
  }
}

void SampleIndex::write_all(SegmentWriter& writer) const {
  for (const IndexedSet* set : get_sorted_sets()) {
    for (const auto& [last, chunk] : set->chunks) chunk.write_values(set->record.key, writer);
  }
}

void SampleIndex::write_buffered(SegmentWriter& writer) const {
  for (const IndexedSet* set : sort_by_key({buffered_sets_.begin(), buffered_sets_.end()})) {
    for (const auto& [last, chunk] : set->chunks) {
      if (chunk.is_in_memory()) chunk.write_buffered(set->record.key, writer);
    }
  }
}

void SampleIndex::clear_all_chunks() {
  clear_buffered_chunks();
  for (auto& [key, set] : sets_) set.chunks.clear();
  value_count_ = 0;
}

void SampleIndex::clear_buffered_chunks() {
  for (IndexedSet* set : std::exchange(buffered_sets_, {})) {
    set->is_buffered = false;
    std::erase_if(set->chunks, [this](const auto& item) {
      if (item.second.is_in_memory()) value_count_ -= item.second.size();
      return item.second.is_in_memory();
    });
  }
  buffered_bytes_ = 0;
}

void SampleIndex::add_segment(const SegmentMetadata& metadata,
                              const std::shared_ptr<const Segment>& segment) {
  for (const auto& [extent, distinct_count] : metadata.packed) {
    IndexedSet& set = get_declared_set(extent.key);
    // A packed extent cannot be split, and a journal never contains a repetition twice.
    if (find_missing(extent.key, extent.range) != std::vector{extent.range}) continue;
    add_chunk(set, {extent.range, set.record.width, segment, extent.offset, distinct_count});
  }
  for (const Extent& extent : metadata.extents) {
    IndexedSet& set = get_declared_set(extent.key);
    const int width = set.record.width;
    for (const RepetitionRange gap : find_missing(extent.key, extent.range)) {
      add_chunk(set,
                {gap, width, segment, extent.offset + (gap.first - extent.range.first) * width});
    }
  }
}

}  // namespace sotto::storage
