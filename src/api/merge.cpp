#include <algorithm>
#include <format>
#include <set>
#include <unordered_map>
#include <utility>

#include "api/build_identity.hpp"
#include "api/inputs.hpp"
#include "api/run_controller.hpp"
#include "api/studies.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

constexpr const char* kIncompleteShards =
    "the shards lack repetitions that the study needs; another version of the program may have "
    "written some of them";

/// The files of one study's shards, in order.
struct Shards {
  StudyManifest manifest;
  std::vector<std::string> files;
  std::set<std::string> program_versions;
  bool has_private_table = false;
  /// With a private table, the answer keys of the cells that no shard has answered.
  std::set<std::string> unanswered;
  /// By its key, each record that differs from those before it, with the name of its file.
  std::unordered_multimap<std::string, std::pair<SetRecord, const std::string*>> records;

  void add_record(SetRecord record, const std::string& file) {
    std::string key = std::exchange(record.key, {});
    const auto [first, last] = records.equal_range(key);
    const auto agrees = [&](const auto& item) { return item.second.first.agrees_with(record); };
    if (std::none_of(first, last, agrees))
      records.emplace(std::move(key), std::pair(record, &file));
  }
};

bool is_same_study(const StudyManifest& a, const StudyManifest& b) {
  return a.shard_count == b.shard_count &&
         std::ranges::equal(a.cells, b.cells, {}, &CellEntry::answer_key, &CellEntry::answer_key);
}

// One file is open at a time, since there may be thousands.
Shards find_shards(const std::vector<std::filesystem::path>& paths, bool allow_other_build) {
  std::optional<StudyManifest> first;
  Shards shards;
  std::vector<std::string>& files = shards.files;
  for (const std::filesystem::path& path : paths) {
    poll_cancellation();
    const std::string& file = path.native();
    const ResultStore store = open_results(file);
    const StudyManifest& manifest = *store.get_manifest();
    if (!first) {
      first = manifest;
      shards.has_private_table = !manifest.private_tables.empty() ||
                                 !find_private_inputs(manifest.source, manifest.cells).empty();
      for (const CellEntry& cell : manifest.cells) {
        if (shards.has_private_table && !cell.identity.empty())
          shards.unanswered.insert(cell.answer_key);
      }
    }
    if (!is_same_study(manifest, *first)) {
      throw InputError(
          std::format("{} is not a shard of the same study, divided the same way, as {}", file,
                      paths.front().string()));
    }
    if (!store.progress().complete) {
      throw InputError(std::format("{}, shard {}/{}, is not finished; run it again to resume", file,
                                   manifest.shard_index, manifest.shard_count));
    }
    if (!allow_other_build) check_same_build(manifest, file);
    shards.program_versions.insert(store.progress().program_version);
    std::erase_if(shards.unanswered,
                  [&](const std::string& key) { return store.answer(key) != nullptr; });
    files.resize(manifest.shard_count);
    files[manifest.shard_index] = file;
    for (SetRecord& record : store.sets()) shards.add_record(std::move(record), file);
    if (manifest.shard_index == 0) shards.manifest = manifest;
  }
  if (const auto gap = std::ranges::find(files, ""); gap != files.end()) {
    throw InputError(std::format("shard {}/{} is missing ({} in all)", gap - files.begin(),
                                 files.size(), std::ranges::count(files, "")));
  }
  return shards;
}

/// Before anything is written, so that a refusal leaves the output as it was. Returns the records
/// that it verified.
std::vector<SetRecord> verify_shards(const Catalogue& catalogue, const Plan& plan, Shards& shards) {
  std::vector<SetRecord> verified;
  for (const PendingCell& cell : plan.open) {
    for (const WorkItem& item : cell.evaluator->needs()) {
      const std::string key = item.set->key();
      while (auto node = shards.records.extract(key)) {
        const auto& [record, file] = node.mapped();
        try {
          verified.push_back(verify_record(catalogue, *item.set, record));
        } catch (const InputError& error) {
          throw InputError(std::format("{}: {}", *file, error.what()));
        }
      }
    }
  }
  shards.records = {};
  return verified;
}

