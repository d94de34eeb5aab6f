#include "storage/manifest.hpp"

#include <algorithm>
#include <set>

#include "study/private_table.hpp"

namespace sotto {

std::vector<InputFile> find_private_inputs(const StudySource& source,
                                           const std::vector<CellEntry>& cells) {
  if (source.inputs.empty()) return {};
  std::set<std::uint64_t> private_digests;
  std::set<std::uint64_t> used_digests;
  for (const CellEntry& cell : cells) {
    for (const auto& [key, value] : cell.parameters) {
      const auto* file = std::get_if<InputFile>(&value);
      if (file == nullptr) continue;
      used_digests.insert(file->digest);
      if (key == kPrivateTableKey) private_digests.insert(file->digest);
    }
  }
  if (private_digests.empty()) return {};
  std::vector<InputFile> files = source.inputs;
  // A file that no cell uses may be a table that every protocol variant overrides.
  std::erase_if(files, [&](const InputFile& file) {
    return used_digests.contains(file.digest) && !private_digests.contains(file.digest);
  });
  return files;
}

void remove_private_rows(StudyManifest& manifest) {
  const std::vector<InputFile> files = find_private_inputs(manifest.source, manifest.cells);
  if (files.empty()) return;
  const auto replace_by_name = [&](Value& value) {
    const auto* file = std::get_if<InputFile>(&value);
    if (file != nullptr && std::ranges::contains(files, *file)) value = std::string(file->name);
  };
  for (Axis& axis : manifest.axes) std::ranges::for_each(axis.values, replace_by_name);
  for (CellEntry& cell : manifest.cells) {
    for (auto& parameter : cell.parameters) replace_by_name(parameter.second);
  }
  std::erase_if(manifest.source.inputs,
                [&](const InputFile& file) { return std::ranges::contains(files, file); });
  for (const InputFile& file : files)
    manifest.private_tables.push_back({file.name, file.digest, {}});
}

}  // namespace sotto
