#pragma once

#include <map>
#include <optional>
#include <set>

#include "storage/file_lock.hpp"
#include "storage/journal.hpp"
#include "storage/store.hpp"
#include "storage/store/sorted_cache.hpp"

namespace sotto {

struct ResultStore::State {
  std::filesystem::path path;
  std::optional<storage::FileLock> lock;
  /// The committed file that the store continues, if any.
  std::shared_ptr<storage::File> file;
  std::uint64_t generation = 0;
  std::optional<storage::Journal> journal;
  /// Whether the file at `path` is to be overwritten. It must stay intact until commit_file()
  /// replaces it.
  bool is_overwriting = false;
  std::vector<std::string> notes;

  std::shared_ptr<const StudyManifest> manifest;
  std::shared_ptr<Progress> progress = std::make_shared<Progress>();
  std::map<std::string, std::shared_ptr<const Answer>> answers;
  storage::SampleIndex samples;
  /// The sets of keep_in_memory(). `samples` has only their records.
  storage::SampleIndex memory_samples;
  storage::SortedCache sorted_cache;
  std::set<std::string> exposed_tables;

  /// The changes that are in neither the file nor the journal, apart from the buffered samples.
  storage::StoreEntry unsaved;
  std::set<std::string> unsaved_answers;

  // In opening.cpp.
  void load();
  void handle_orphan_journal(storage::File& orphan);
  void apply_entry(storage::PersistedEntry&& stored);

  // In contents.cpp.
  [[nodiscard]] storage::SampleIndex& get_samples(const std::string& key);
  [[nodiscard]] std::vector<const Answer*> get_cell_answers(
      const StudyManifest& study_manifest) const;
  void declare(const SetRecord& set, const std::filesystem::path& source_path);

  // In saving.cpp.
  [[nodiscard]] bool has_unsaved() const;
  /// Whether the file or journal that further entries would continue is missing or is to be
  /// overwritten.
  [[nodiscard]] bool is_detached() const;
  [[nodiscard]] bool keeps_samples() const;
  void verify_lock() const;
  /// Appends all unsaved changes to the journal, without fsync.
  void flush_to_journal();
  void mark_saved(const storage::PersistedEntry& stored);

  [[nodiscard]] std::filesystem::path get_temporary_path() const {
    return storage::append_suffix(path, ".tmp");
  }
};

}  // namespace sotto
