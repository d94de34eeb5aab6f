#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/store.hpp"

namespace sotto::storage {

/// A range of repetitions of the set `key`, and the offset of its first value in a segment.
struct Extent {
  std::string key;
  RepetitionRange range;
  std::int64_t offset = 0;
};

/// An extent whose values are stored as PackedValues. Only journals contain these.
struct PackedExtent {
  Extent extent;
  std::int64_t distinct_count = 0;
};

/// Describes a segment, a flat array of 8-byte words that holds sample values.
struct SegmentMetadata {
  std::int64_t word_count = 0;
  std::vector<Extent> extents;
  /// A digest of each page.
  std::vector<std::uint64_t> checksums;
  std::vector<PackedExtent> packed;
};

/// An update to a store. A result file contains one entry, and its journal any number more.
struct StoreEntry {
  /// `manifest` and `progress` are null if unchanged.
  std::shared_ptr<const StudyManifest> manifest;
  std::shared_ptr<const Progress> progress;
  std::vector<SetRecord> sets;
  std::vector<std::pair<std::string, std::shared_ptr<const Answer>>> answers;
  SegmentMetadata samples;
};

/// The encoding is part of the file format, and docs/result-file.md describes it.
std::string encode(const StoreEntry& entry);
std::string encode(const StudyManifest& manifest);
std::string encode(const Answer& answer);
/// Throws std::out_of_range unless `bytes` is an encoded entry.
StoreEntry decode(std::string_view bytes);

}  // namespace sotto::storage
