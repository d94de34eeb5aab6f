#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "storage/sample_index.hpp"

namespace sotto::storage {

inline constexpr std::int64_t kFormatVersion = 2;

/// The identifiers that match a journal to its result file.
struct GenerationIds {
  /// A random identifier, regenerated each time the file is written; 0 means no file.
  std::uint64_t generation = 0;
  /// The generation that this file replaced, whose journal is obsolete.
  std::uint64_t parent = 0;
};

/// One committed version of a result file.
struct Snapshot {
  std::shared_ptr<File> file;
  GenerationIds generation_ids;
  PersistedEntry stored;
};

/// Whether `header`, the start of a file, agrees with HDF5's signature as far as both extend.
bool has_hdf5_signature(std::string_view header);

/// Whether an HDF5 file is a result file of any format version, intact or not.
bool has_result_marker(const File& file);

/// Returns nullopt if `path` does not exist. Throws InputError if it is not a valid result file.
std::optional<Snapshot> read_result_file(const Path& path);

/// Writes the snapshot's entry, `samples` (null for none) and the summaries of `answers` to
/// `snapshot.file`, then records the samples' segment in `snapshot.stored`. Throws
/// std::runtime_error.
void write_result_file(Snapshot& snapshot, const SampleIndex* samples,
                       const std::vector<const Answer*>& answers);

}  // namespace sotto::storage
