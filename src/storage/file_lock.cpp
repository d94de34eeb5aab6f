#include "storage/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <format>
#include <fstream>
#include <mutex>
#include <optional>
#include <sstream>

#include "sotto/core/error.hpp"

namespace sotto::storage {
namespace {

using WallClock = std::chrono::system_clock;
constexpr std::int64_t kMaxLockFileBytes = 4096;

/// The process that holds a lock. A field that /proc does not provide is "-".
struct LockOwner {
  std::string host;
  pid_t pid = 0;
  /// Distinguishes the process from a later one that reuses its pid.
  std::string start_time;
  /// Identifies the running kernel. Within one kernel, a successful flock is reliable.
  std::string boot_id;
  std::string pid_namespace;
  bool has_flock = false;
};

/// The start time of process `pid`, or "-" if it has exited. See /proc/PID/stat in proc(5).
std::string read_process_start_time(pid_t pid) {
  std::string line;
  std::getline(std::ifstream(std::format("/proc/{}/stat", pid)), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string field;
  if (!(fields >> field) || field == "Z") return "-";
  for (int field_index = 4; field_index <= 22; ++field_index) fields >> field;
  return field;
}

LockOwner describe_this_process() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  LockOwner self{host.data(), ::getpid(), read_process_start_time(::getpid()), "-", "-"};
  std::ifstream("/proc/sys/kernel/random/boot_id") >> self.boot_id;
  struct stat namespace_status{};
  if (::stat("/proc/self/ns/pid", &namespace_status) == 0)
    self.pid_namespace = std::to_string(namespace_status.st_ino);
  return self;
}

std::optional<LockOwner> parse_owner(const std::string& contents) {
  LockOwner owner;
  std::istringstream stream(contents);
  stream >> owner.host >> owner.pid >> owner.start_time >> owner.boot_id >> owner.pid_namespace >>
      owner.has_flock;
  return stream ? std::optional(owner) : std::nullopt;
}

WallClock::time_point get_last_heartbeat(const File& file) {
  const timespec time = file.status().st_mtim;
  return WallClock::from_time_t(time.tv_sec) + std::chrono::microseconds(time.tv_nsec / 1000);
}

enum class OwnerStatus { alive, dead, unknown };

/// Keeps the flock on `file` if it acquires it, so that only one of two runs removes a stale lock
/// file. Returns `unknown` if only the heartbeat can decide.
OwnerStatus check_owner(const File& file, const std::optional<LockOwner>& owner,
                        int flock_operation) {
  const bool is_acquired = ::flock(file.descriptor(), flock_operation | LOCK_NB) == 0;
  const bool is_contended = !is_acquired && errno == EWOULDBLOCK;
  const LockOwner self = describe_this_process();
  // flock is unreliable across hosts: NFS and Lustre can be mounted with local locks, and an NFSv3
  // server keeps the locks of a client that has crashed.
  if (!owner || self.boot_id == "-" || owner->boot_id != self.boot_id) return OwnerStatus::unknown;
  if (is_contended) return OwnerStatus::alive;
  if (is_acquired && owner->has_flock) return OwnerStatus::dead;
  // Processes in another pid namespace are invisible, and those of another user may be.
  if (owner->pid_namespace != self.pid_namespace ||
      (::kill(owner->pid, 0) != 0 && errno == EPERM)) {
    return OwnerStatus::unknown;
  }
  return read_process_start_time(owner->pid) == owner->start_time ? OwnerStatus::alive
                                                                  : OwnerStatus::dead;
}

/// Returns when the lock file at `path` is gone, and removes it if its owner is dead. Throws
/// InputError if the owner is alive.
void wait_for_release(const Path& path, const Path& result_path, const LockTiming& timing) try {
  const auto start_time = std::chrono::steady_clock::now();
  std::optional<WallClock::time_point> first_heartbeat;
  // NFS grants an exclusive lock only on a file open for writing, and shows changes on opening.
  const int access = ::access(path.c_str(), W_OK) == 0 ? O_RDWR : O_RDONLY;
  while (auto file = File::open(path, access | O_NOFOLLOW)) {
    const auto elapsed = std::chrono::steady_clock::now() - start_time;
    const std::optional<LockOwner> owner = parse_owner(file->head(kMaxLockFileBytes));
    const OwnerStatus status = check_owner(*file, owner, LOCK_EX);
    const auto last_heartbeat = get_last_heartbeat(*file);
    if (!first_heartbeat) first_heartbeat = last_heartbeat;
    const bool has_new_heartbeat =
        status == OwnerStatus::unknown && owner && last_heartbeat != *first_heartbeat;
    if (has_new_heartbeat || (status == OwnerStatus::alive && elapsed >= timing.grace_period)) {
      throw InputError(
          std::format("{} is being written by another run{}; wait for it, or choose another output",
                      result_path.string(),
                      owner ? std::format(" (process {} on {})", owner->pid, owner->host) : ""));
    }
    // A lock file has no owner if a run was killed while creating it.
    const bool is_stale =
        elapsed >= (owner ? timing.stale_timeout : timing.grace_period) ||
        WallClock::now() - last_heartbeat > timing.stale_timeout + timing.clock_skew;
    if (status == OwnerStatus::dead || (status == OwnerStatus::unknown && is_stale)) {
      if (file->is_linked_at_path() && ::unlink(path.c_str()) != 0 && errno != ENOENT) {
        throw_errno("remove", path);
      }
      return;
    }
    file.reset();
    std::this_thread::sleep_for(timing.heartbeat_interval / 20);
  }
} catch (const std::system_error& error) {
  if (!is_stale_handle(error)) throw;
}

std::jthread start_heartbeat(int descriptor, std::chrono::milliseconds period) {
  // The thread inherits a full mask, so that signals go to the program's own threads.
  sigset_t all_signals;
  sigset_t previous_mask;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
  std::jthread thread([descriptor, period](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any condition;
    while (!condition.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
      ::futimens(descriptor, nullptr);
    }
  });
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  return thread;
}

}  // namespace

FileLock::FileLock(const Path& result_path, const LockTiming& timing) : result_path_(result_path) {
  const Path path = append_suffix(result_path, ".lock");
  const LockOwner self = describe_this_process();
  while (!(file_ = File::open(path, O_RDWR | O_CREAT | O_EXCL)))
    wait_for_release(path, result_path, timing);
  try {
    const bool has_flock = ::flock(file_->descriptor(), LOCK_EX) == 0;
    contents_ = std::format("{} {} {} {} {} {:d} {:016x}\n", self.host, self.pid, self.start_time,
                            self.boot_id, self.pid_namespace, has_flock, generate_unique_id());
    file_->write(0, contents_);
    // NFS flushes writes when a descriptor is closed. Unlike fsync, this is free on local disks.
    ::close(::dup(file_->descriptor()));
    heartbeat_thread_ = start_heartbeat(file_->descriptor(), timing.heartbeat_interval);
  } catch (...) {
    file_->remove();
    throw;
  }
}

FileLock::~FileLock() {
  file_->remove();
}

bool FileLock::matches_contents(const std::string& contents) {
  return parse_owner(contents) && contents.find('\n') + 1 == contents.size();
}

bool FileLock::is_held(const Path& result_path, const LockTiming& timing) {
  const auto file = File::open(append_suffix(result_path, ".lock"), O_RDONLY);
  if (!file) return false;
  const std::optional<LockOwner> owner = parse_owner(file->head(kMaxLockFileBytes));
  const OwnerStatus status = check_owner(*file, owner, LOCK_SH);
  if (status != OwnerStatus::unknown) return status == OwnerStatus::alive;
  return owner && WallClock::now() - get_last_heartbeat(*file) < timing.stale_timeout;
}

void FileLock::verify() const {
  const auto current = File::open(file_->path(), O_RDONLY);
  if (current && current->head(kMaxLockFileBytes) == contents_) return;
  throw std::runtime_error(std::format(
      "cannot write {}: this run lost its lock, because {} was removed or another run took "
      "it over",
      result_path_.string(), file_->path().string()));
}

}  // namespace sotto::storage
