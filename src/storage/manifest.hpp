#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/answer.hpp"
#include "study/plan.hpp"

namespace sotto {

/// The metadata that a result file stores for a private table in place of its rows.
struct PrivateTable {
  std::string name;
  /// InputFile::digest, by which the keys of answers and sample sets refer to the table.
  std::uint64_t digest = 0;
  /// From compute_content_digests(); they identify the table in another file format.
  std::vector<std::uint64_t> content_digests;
};

/// The study that a result file belongs to, and its grid.
struct StudyManifest {
  std::string name;
  std::string question;
  StudySource source;
  std::vector<Axis> axes;
  std::vector<CellEntry> cells;
  /// The result columns, so that a file has all of them before any cell is answered. Each value is
  /// NaN or an empty string, which indicates the column's type.
  Fields result_columns;
  /// Whether each repetition's statistic stays in the finished file.
  bool keep_samples = true;
  /// This file is shard `shard_index` of `shard_count`; an unsharded study is 0 of 1.
  int shard_index = 0;
  int shard_count = 1;
  std::vector<PrivateTable> private_tables{};
  /// Identifies the executable if a cell runs a user's own protocol or model; otherwise 0.
  std::uint64_t build_digest = 0;
};

/// The inputs of `source` that are private tables. Manifests of format version 1 contain them.
std::vector<InputFile> find_private_inputs(const StudySource& source,
                                           const std::vector<CellEntry>& cells);

/// Replaces each private input in `manifest` by its name, and lists it in
/// `manifest.private_tables`.
void remove_private_rows(StudyManifest& manifest);

}  // namespace sotto
