#include <fcntl.h>
#include <hdf5.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "storage/file_lock.hpp"
#include "storage/store_support.hpp"
#include "support/catch.hpp"

namespace {
std::atomic<int> flock_errno = 0;
/// How many calls of pread succeed before one fails with ESTALE; negative for no failure.
std::atomic<int> reads_until_stale = -1;
}  // namespace

/// Replaces the C library's pread, in HDF5 too, to simulate an NFS client whose file was replaced.
ssize_t read_or_fail(int descriptor, void* buffer, size_t size, off_t offset) asm("pread");
ssize_t read_or_fail(int descriptor, void* buffer, size_t size, off_t offset) {
  const bool is_stale = reads_until_stale == 0;
  if (reads_until_stale >= 0) --reads_until_stale;
  if (!is_stale) return syscall(SYS_pread64, descriptor, buffer, size, offset);
  errno = ESTALE;
  return -1;
}
ssize_t read64_or_fail(int descriptor, void* buffer, size_t size, off_t offset) asm("pread64");
ssize_t read64_or_fail(int descriptor, void* buffer, size_t size, off_t offset) {
  return read_or_fail(descriptor, buffer, size, offset);
}

/// Replaces the C library's flock, in HDF5 too, to simulate a file system without locks.
int failing_flock(int descriptor, int operation) noexcept asm("flock");
int failing_flock(int descriptor, int operation) noexcept {
  if (flock_errno == 0) return static_cast<int>(syscall(SYS_flock, descriptor, operation));
  errno = flock_errno;
  return -1;
}

namespace sotto::store_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct FailingLocks {
  explicit FailingLocks(int error_number) { flock_errno = error_number; }
  ~FailingLocks() { flock_errno = 0; }
};

/// The message of the exception that `action` throws while file sizes are limited to `max_bytes`.
template <class Action>
std::string get_error_with_size_limit(rlim_t max_bytes, Action action) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit limit{max_bytes, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  std::string message = "no error";
  try {
    action();
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  return message;
}

/// A process that repeatedly appends to set "a", saves, and reports its repetition count on a pipe.
class WriterProcess {
 public:
  explicit WriterProcess(const fs::path& path) {
    REQUIRE(pipe(pipe_.data()) == 0);
    pid_ = fork();
    REQUIRE(pid_ >= 0);
    if (pid_ == 0) run(path);
    close(pipe_[1]);
  }
  ~WriterProcess() { kill_and_wait(); }

  bool wait_for_save() {
    return read(pipe_[0], &saved_count_, sizeof saved_count_) == sizeof saved_count_;
  }

  /// Kills the process and returns the last repetition count that it reported.
  std::int64_t kill_and_wait() {
    if (pid_ == 0) return saved_count_;
    kill(pid_, SIGKILL);
    waitpid(std::exchange(pid_, 0), nullptr, 0);
    while (wait_for_save()) continue;
    close(pipe_[0]);
    return saved_count_;
  }

 private:
  [[noreturn]] void run(const fs::path& path) try {
    close(pipe_[0]);
    ResultStore store = ResultStore::claim(path, false);
    std::int64_t repetition_count = count_valid_repetitions(store);
    for (int step = 0;; ++step) {
      append_range(store, {repetition_count, repetition_count + 500});
      repetition_count += 500;
      step % 3 == 2 ? store.commit_file() : store.checkpoint();
      if (write(pipe_[1], &repetition_count, sizeof repetition_count) < 0) _exit(1);
    }
  } catch (...) {
    _exit(1);
  }

  std::array<int, 2> pipe_{};
  pid_t pid_ = 0;
  std::int64_t saved_count_ = 0;
};

/// Leaves 10 repetitions in the file and 10 more in its journal.
void create_file_and_journal(const fs::path& path) {
  ResultStore store = create_store(path, 10);
  append_range(store, {10, 20});
  store.checkpoint();
}

/// Expects that neither a reader nor a run accepts or changes the file.
void check_rejected(const TemporaryPaths& paths, const std::string& expected_message) {
  const std::string before = read_bytes(paths.file);
  CHECK_THAT(get_input_error([&] { ResultStore::open(paths.file); }), mentions(expected_message));
  CHECK_THAT(get_input_error([&] { ResultStore::claim(paths.file, false); }),
             mentions(expected_message));
  CHECK((read_bytes(paths.file) == before));
  CHECK(paths.list_file_names().size() == 1);
}

}  // namespace

