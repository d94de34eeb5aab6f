#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <thread>

#include "io/file.hpp"

namespace sotto::storage {

struct LockTiming {
  std::chrono::milliseconds heartbeat_interval{1000};
  /// How long to wait for an owner on this host to exit.
  std::chrono::milliseconds grace_period{500};
  /// An owner on another host is presumed dead after no heartbeat is observed for this long.
  std::chrono::milliseconds stale_timeout{15'000};
  /// It is presumed dead immediately if its last heartbeat is older than `stale_timeout` plus this.
  std::chrono::milliseconds clock_skew{60'000};
};

/// Exclusive write access to a result file, held as FILE.lock. docs/result-file.md describes the
/// protocol.
class FileLock {
 public:
  /// Throws InputError if a live run holds the lock.
  explicit FileLock(const Path& result_path, const LockTiming& timing = {});
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Whether `contents` are those of a lock file.
  static bool matches_contents(const std::string& contents);
  /// Whether a live run holds the lock on `result_path`. Does not block.
  static bool is_held(const Path& result_path, const LockTiming& timing = {});

  /// Throws std::runtime_error if the lock was lost. Call it before every write.
  void verify() const;

 private:
  Path result_path_;
  std::shared_ptr<File> file_;
  std::string contents_;
  std::jthread heartbeat_thread_;
};

}  // namespace sotto::storage
