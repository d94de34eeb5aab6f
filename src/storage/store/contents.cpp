// Accessors for a store's manifest, progress, answers and samples.

#include <format>
#include <utility>

#include "sotto/core/error.hpp"
#include "storage/store/state.hpp"
#include "storage/tabulate.hpp"

namespace sotto {
namespace {

/// Buffered samples are flushed to the journal above this size, which fits 10^7 repetitions.
constexpr std::int64_t kMaxBufferBytes = std::int64_t{80} << 20;

bool is_final(const Answer& answer) {
  for (const auto& [name, value] : answer.fields) {
    if (name == "status") return format_value(value) == "ok";
  }
  return true;
}

}  // namespace

std::vector<const Answer*> ResultStore::State::get_cell_answers(
    const StudyManifest& study_manifest) const {
  std::vector<const Answer*> result;
  result.reserve(study_manifest.cells.size());
  for (const CellEntry& cell : study_manifest.cells) {
    const auto answer = cell.skip_reason.empty() ? answers.find(cell.answer_key) : answers.end();
    result.push_back(answer == answers.end() ? nullptr : answer->second.get());
  }
  return result;
}

storage::SampleIndex& ResultStore::State::get_samples(const std::string& key) {
  return memory_samples.set_count() > 0 && memory_samples.find(key) ? memory_samples : samples;
}

void ResultStore::State::declare(const SetRecord& set, const std::filesystem::path& source_path) {
  const SetRecord* existing = samples.find(set.key);
  if (existing && !existing->agrees_with(set)) {
    throw InputError(std::format("{} was computed by another version of the protocol ({})",
                                 source_path.string(), set.key));
  }
  if (existing && !existing->becomes_mixed_by(set)) return;
  samples.declare(set);
  unsaved.sets.push_back(set);
}

const StudyManifest* ResultStore::get_manifest() const {
  return state_->manifest.get();
}

const std::set<std::string>& ResultStore::get_exposed_tables() const {
  return state_->exposed_tables;
}

void ResultStore::set_manifest(StudyManifest manifest) {
  remove_private_rows(manifest);
  if (state_->manifest && storage::encode(*state_->manifest) == storage::encode(manifest)) return;
  state_->unsaved.manifest = state_->manifest =
      std::make_shared<const StudyManifest>(std::move(manifest));
}

const Progress& ResultStore::progress() const {
  return *state_->progress;
}

void ResultStore::set_progress(Progress progress) {
  if (progress == *state_->progress) return;
  // Assign in place, so that a reference from progress() stays valid.
  *state_->progress = std::move(progress);
  state_->unsaved.progress = state_->progress;
}

const Answer* ResultStore::answer(const std::string& answer_key) const {
  const auto it = state_->answers.find(answer_key);
  return it == state_->answers.end() ? nullptr : it->second.get();
}

void ResultStore::set_answer(const std::string& answer_key, Answer answer) {
  auto& stored = state_->answers[answer_key];
  if (stored && storage::encode(*stored) == storage::encode(answer)) return;
  answer.fields.shrink_to_fit();
  stored = std::make_shared<const Answer>(std::move(answer));
  state_->unsaved_answers.insert(answer_key);
}

std::vector<SetRecord> ResultStore::sets() const {
  return state_->samples.get_records();
}

const SetRecord* ResultStore::find(const std::string& key) const {
  return state_->samples.find(key);
}

void ResultStore::declare(const SetRecord& set) {
  state_->declare(set, state_->path);
}

void ResultStore::keep_in_memory(const std::string& key) {
  bool has_samples = false;
  state_->samples.for_each_range(key, [&](RepetitionRange /*range*/) { has_samples = true; });
  if (!has_samples) state_->memory_samples.declare(*find(key));
}

std::vector<RepetitionRange> ResultStore::missing(const std::string& key,
                                                  RepetitionRange requested) const {
  return state_->get_samples(key).find_missing(key, requested);
}

void ResultStore::append(const std::string& key, RepetitionRange range,
                         std::vector<double> values) {
  state_->get_samples(key).append(key, range, std::move(values));
  if (state_->lock && state_->samples.buffered_bytes() > kMaxBufferBytes)
    state_->flush_to_journal();
}

std::vector<double> ResultStore::read(const std::string& key, RepetitionRange range) const {
  return state_->get_samples(key).read(key, range);
}

SortedSample ResultStore::sorted(const std::string& key, RepetitionRange range) const {
  return state_->sorted_cache.get(key, range, [&] {
    std::optional<SortedSample> counted = state_->get_samples(key).sort_by_counting(key, range);
    return counted ? *std::move(counted) : SampleStore::sorted(key, range);
  });
}

void ResultStore::merge_from(const ResultStore& other) {
  const std::vector<SetRecord> incoming = other.sets();
  for (const SetRecord& set : incoming) state_->declare(set, other.state_->path);
  for (const SetRecord& set : incoming) {
    other.state_->samples.for_each_range(set.key, [&](RepetitionRange range) {
      if (!missing(set.key, range).empty()) append(set.key, range, other.read(set.key, range));
    });
  }
  for (const auto& [key, answer] : other.state_->answers) {
    auto& stored = state_->answers[key];
    if (stored && is_final(*stored)) continue;
    stored = answer;
    state_->unsaved_answers.insert(key);
  }
}

Table ResultStore::table(const StudyManifest& manifest) const {
  return storage::tabulate(manifest, state_->get_cell_answers(manifest), progress());
}

}  // namespace sotto
