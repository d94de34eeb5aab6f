// Saves a store: appends the changes to its journal, or writes everything to a new file.

#include <stdexcept>
#include <utility>

#include "storage/output_file.hpp"
#include "storage/result_file.hpp"
#include "storage/store/state.hpp"

namespace sotto {
namespace {

using storage::File;
using storage::Journal;
using storage::StoreEntry;

}  // namespace

bool ResultStore::State::has_unsaved() const {
  return unsaved.manifest || unsaved.progress || !unsaved.sets.empty() ||
         !unsaved_answers.empty() || samples.buffered_bytes() > 0;
}

bool ResultStore::State::is_detached() const {
  return is_overwriting || (file && !file->is_linked_at_path()) ||
         (journal && !journal->file().is_linked_at_path());
}

bool ResultStore::State::keeps_samples() const {
  return !manifest || manifest->keep_samples || manifest->shard_count > 1 || !progress->complete;
}

void ResultStore::State::verify_lock() const {
  if (!lock) throw std::logic_error(path.string() + " was opened only for reading");
  lock->verify();
}

void ResultStore::State::flush_to_journal() {
  verify_lock();
  if (!journal) {
    // When overwriting, the journal's path may still belong to the old file, so use an unlinked
    // one.
    auto journal_file =
        File::replace(is_overwriting ? get_temporary_path() : Journal::get_path(path), path);
    if (is_overwriting) journal_file->remove();
    journal = Journal::create(std::move(journal_file), generation);
  }
  StoreEntry entry = unsaved;
  for (const std::string& key : unsaved_answers) entry.answers.emplace_back(key, answers.at(key));
  const storage::PersistedEntry stored = journal->append(std::move(entry), samples);
  samples.clear_buffered_chunks();
  mark_saved(stored);
}

void ResultStore::State::mark_saved(const storage::PersistedEntry& stored) {
  samples.add_segment(stored.entry.samples, stored.segment);
  unsaved = {};
  unsaved_answers.clear();
}

void ResultStore::checkpoint() {
  State& state = *state_;
  if (state.is_detached()) return commit_file();
  if (state.has_unsaved()) state.flush_to_journal();
  if (state.journal) state.journal->sync();
}

void ResultStore::commit_file() {
  State& state = *state_;
  state.verify_lock();
  if (!state.manifest)
    throw std::logic_error("cannot commit " + state.path.string() + " without a manifest");
  if (state.file && !state.journal && !state.has_unsaved() && !state.is_detached() &&
      state.exposed_tables.empty()) {
    return;
  }
  // Another file may have been created at `path` since the lock was acquired.
  if (!state.file || !state.file->is_linked_at_path()) check_output(state.path, OutputKind::result);
  if (!state.exposed_tables.empty()) set_manifest(*state.manifest);

  const std::optional<Journal> old_journal = Journal::open(state.path, false);
  storage::Snapshot snapshot{
      File::replace(state.get_temporary_path(), state.path),
      {storage::generate_unique_id(),
       old_journal ? old_journal->get_base_generation().value_or(0) : state.generation},
      {{state.manifest, state.progress, sets(), {state.answers.begin(), state.answers.end()}, {}},
       {}}};
  try {
    storage::write_result_file(snapshot, state.keeps_samples() ? &state.samples : nullptr,
                               state.get_cell_answers(*state.manifest));
    snapshot.file->sync();
    state.verify_lock();
    snapshot.file->rename(state.path);
  } catch (...) {
    snapshot.file->remove();
    throw;
  }
  state.file = snapshot.file;
  state.generation = snapshot.generation_ids.generation;
  state.is_overwriting = false;
  state.exposed_tables.clear();
  state.journal.reset();
  state.samples.clear_all_chunks();
  state.mark_saved(snapshot.stored);
  // Remove the journal only after the rename is durable.
  storage::sync_parent_directory(state.path);
  if (old_journal) old_journal->file().remove();
}

double ResultStore::estimate_commit_bytes() const {
  // Typical sizes. The ROC curve and the keys account for most of kCellBytes.
  constexpr double kFixedBytes = 3e4;
  constexpr double kCellBytes = 2500;
  constexpr double kSetBytes = 400;
  const State& state = *state_;
  double bytes = kFixedBytes + kSetBytes * static_cast<double>(state.samples.set_count());
  if (state.keeps_samples()) {
    bytes += static_cast<double>(state.samples.value_count() * storage::kValueBytes);
  }
  if (!state.manifest) return bytes;
  for (const InputFile& input : state.manifest->source.inputs) {
    bytes += 2 * static_cast<double>(input.contents->size());
  }
  return bytes + kCellBytes * static_cast<double>(state.manifest->cells.size());
}

}  // namespace sotto
