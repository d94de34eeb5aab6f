#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/answer.hpp"
#include "engine/sample_store.hpp"
#include "storage/manifest.hpp"
#include "storage/table.hpp"

namespace sotto {

/// The progress of a result file's study or shard.
struct Progress {
  bool complete = false;
  /// The completed fraction of the estimated total cost.
  double fraction = 0;
  /// Summed over all runs that wrote to the file.
  double wall_seconds = 0;
  double core_seconds = 0;
  /// This and the following fields describe the latest run.
  int ranks = 0;
  std::string program_version{};
  std::string commit{};
  std::string mpi_library{};

  bool operator==(const Progress&) const = default;
};

/// A result file and its journal, which together hold all finished work. A file that is truncated,
/// from another program or of a later format version causes InputError and is not modified.
class ResultStore final : public SampleStore {
 public:
  /// Opens `path` read-only, without locking it. Safe while a run is writing.
  static ResultStore open(const std::filesystem::path& path);
  /// Locks `path`, which need not exist, for writing. Throws InputError if it is not writable or a
  /// live run holds the lock. With `overwrite`, the store starts empty, and the first commit_file()
  /// or checkpoint() replaces the existing file. The file and its side files must pass
  /// check_output() against `inputs`.
  static ResultStore claim(const std::filesystem::path& path, bool overwrite,
                           std::span<const std::filesystem::path> inputs = {});
  /// Whether a live run holds the lock on `path`.
  static bool is_locked(const std::filesystem::path& path);

  ResultStore(ResultStore&&) noexcept;
  ResultStore& operator=(ResultStore&&) noexcept;
  /// Releases the lock without saving.
  ~ResultStore() override;

  /// Warnings for the user from opening the file, such as an unused journal.
  [[nodiscard]] const std::vector<std::string>& notes() const;

  /// The manifest, or null if a new file has none yet. Valid until the next set_manifest().
  [[nodiscard]] const StudyManifest* get_manifest() const;
  /// Applies remove_private_rows() to `manifest`, as commit_file() does to a manifest read from
  /// disk.
  void set_manifest(StudyManifest manifest);
  /// The names of the private tables whose rows are on disk, until the next commit_file().
  [[nodiscard]] const std::set<std::string>& get_exposed_tables() const;
  [[nodiscard]] const Progress& progress() const;
  void set_progress(Progress progress);
  [[nodiscard]] const Answer* answer(const std::string& answer_key) const;
  void set_answer(const std::string& answer_key, Answer answer);

  [[nodiscard]] std::vector<SetRecord> sets() const;
  [[nodiscard]] const SetRecord* find(const std::string& key) const override;
  /// Throws InputError if `set.key` is already declared with another width or fingerprint.
  void declare(const SetRecord& set) override;
  /// Never writes the repetitions of the declared set `key` to disk, unless some are already
  /// stored.
  void keep_in_memory(const std::string& key);
  [[nodiscard]] std::vector<RepetitionRange> missing(const std::string& key,
                                                     RepetitionRange requested) const override;
  void append(const std::string& key, RepetitionRange range, std::vector<double> values) override;
  [[nodiscard]] std::vector<double> read(const std::string& key,
                                         RepetitionRange range) const override;
  [[nodiscard]] SortedSample sorted(const std::string& key, RepetitionRange range) const override;

  /// Copies the sets, samples and answers of `other`, in batches of bounded size. An existing
  /// answer is kept if its status is "ok".
  void merge_from(const ResultStore& other);

  /// The grid of `manifest` filled with the stored answers; cells without one are "pending".
  [[nodiscard]] Table table(const StudyManifest& manifest) const;

  /// Makes all changes durable, at a cost proportional to the unsaved changes.
  void checkpoint();
  /// Atomically rewrites the HDF5 file and removes the journal. Requires a manifest. If this or
  /// checkpoint() fails, it throws std::runtime_error and can be retried.
  void commit_file();
  /// Estimates the bytes that commit_file() would write, so that callers can skip an expensive
  /// commit.
  [[nodiscard]] double estimate_commit_bytes() const;

 private:
  struct State;
  explicit ResultStore(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace sotto
