// Opens or locks a result file, and loads it and its journal.

#include <unistd.h>

#include <csignal>
#include <format>
#include <system_error>
#include <utility>

#include "sotto/core/error.hpp"
#include "storage/output_file.hpp"
#include "storage/result_file.hpp"
#include "storage/store/state.hpp"

namespace sotto {
namespace {

namespace fs = std::filesystem;
using storage::File;
using storage::Journal;
using storage::StoreEntry;

/// Follows symbolic links to a target that need not exist, so that a commit never replaces a link.
fs::path resolve_symlinks(fs::path path) {
  std::error_code error;
  if (fs::is_directory(path, error)) {
    throw InputError(path.string() + " is a directory, not a Sotto result file");
  }
  if (error == std::errc::too_many_symbolic_link_levels) throw std::system_error(error, path);
  while (fs::is_symlink(path, error)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

void check_writable(const fs::path& path, std::span<const fs::path> inputs) {
  if (path.empty()) throw InputError("the result file's name is empty");
  const fs::path directory = path.has_parent_path() ? path.parent_path() : ".";
  if (::access(directory.c_str(), R_OK | W_OK | X_OK) != 0) storage::throw_errno("write", path);
  check_output(path, OutputKind::result, inputs);
  check_output(Journal::get_path(path), OutputKind::journal, inputs);
  check_output(storage::append_suffix(path, ".lock"), OutputKind::lock, inputs);
  check_output(storage::append_suffix(path, ".tmp"), OutputKind::temporary, inputs);
  if (fs::exists(path) && ::access(path.c_str(), W_OK) != 0) storage::throw_errno("write", path);
}

/// The first of JOURNAL.orphan, JOURNAL.orphan.2, ... that does not exist.
fs::path find_unused_orphan_path(const fs::path& journal) {
  fs::path path = storage::append_suffix(journal, ".orphan");
  for (int suffix = 2; fs::exists(fs::symlink_status(path)); ++suffix) {
    path = storage::append_suffix(journal, std::format(".orphan.{}", suffix));
  }
  return path;
}

}  // namespace

void ResultStore::State::load() {
  // Open the journal first: if a run commits in between, the new file includes that journal's
  // entries.
  std::optional<Journal> existing_journal = Journal::open(path, lock.has_value());
  std::optional<storage::Snapshot> snapshot = storage::read_result_file(path);
  if (snapshot) {
    file = snapshot->file;
    generation = snapshot->generation_ids.generation;
    apply_entry(std::move(snapshot->stored));
  }
  if (!existing_journal) return;
  const std::optional<std::uint64_t> base_generation = existing_journal->get_base_generation();
  if (base_generation == generation) {
    existing_journal->replay(lock.has_value(),
                             [this](auto stored) { apply_entry(std::move(stored)); });
    journal = std::move(existing_journal);
  } else if (existing_journal->is_empty() ||
             (snapshot && base_generation == snapshot->generation_ids.parent)) {
    if (lock) existing_journal->file().remove();
  } else {
    handle_orphan_journal(existing_journal->file());
  }
}

void ResultStore::State::handle_orphan_journal(File& orphan) {
  std::string note = std::format("{} continues a file that is no longer at {}, and is not used",
                                 orphan.path().string(), path.string());
  if (lock) {
    orphan.rename(find_unused_orphan_path(orphan.path()));
    note += std::format("; it is kept as {}", orphan.path().string());
  }
  notes.push_back(std::move(note));
}

void ResultStore::State::apply_entry(storage::PersistedEntry&& stored) {
  StoreEntry& entry = stored.entry;
  if (entry.manifest) {
    manifest = entry.manifest;
    for (const InputFile& table : find_private_inputs(manifest->source, manifest->cells)) {
      exposed_tables.insert(table.name);
    }
  }
  if (entry.progress) *progress = *entry.progress;
  for (const SetRecord& set : entry.sets) samples.declare(set);
  for (auto& [key, answer] : entry.answers) answers[std::move(key)] = std::move(answer);
  samples.add_segment(entry.samples, stored.segment);
}

ResultStore::ResultStore(std::unique_ptr<State> state) : state_(std::move(state)) {}
ResultStore::ResultStore(ResultStore&&) noexcept = default;
ResultStore& ResultStore::operator=(ResultStore&&) noexcept = default;
ResultStore::~ResultStore() = default;

ResultStore ResultStore::open(const fs::path& path) {
  // On NFS an open file becomes stale when a run on another host replaces or removes it.
  constexpr int kMaxAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    try {
      auto state = std::make_unique<State>();
      state->path = resolve_symlinks(path);
      state->load();
      if (!state->file && !state->journal) throw InputError(path.string() + " does not exist");
      return ResultStore(std::move(state));
    } catch (const std::system_error& error) {
      if (!storage::is_stale_handle(error) || attempt == kMaxAttempts) {
        throw InputError(error.what());
      }
    }
  }
}

ResultStore ResultStore::claim(const fs::path& path, bool overwrite,
                               std::span<const fs::path> inputs) try {
  // A limit on file sizes then fails a write, like a full disk, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  auto state = std::make_unique<State>();
  state->path = resolve_symlinks(path);
  check_writable(state->path, inputs);
  state->lock.emplace(state->path);
  fs::remove(state->get_temporary_path());
  state->is_overwriting = overwrite;
  if (!overwrite) state->load();
  return ResultStore(std::move(state));
} catch (const std::system_error& error) {
  throw InputError(error.what());
}

bool ResultStore::is_locked(const fs::path& path) try {
  return storage::FileLock::is_held(resolve_symlinks(path));
} catch (const std::system_error& error) {
  if (storage::is_stale_handle(error)) return false;  // The run has just removed its lock file.
  throw InputError(error.what());
}

const std::vector<std::string>& ResultStore::notes() const {
  return state_->notes;
}

}  // namespace sotto
