#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace sotto::storage {

using Path = std::filesystem::path;

inline constexpr std::size_t kDiskBlock = 4096;

/// An open file. It stays readable after its name is removed or given to another file, which is
/// what lets readers work concurrently with a run; but see is_stale_handle(). Failures throw
/// std::system_error with the file's name.
class File {
 public:
  /// Opens `path` as open(2) does. Returns null if it does not exist or, with O_EXCL, if it already
  /// exists.
  static std::shared_ptr<File> open(const Path& path, int flags, mode_t mode = 0666);
  /// Creates an empty file that replaces any at `path`, with the owner and permissions of
  /// `reference` if that exists.
  static std::shared_ptr<File> replace(const Path& path, const Path& reference);

  File(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] struct stat status() const;
  /// Returns whether path() still refers to this file.
  [[nodiscard]] bool is_linked_at_path() const;

  /// Fills `bytes` from `offset`. Returns false if the file ends first.
  [[nodiscard]] bool read(std::int64_t offset, std::span<char> bytes) const;
  /// Returns the first `max_bytes` bytes, or all if there are fewer.
  [[nodiscard]] std::string head(std::int64_t max_bytes) const;
  void write(std::int64_t offset, std::string_view bytes) const;
  /// As write(), but bypasses the page cache, which for a large file costs more CPU time than
  /// simulating cheap samples. `offset` and the size and address of `bytes` must be multiples of
  /// kDiskBlock.
  void write_direct(std::int64_t offset, std::string_view bytes) const;
  void truncate(std::int64_t size) const;
  void sync() const;
  void rename(const Path& path);
  /// Unlinks path(), unless it now refers to another file.
  void remove() const noexcept;

 private:
  int descriptor_;
  Path path_;
};

/// `path` with `suffix` added to its last component.
Path append_suffix(const Path& path, std::string_view suffix);

/// Makes durable the creation or renaming of `path`.
void sync_parent_directory(const Path& path);

/// A random number other than 0.
std::uint64_t generate_unique_id();

/// Whether `error` is ESTALE: another NFS client has removed or replaced the open file.
bool is_stale_handle(const std::system_error& error);

/// Throws std::system_error for errno: "cannot ACTION PATH: cause".
[[noreturn]] void throw_errno(std::string_view action, const Path& path);

}  // namespace sotto::storage