TEST_CASE("a journal truncated or corrupted at any byte keeps the entries before it") {
  const TemporaryPaths paths;
  create_file_and_journal(paths.file);
  const std::size_t first_end = fs::file_size(paths.journal);
  {
    ResultStore store = ResultStore::claim(paths.file, false);
    append_range(store, {20, 25});
    store.checkpoint();
  }
  const std::string original = read_bytes(paths.journal);
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 25);
  for (std::size_t offset = 0; offset < original.size(); ++offset) {
    CAPTURE(offset);
    const std::int64_t expected = offset < first_end ? 10 : 20;
    write_bytes(paths.journal, original.substr(0, offset));
    REQUIRE(count_valid_repetitions(ResultStore::open(paths.file)) == expected);
    std::string corrupted = original;
    corrupted[offset] ^= 0x10;
    write_bytes(paths.journal, corrupted);
    REQUIRE(count_valid_repetitions(ResultStore::claim(paths.file, false)) == expected);
  }
  ResultStore store = ResultStore::claim(paths.file, false);
  append_range(store, {20, 22});
  store.checkpoint();
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 22);
}

TEST_CASE("SIGKILL at any moment loses nothing saved and blocks no later run") {
  const TemporaryPaths paths;
  const FailingLocks locks(GENERATE(0, ENOLCK));
  create_store(paths.file, 0);
  std::mt19937 random(5);
  for (int round = 0; round < 20; ++round) {
    WriterProcess writer(paths.file);
    REQUIRE(writer.wait_for_save());
    std::this_thread::sleep_for(1us * (random() % 15'000));
    const std::int64_t saved_count = writer.kill_and_wait();
    REQUIRE_FALSE(ResultStore::is_locked(paths.file));
    REQUIRE(count_valid_repetitions(ResultStore::open(paths.file)) >= saved_count);
  }
  ResultStore::claim(paths.file, false).commit_file();
  CHECK(paths.list_file_names() == std::set<std::string>{"out.h5"});
}

TEST_CASE("a concurrent reader never sees the repetition count decrease") {
  const TemporaryPaths paths;
  create_store(paths.file, 10);
  const ResultStore early_reader = ResultStore::open(paths.file);
  const WriterProcess writer(paths.file);
  for (std::int64_t previous_count = 10; previous_count < 15'000;) {
    const std::int64_t current_count = count_valid_repetitions(ResultStore::open(paths.file));
    if (current_count < previous_count)
      FAIL("saw " << current_count << " after " << previous_count);
    previous_count = current_count;
  }
  CHECK(count_valid_repetitions(early_reader) == 10);
}

TEST_CASE("a reader retries when any read fails with ESTALE") {
  const TemporaryPaths paths;
  create_file_and_journal(paths.file);
  int failure_count = 0;
  for (;; ++failure_count) {
    reads_until_stale = failure_count;
    const ResultStore store = ResultStore::open(paths.file);
    const bool has_failed = reads_until_stale.exchange(-1) < 0;
    REQUIRE(count_valid_repetitions(store) == 20);
    if (!has_failed) break;
  }
  // Sotto itself makes five of the reads, and HDF5 the others.
  CHECK(failure_count > 8);
}

TEST_CASE("a full disk is an error that names the file, and saving works again afterwards") {
  const TemporaryPaths paths;
  create_file_and_journal(paths.file);
  const std::string before = read_bytes(paths.file);
  ResultStore store = ResultStore::claim(paths.file, false);
  append_range(store, {20, 1000});
  for (rlim_t max_bytes = 0; max_bytes < before.size() + 7000; max_bytes += 997) {
    CAPTURE(max_bytes);
    const std::string message = get_error_with_size_limit(max_bytes, [&] { store.commit_file(); });
    REQUIRE_THAT(message, mentions("out.h5") && mentions("File too large"));
    if (max_bytes > 7000) continue;
    REQUIRE_THAT(get_error_with_size_limit(max_bytes, [&] { store.checkpoint(); }),
                 mentions("out.h5.journal: File too large"));
  }
  CHECK((read_bytes(paths.file) == before));
  CHECK(paths.list_file_names().size() == 3);
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 20);
  append_range(store, {1000, 1010});
  store.checkpoint();
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 1010);
  store.commit_file();
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 1010);
}

