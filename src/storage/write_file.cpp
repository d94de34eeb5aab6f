#include <algorithm>
#include <format>
#include <limits>
#include <map>

#include "io/hdf5/hdf5.hpp"
#include "storage/result_file.hpp"
#include "storage/tabulate.hpp"

namespace sotto::storage {
namespace {

using hdf5::Group;
using Integers = std::vector<std::int64_t>;

hdf5::Elements get_elements(const Column& column, bool only_first = false) {
  if (!column.is_text()) return column.numbers.data();
  return std::span(column.texts).first(only_first ? 1 : column.texts.size());
}

hdf5::Shape write_axes(Group& group, const Table& table) {
  hdf5::Shape shape;
  for (const Axis& axis : table.axes) {
    const bool is_string_column = table.find(axis.name)->is_text();
    Column labels;
    for (const Value& value : axis.values) {
      if (is_string_column) {
        labels.texts.push_back(format_value(value));
      } else {
        labels.numbers.push_back(std::get<double>(value));
      }
    }
    shape.push_back(group.dimension(axis.name, axis.values.size(), get_elements(labels)));
  }
  return shape;
}

void write_roc(Group& root, const Table& table, hdf5::Shape shape) {
  const auto is_empty = [](const std::vector<double>& curve) { return curve.empty(); };
  if (table.question != "power" && std::ranges::all_of(table.roc, is_empty)) return;
  std::vector<double> levels(kRocLevelCount);
  for (int level = 0; level < kRocLevelCount; ++level) levels[level] = get_roc_level(level);
  shape.push_back(root.dimension("level", levels.size(), levels.data()));
  std::vector<double> powers;
  powers.reserve(table.roc.size() * levels.size());
  for (const std::vector<double>& curve : table.roc) {
    const std::size_t end = powers.size() + levels.size();
    powers.append_range(curve);
    powers.resize(end, std::numeric_limits<double>::quiet_NaN());
  }
  root.dataset("roc", shape, powers.data());
}

void write_summaries(Group& root, const Table& table) {
  const hdf5::Shape shape = write_axes(root, table);
  // The axes are the first columns.
  for (const Column& column : std::span(table.columns).subspan(shape.size())) {
    const bool is_scalar = column.is_parameter && is_constant(column);
    root.dataset(column.name, is_scalar ? hdf5::Shape() : shape, get_elements(column, is_scalar));
  }
  write_roc(root, table, shape);
}

/// The index of `key` in `sets`, which is sorted by key, or -1 if it is absent.
std::int64_t find_set_index(const std::vector<SetRecord>& sets, const std::string& key) {
  const auto it = std::ranges::lower_bound(sets, key, {}, &SetRecord::key);
  return it != sets.end() && it->key == key ? it - sets.begin() : -1;
}

void write_cell_sets(Group group, const Table& table, const std::vector<const Answer*>& answers,
                     const std::vector<SetRecord>& sets) {
  std::map<std::string, Integers> roles;
  for (std::size_t cell_index = 0; cell_index < answers.size(); ++cell_index) {
    if (!answers[cell_index]) continue;
    for (const auto& [name, value] : answers[cell_index]->fields) {
      if (!is_set_field(name)) continue;
      Integers& set_indices = roles.try_emplace(name, answers.size(), -1).first->second;
      set_indices[cell_index] = find_set_index(sets, format_value(value));
    }
  }
  if (roles.empty()) return;
  const hdf5::Shape shape = write_axes(group, table);
  for (const auto& [name, set_indices] : roles) group.dataset(name, shape, set_indices.data());
}

/// Writes the extents that follow a gap, which only shards and unfinished runs have.
void write_extents(Group& group, const StoreEntry& entry) {
  Integers set;
  Integers first;
  Integers repetitions;
  Integers offset;
  for (const Extent& extent : entry.samples.extents) {
    if (extent.range.first == 0) continue;
    set.push_back(find_set_index(entry.sets, extent.key));
    first.push_back(extent.range.first);
    repetitions.push_back(extent.range.size());
    offset.push_back(extent.offset);
  }
  if (set.empty()) return;
  const hdf5::Shape shape{group.dimension("extent", set.size())};
  group.dataset("extent_set", shape, set.data());
  group.dataset("extent_first", shape, first.data());
  group.dataset("extent_repetitions", shape, repetitions.data());
  group.dataset("extent_offset", shape, offset.data());
}

void write_set_records(Group& group, const StoreEntry& entry) {
  if (entry.sets.empty()) return;
  std::vector<std::string> keys;
  Integers widths;
  std::vector<std::uint64_t> fingerprints;
  for (const SetRecord& set : entry.sets) {
    keys.push_back(set.key);
    widths.push_back(set.width);
    fingerprints.push_back(set.probe);
  }
  Integers offsets(keys.size());
  Integers repetitions(keys.size());
  for (const Extent& extent : entry.samples.extents) {
    if (extent.range.first != 0) continue;
    const std::int64_t set_index = find_set_index(entry.sets, extent.key);
    offsets[set_index] = extent.offset;
    repetitions[set_index] = extent.range.size();
  }
  const hdf5::Shape shape{group.dimension("set", keys.size())};
  group.dataset("key", shape, std::span<const std::string>(keys));
  group.dataset("width", shape, widths.data());
  group.dataset("probe", shape, fingerprints.data());
  group.dataset("offset", shape, offsets.data());
  group.dataset("repetitions", shape, repetitions.data());
}

void write_sample_sets(Group group, Snapshot& snapshot, const SampleIndex* samples) {
  const std::int64_t start =
      group.reserve("values", group.dimension("value", samples ? samples->value_count() : 0));
  SegmentWriter writer(*snapshot.file, start, SegmentWriter::CachePolicy::bypass);
  if (samples) samples->write_all(writer);
  StoreEntry& entry = snapshot.stored.entry;
  entry.samples = writer.finish();
  snapshot.stored.segment = std::make_shared<const Segment>(snapshot.file, start, entry.samples);
  write_set_records(group, entry);
  write_extents(group, entry);
}

void write_private_tables(Group& group, const std::vector<PrivateTable>& tables) {
  if (tables.empty()) return;
  std::vector<std::string> names;
  std::vector<std::uint64_t> digests;
  for (const PrivateTable& table : tables) {
    names.push_back(table.name);
    digests.push_back(table.digest);
  }
  const hdf5::Shape shape{
      group.dimension("private_table", names.size(), std::span<const std::string>(names))};
  group.dataset("private_table_digest", shape, digests.data());
}

void write_study(Group group, const StudyManifest& manifest) {
  const StudySource& source = manifest.source;
  if (manifest.build_digest != 0) group.attribute("build_digest", manifest.build_digest);
  write_private_tables(group, manifest.private_tables);
  if (source.file) {
    group.attribute("file_name", source.file->name);
    group.dataset("source", {}, std::span(source.file->contents.get(), 1));
  }
  if (!source.overrides.empty()) {
    group.dataset("overrides", {group.dimension("override", source.overrides.size())},
                  std::span(source.overrides));
  }
  if (source.inputs.empty()) return;
  // Bytes, because an input file need not be UTF-8.
  std::string bytes;
  std::vector<std::string> names;
  Integers offsets;
  Integers sizes;
  for (const InputFile& input : source.inputs) {
    names.push_back(input.name);
    offsets.push_back(std::ssize(bytes));
    sizes.push_back(std::ssize(*input.contents));
    bytes += *input.contents;
  }
  const hdf5::Shape shape{
      group.dimension("input", names.size(), std::span<const std::string>(names))};
  group.dataset("input_offset", shape, offsets.data());
  group.dataset("input_size", shape, sizes.data());
  group.dataset("input_bytes", {group.dimension("byte", bytes.size())}, bytes.c_str());
}

void write_provenance(const Group& group, const Progress& progress,
                      const GenerationIds& generation_ids) {
  group.attribute("program_version", progress.program_version);
  group.attribute("commit", progress.commit);
  group.attribute("mpi_library", progress.mpi_library);
  group.attribute("ranks", std::int64_t{progress.ranks});
  group.attribute("wall_seconds", progress.wall_seconds);
  group.attribute("core_seconds", progress.core_seconds);
  group.attribute("complete", std::int64_t{progress.complete});
  group.attribute("fraction", progress.fraction);
  group.attribute("generation", generation_ids.generation);
  group.attribute("parent", generation_ids.parent);
}

void write_state(Group group, const StoreEntry& entry) {
  const std::string bytes = encode(entry);
  group.attribute("checksum", digest(bytes));
  group.dataset("entry", {group.dimension("byte", bytes.size())}, bytes.c_str());
}

void write_root(Group root, Snapshot& snapshot, const SampleIndex* samples,
                const std::vector<const Answer*>& answers) {
  StoreEntry& entry = snapshot.stored.entry;
  const StudyManifest& manifest = *entry.manifest;
  // Timings stay out of the state, so that every dataset depends on the study alone.
  const auto progress = std::exchange(entry.progress, nullptr);
  root.attribute("sotto", std::string("Sotto result file"));
  root.attribute("format_version", kFormatVersion);
  root.attribute("name", manifest.name);
  root.attribute("question", manifest.question);
  root.attribute("shard_index", std::int64_t{manifest.shard_index});
  root.attribute("shard_count", std::int64_t{manifest.shard_count});
  {
    const Table table = tabulate(manifest, answers, *progress);
    write_summaries(root, table);
    write_cell_sets({root, "cell_sets"}, table, answers, entry.sets);
  }
  write_sample_sets({root, "sample_sets"}, snapshot, samples);
  write_study({root, "study"}, manifest);
  write_provenance({root, "provenance"}, *progress, snapshot.generation_ids);
  write_state({root, "state"}, entry);
}

}  // namespace

void write_result_file(Snapshot& snapshot, const SampleIndex* samples,
                       const std::vector<const Answer*>& answers) {
  try {
    hdf5::Handle file = hdf5::create_file(snapshot.file->path());
    write_root(Group(file), snapshot, samples, answers);
    file.close();
  } catch (const hdf5::Error& error) {
    throw std::runtime_error(
        std::format("cannot write {}: {}", snapshot.file->path().string(), error.what()));
  }
}

}  // namespace sotto::storage
