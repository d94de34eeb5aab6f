#include "api/studies.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <string_view>
#include <unordered_map>

#include "api/build_identity.hpp"
#include "io/study_input.hpp"
#include "sotto/core/error.hpp"
#include "study/catalogue_check.hpp"
#include "study/private_table.hpp"

namespace sotto {
namespace {

/// Whether `a` measures its question at least as well as `b` does.
bool is_at_least_as_precise(const CellEntry& a, const CellEntry& b) {
  return a.repetitions > b.repetitions ||
         (a.repetitions == b.repetitions && a.precision <= b.precision);
}

/// A cell of `subset` that `superset` lacks or measures less precisely; or null.
const CellEntry* find_uncovered_cell(const StudyManifest& superset, const StudyManifest& subset) {
  std::unordered_map<std::string_view, const CellEntry*> most_precise;
  for (const CellEntry& cell : superset.cells) {
    const CellEntry*& best = most_precise[cell.identity];
    if (best == nullptr || is_at_least_as_precise(cell, *best)) best = &cell;
  }
  for (const CellEntry& cell : subset.cells) {
    if (cell.identity.empty()) continue;
    const auto it = most_precise.find(cell.identity);
    if (it == most_precise.end() || !is_at_least_as_precise(*it->second, cell)) return &cell;
  }
  return nullptr;
}

std::string format_shard(const StudyManifest& manifest) {
  if (manifest.shard_count == 1) return "a whole study";
  return std::format("shard {}/{}", manifest.shard_index, manifest.shard_count);
}

Study parse_toml_study(const StudyDefinition& definition, const std::vector<Key>& keys) {
  StudySource source{InputFile(definition.name + ".toml", definition.toml.value_or("")),
                     definition.overrides, definition.files};
  Study study = Study::restore(source, keys);
  // A result file stores every input, so those that the study does not name are removed.
  std::set<std::string> used_names;
  for (std::size_t i = 0; i < study.size() && used_names.size() < definition.files.size(); ++i) {
    for (const auto& [key, value] : study.cell(i)) {
      if (const auto* file = std::get_if<InputFile>(&value)) used_names.insert(file->name);
    }
  }
  for (const InputFile& file : definition.files) {
    if (used_names.contains(file.name)) continue;
    source = study.source();
    std::erase_if(source.inputs, [&](const InputFile& input) { return input.name == file.name; });
    try {
      study = Study::restore(source, keys);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
      // A key names the file, although every protocol variant overrides that key.
    }
  }
  return study;
}

}  // namespace

Study load_study(const StudyDefinition& definition, const Catalogue& catalogue) {
  check_catalogue(catalogue);
  if (definition.path && definition.toml) {
    throw InputError("a study definition has both `path` and `toml`; set at most one");
  }
  for (std::set<std::string> names; const InputFile& file : definition.files) {
    if (names.insert(file.name).second) continue;
    throw InputError(std::format("a study definition has two files named '{}'", file.name));
  }
  const std::vector<Key> keys = list_study_keys(catalogue);
  if (definition.toml) return parse_toml_study(definition, keys);
  const std::filesystem::path directory = definition.path.value_or("").parent_path();
  return Study::read(definition.path, definition.overrides, keys,
                     [&](const std::filesystem::path& path) {
                       for (const InputFile& file : definition.files) {
                         if (path == file.name || path == directory / file.name) return file;
                       }
                       return read_study_input(path);
                     });
}

std::vector<GridAxis> to_grid_axes(const std::vector<Axis>& axes) {
  std::vector<GridAxis> result;
  result.reserve(axes.size());
  for (const Axis& axis : axes) result.push_back({axis.name, axis.values});
  return result;
}

ResultStore open_results(const std::filesystem::path& path) {
  ResultStore store = ResultStore::open(path);
  // Its writer was killed inside the first entry of its journal.
  if (store.get_manifest() == nullptr) throw InputError(path.string() + " holds nothing yet");
  return store;
}

ResultStore open_output(const std::filesystem::path& path, bool overwrite,
                        const std::vector<std::filesystem::path>& inputs,
                        const WarningCallback& on_warning) {
  ResultStore store = ResultStore::claim(path, overwrite, inputs);
  if (on_warning) std::ranges::for_each(store.notes(), on_warning);
  return store;
}

bool should_replace_manifest(const ResultStore& store, const std::filesystem::path& path,
                             StudyManifest& manifest, bool allow_other_build) {
  const StudyManifest* old = store.get_manifest();
  if (old == nullptr || store.sets().empty()) return true;
  if (old->shard_index != manifest.shard_index || old->shard_count != manifest.shard_count) {
    throw InputError(std::format("{} holds {}, not {}; write to another file, or pass --overwrite",
                                 path.string(), format_shard(*old), format_shard(manifest)));
  }
  if (manifest.build_digest != 0 && !allow_other_build) check_same_build(*old, path.string());
  // Repetitions that were kept once stay.
  manifest.keep_samples = manifest.keep_samples || old->keep_samples;
  const CellEntry* discarded = find_uncovered_cell(manifest, *old);
  if (discarded == nullptr) return true;
  if (find_uncovered_cell(*old, manifest) == nullptr) return false;
  throw InputError(std::format(
      "{} holds results that this study would discard, such as [{}]; add those values to the "
      "study, write to another file with -o, or pass --overwrite",
      path.string(), discarded->answer_key));
}

Scheduler make_scheduler(const Catalogue& catalogue, ResultStore& store, const Plan& plan) {
  const auto save_answer = [&store](const std::string& key, Answer answer) {
    store.set_answer(key, std::move(answer));
  };
  const auto protect_rows = [&catalogue, &store](const SampleSet& set) {
    if (exposes_private_rows(catalogue, set)) store.keep_in_memory(set.key());
  };
  const auto find_answer = [&store](const std::string& key) { return store.answer(key); };
  Scheduler scheduler(catalogue, store, save_answer, protect_rows, find_answer);
  if (store.sets().empty()) return scheduler;
  for (const WorkItem& item : list_distinct_work_items(plan.open)) scheduler.verify(*item.set);
  return scheduler;
}

void submit_unless_answered(const Catalogue& catalogue, Scheduler& scheduler,
                            const ResultStore& store, PendingCell& cell, bool needs_samples) {
  const auto is_stored = [&](const WorkItem& item) {
    return store.missing(item.set->key(), item.block).empty() ||
           exposes_private_rows(catalogue, *item.set);
  };
  if (store.answer(cell.answer_key) == nullptr ||
      (needs_samples && !std::ranges::all_of(cell.evaluator->needs(), is_stored))) {
    scheduler.submit(std::move(cell));
  }
  cell = {};
}

}  // namespace sotto