TEST_CASE("a journal is used only with the file that it continues") {
  const TemporaryPaths paths;
  create_file_and_journal(paths.file);
  const std::string journal = read_bytes(paths.journal);
  const fs::path orphan = paths.directory / "out.h5.journal.orphan";
  SECTION("the file was deleted, or replaced by another") {
    const std::int64_t other_count = GENERATE(0, 5);
    fs::remove(paths.file);
    create_store(paths.directory / "other.h5", other_count);
    if (other_count > 0) fs::copy(paths.directory / "other.h5", paths.file);
    const ResultStore store = ResultStore::claim(paths.file, false);
    CHECK(count_valid_repetitions(store) == other_count);
    CHECK_THAT(store.notes().at(0), mentions(orphan.string()));
    CHECK((read_bytes(orphan) == journal));
  }
  SECTION("a run was killed while it overwrote the file") {
    const bool renamed = GENERATE(false, true);
    {
      ResultStore store = ResultStore::claim(paths.file, true);
      store.set_manifest(make_small_manifest());
      append_range(store, {0, 3});
      if (renamed) store.checkpoint();
    }
    CHECK(fs::exists(paths.journal) != renamed);
    write_bytes(paths.journal, journal);
    write_bytes(paths.directory / "out.h5.tmp", read_bytes(paths.file).substr(0, 1000));
    write_bytes(paths.lock, "node7 1 1 another-boot 1 0 0\n");
    fs::last_write_time(paths.lock, fs::last_write_time(paths.lock) - 1h);
    const ResultStore store = ResultStore::claim(paths.file, false);
    CHECK(count_valid_repetitions(store) == (renamed ? 3 : 20));
    CHECK(store.notes().empty());
    CHECK(paths.list_file_names().size() == (renamed ? 2 : 3));
  }
  SECTION("the file or the journal was deleted during the run") {
    ResultStore store = ResultStore::claim(paths.file, false);
    fs::remove(GENERATE(true, false) ? paths.file : paths.journal);
    append_range(store, {20, 30});
    store.checkpoint();
    CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 30);
  }
}