/// The check for shards that cannot be verified against this program, for lack of their table.
void check_shards_agree(const Shards& shards) {
  if (shards.program_versions.size() > 1) {
    throw InputError(
        std::format("the shards are from versions {} and {} of Sotto; run the older ones again "
                    "with --overwrite",
                    *shards.program_versions.begin(), *shards.program_versions.rbegin()));
  }
  for (const auto& [key, entry] : shards.records) {
    const auto& [record, file] = shards.records.find(key)->second;
    if (record.agrees_with(entry.first)) continue;
    throw InputError(
        std::format("{} and {} were computed by different versions of a protocol or model", *file,
                    *entry.second));
  }
}

std::optional<ResultTable> merge_files(const std::vector<std::filesystem::path>& paths,
                                       const std::filesystem::path& output,
                                       const Catalogue& catalogue, const MergeOptions& options) {
  Shards shards = find_shards(paths, options.allow_other_build);
  StudyManifest manifest = std::move(shards.manifest);
  // Shards answer the cells of a private table themselves, so that the merge need not plan those.
  std::optional<PlannedStudy> study;
  std::vector<SetRecord> verified;
  if (shards.has_private_table && shards.unanswered.empty()) {
    check_shards_agree(shards);
    manifest.shard_count = 1;
  } else {
    if (!manifest.private_tables.empty()) throw InputError(kIncompleteShards);
    study.emplace(Study::restore(manifest.source, list_study_keys(catalogue)), catalogue,
                  &manifest);
    manifest = study->take_manifest();
    verified = verify_shards(catalogue, study->get_plan(), shards);
  }
  ResultStore store = open_output(output, options.overwrite, paths, options.on_warning);
  const bool owns_manifest =
      should_replace_manifest(store, output, manifest, options.allow_other_build);
  if (owns_manifest) {
    // If the merge is killed, the file must not pass for complete under its new manifest.
    store.set_manifest(std::exchange(manifest, {}));
    store.set_progress(add_provenance({}));
  }

  std::optional<Scheduler> scheduler;
  if (study) scheduler = make_scheduler(catalogue, store, study->get_plan());
  Progress progress = add_provenance({.complete = true, .fraction = 1});
  for (std::size_t merged_count = 0; const std::string& file : shards.files) {
    poll_cancellation();
    const ResultStore shard = ResultStore::open(file);
    store.merge_from(shard);
    progress.wall_seconds += shard.progress().wall_seconds;
    progress.core_seconds += shard.progress().core_seconds;
    progress.ranks = shard.progress().ranks;
    if (options.on_progress) options.on_progress(++merged_count, shards.files.size());
  }
  if (study) {
    for (const SetRecord& record : std::exchange(verified, {})) scheduler->trust(record);
    // Sets lie in the order of their keys, which this follows closely enough to read each page
    // once.
    std::vector<PendingCell>& open = study->get_plan().open;
    std::ranges::sort(open, {}, &PendingCell::answer_key);
    for (PendingCell& cell : open) submit_unless_answered(catalogue, *scheduler, store, cell);
    if (scheduler->queued_work() > 0) throw InputError(kIncompleteShards);
  }
  progress.complete = std::ranges::all_of(store.get_manifest()->cells, [&](const CellEntry& cell) {
    return cell.identity.empty() || store.answer(cell.answer_key) != nullptr;
  });
  store.set_progress(progress);
  store.commit_file();
  if (!options.return_table) return {};
  return ResultTable(store.table(owns_manifest ? *store.get_manifest() : manifest));
}

}  // namespace

std::optional<ResultTable> merge_shards(const std::vector<std::filesystem::path>& shards,
                                        const std::filesystem::path& output,
                                        const Catalogue& catalogue, const MergeOptions& options) {
  if (shards.empty()) throw InputError("the list of shards to merge is empty");
  return call_cancellable(options.stop,
                          [&] { return merge_files(shards, output, catalogue, options); });
}

}  // namespace sotto
