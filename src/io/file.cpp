#include "io/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>
#include <tuple>

namespace sotto::storage {

std::shared_ptr<File> File::open(const Path& path, int flags, mode_t mode) {
  // O_NONBLOCK keeps a named pipe from blocking the call; it does nothing to a regular file.
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode);
  if (descriptor >= 0) return std::make_shared<File>(descriptor, path);
  const bool creating = (flags & O_CREAT) != 0;
  if (errno == (creating ? EEXIST : ENOENT)) return nullptr;
  throw_errno(creating ? "create" : "open", path);
}

std::shared_ptr<File> File::replace(const Path& path, const Path& reference) {
  struct stat reference_status{};
  const bool has_reference = ::stat(reference.c_str(), &reference_status) == 0;
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno("remove", path);
  auto file = open(path, O_RDWR | O_CREAT | O_EXCL, has_reference ? 0600 : 0666);
  if (!file) throw_errno("create", path);
  if (has_reference) {
    // Best effort: only root can change the owner, and some file systems have no permissions.
    std::ignore = ::fchown(file->descriptor_, static_cast<uid_t>(-1), reference_status.st_gid);
    std::ignore = ::fchown(file->descriptor_, reference_status.st_uid, static_cast<gid_t>(-1));
    ::fchmod(file->descriptor_, (reference_status.st_mode & 0777U) | 0600U);
  }
  return file;
}

File::~File() {
  ::close(descriptor_);
}

struct stat File::status() const {
  struct stat result{};
  if (::fstat(descriptor_, &result) != 0) throw_errno("examine", path_);
  return result;
}

bool File::is_linked_at_path() const {
  struct stat path_status{};
  struct stat descriptor_status{};
  return ::stat(path_.c_str(), &path_status) == 0 &&
         ::fstat(descriptor_, &descriptor_status) == 0 &&
         path_status.st_dev == descriptor_status.st_dev &&
         path_status.st_ino == descriptor_status.st_ino;
}

bool File::read(std::int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count == 0) return false;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("read", path_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += count;
  }
  return true;
}

std::string File::head(std::int64_t max_bytes) const {
  std::string bytes(static_cast<std::size_t>(std::min<std::int64_t>(max_bytes, status().st_size)),
                    '\0');
  return read(0, bytes) ? bytes : "";
}

void File::write(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += count;
  }
}

void File::write_direct(std::int64_t offset, std::string_view bytes) const {
  const int flags = ::fcntl(descriptor_, F_GETFL);
  ::fcntl(descriptor_, F_SETFL, flags | O_DIRECT);
  const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
  ::fcntl(descriptor_, F_SETFL, flags);
  // If the file system rejects O_DIRECT, fall back to a buffered write, which also reports real
  // errors.
  if (count != std::ssize(bytes)) write(offset, bytes);
}

void File::truncate(std::int64_t size) const {
  if (::ftruncate(descriptor_, size) != 0) throw_errno("write", path_);
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) throw_errno("write", path_);
}

void File::rename(const Path& path) {
  if (::rename(path_.c_str(), path.c_str()) != 0) throw_errno("write", path);
  path_ = path;
}

void File::remove() const noexcept {
  if (is_linked_at_path()) ::unlink(path_.c_str());
}

Path append_suffix(const Path& path, std::string_view suffix) {
  return Path(path) += suffix;
}

void sync_parent_directory(const Path& path) {
  const auto directory = File::open(path.has_parent_path() ? path.parent_path() : ".", O_RDONLY);
  // EINVAL: the file system has no way to sync a directory.
  if (!directory || (::fsync(directory->descriptor()) != 0 && errno != EINVAL)) {
    throw_errno("write", path);
  }
}

std::uint64_t generate_unique_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

bool is_stale_handle(const std::system_error& error) {
  return error.code().value() == ESTALE;
}

void throw_errno(std::string_view action, const Path& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          "cannot " + std::string(action) + " " + path.string());
}

}  // namespace sotto::storage