TEST_CASE("truncated, foreign, newer and corrupted files are diagnosed and not modified") {
  const TemporaryPaths paths;
  create_store(paths.file, 1000);
  std::string original = read_bytes(paths.file);
  SECTION("truncated") {
    for (const std::size_t size : {0UL, 5UL, 40UL, 48UL, 100UL, 9000UL, original.size() - 1}) {
      write_bytes(paths.file, original.substr(0, size));
      check_rejected(paths, "truncated");
    }
  }
  SECTION("foreign") {
    write_bytes(paths.file, "machines = 10\n");
    check_rejected(paths, "out.h5 is not a Sotto result file");
    H5Fclose(H5Fcreate(paths.file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    check_rejected(paths, "HDF5 from another program");
  }
  SECTION("newer format version") {
    const hid_t file = H5Fopen(paths.file.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    const hid_t attribute = H5Aopen(file, "format_version", H5P_DEFAULT);
    const int version = 99;
    H5Awrite(attribute, H5T_NATIVE_INT, &version);
    H5Aclose(attribute);
    H5Fclose(file);
    check_rejected(paths, "format version 99");
  }
  SECTION("corrupted state") {
    original.at(original.find("cell 3 key")) ^= 1;
    write_bytes(paths.file, original);
    check_rejected(paths, "damaged");
  }
  SECTION("corrupted samples") {
    const double value = make_values({777, 778})[0];
    original.at(original.find(reinterpret_cast<const char*>(&value), 0, sizeof value)) ^= 1;
    write_bytes(paths.file, original);
    const ResultStore store = ResultStore::open(paths.file);
    CHECK_THAT(get_input_error([&] { count_valid_repetitions(store); }),
               mentions("out.h5 is damaged"));
  }
}

TEST_CASE("one run at a time writes a file, with or without locks") {
  const TemporaryPaths paths;
  const FailingLocks locks(GENERATE(0, ENOLCK, ENOSYS));
  std::optional store = create_store(paths.file, 10);
  CHECK(ResultStore::is_locked(paths.file));
  CHECK_THAT(get_input_error([&] { storage::FileLock second(paths.file, {.grace_period = 0ms}); }),
             mentions("another run (process " + std::to_string(getpid())));
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 10);
  store.reset();
  CHECK_FALSE(ResultStore::is_locked(paths.file));
}

TEST_CASE("a run on another host holds its lock while its heartbeat continues") {
  const TemporaryPaths paths;
  const FailingLocks locks(ENOLCK);
  const std::string remote_lock_contents = "node7 1 1 another-boot 1 0 0\n";
  SECTION("alive") {
    const storage::FileLock first(paths.file, {.heartbeat_interval = 5ms});
    std::ofstream(paths.lock) << remote_lock_contents;
    std::this_thread::sleep_for(20ms);
    CHECK(ResultStore::is_locked(paths.file));
    CHECK_THAT(get_input_error([&] { ResultStore::claim(paths.file, false); }), mentions("node7"));
  }
  SECTION("heartbeat stopped recently") {
    write_bytes(paths.lock, remote_lock_contents);
    const auto start = std::chrono::steady_clock::now();
    storage::FileLock(paths.file, {.stale_timeout = 100ms}).verify();
    CHECK(std::chrono::steady_clock::now() - start >= 100ms);
  }
  SECTION("heartbeat stopped an hour ago") {
    write_bytes(paths.lock, remote_lock_contents);
    fs::last_write_time(paths.lock, fs::last_write_time(paths.lock) - 1h);
    CHECK_FALSE(ResultStore::is_locked(paths.file));
    const auto start = std::chrono::steady_clock::now();
    ResultStore::claim(paths.file, false);
    CHECK(std::chrono::steady_clock::now() - start < 10s);
  }
}

TEST_CASE("a lock that an NFS server keeps for a crashed host blocks no run") {
  const TemporaryPaths paths;
  write_bytes(paths.lock, "node7 1 1 another-boot 1 1 0\n");
  const auto crashed_client = storage::File::open(paths.lock, O_RDWR);
  REQUIRE(flock(crashed_client->descriptor(), LOCK_EX) == 0);
  CHECK(ResultStore::is_locked(paths.file));
  CHECK_FALSE(storage::FileLock::is_held(paths.file, {.stale_timeout = 0ms}));
  CHECK_NOTHROW(
      storage::FileLock(paths.file, {.grace_period = 0ms, .stale_timeout = 50ms}).verify());
}

TEST_CASE("a run that lost its lock writes nothing, and does not remove the new lock") {
  const TemporaryPaths paths;
  std::optional old_owner = create_store(paths.file, 10);
  fs::remove(paths.lock);
  const ResultStore new_owner = ResultStore::claim(paths.file, false);
  append_range(*old_owner, {10, 20});
  CHECK_THROWS_WITH(old_owner->checkpoint(), mentions("lost its lock"));
  CHECK_THROWS_WITH(old_owner->commit_file(), mentions("lost its lock"));
  old_owner.reset();
  CHECK(ResultStore::is_locked(paths.file));
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 10);
}

}  // namespace sotto::store_test
