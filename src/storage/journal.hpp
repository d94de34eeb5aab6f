#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "storage/sample_index.hpp"

namespace sotto::storage {

/// An append-only log of checksummed entries, with the work finished since the result file was
/// written. It is cleared by unlinking it, so a reader that has it open is unaffected.
class Journal {
 public:
  static Path get_path(const Path& result_path) { return append_suffix(result_path, ".journal"); }
  /// Whether `header`, the start of a file, is a journal header, even a truncated or corrupted one.
  static bool matches_header(std::string_view header);
  /// Returns nullopt if `result_path` has no journal.
  static std::optional<Journal> open(const Path& result_path, bool writable);
  /// Writes a journal header to the empty `file`. The journal continues the result file of
  /// generation `base_generation`.
  static Journal create(std::shared_ptr<File> file, std::uint64_t base_generation);

  /// The generation of the result file that the journal continues, or 0 if it continues none.
  /// Returns nullopt if the header is invalid.
  [[nodiscard]] std::optional<std::uint64_t> get_base_generation() const {
    return base_generation_;
  }
  /// Whether the file is too short to contain an entry.
  [[nodiscard]] bool is_empty() const;
  [[nodiscard]] File& file() const { return *file_; }

  /// Calls `apply` with each entry up to the first invalid one, where the next append() will write.
  /// Unless `check_samples` is set, the checksums of samples are verified only when they are read.
  void replay(bool check_samples, const std::function<void(PersistedEntry)>& apply);
  /// Appends `entry` and the buffered values of `samples`. It can be retried after a failure.
  [[nodiscard]] PersistedEntry append(StoreEntry entry, const SampleIndex& samples);
  void sync();

 private:
  explicit Journal(std::shared_ptr<File> file);

  std::shared_ptr<File> file_;
  std::optional<std::uint64_t> base_generation_;
  std::int64_t end_offset_;
  bool name_is_durable_ = false;
};

}  // namespace sotto::storage
