// Journals and lock files, as a crash or a disk error may leave them.

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "entry_points.hpp"
#include "storage/file_lock.hpp"
#include "storage/journal.hpp"

namespace sotto::fuzz {
namespace {

using storage::Journal;
using storage::StoreEntry;

struct TemporaryDirectory {
  TemporaryDirectory() { std::filesystem::create_directory(path); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  storage::Path path = std::filesystem::temp_directory_path() /
                       ("sotto-fuzz-" + std::to_string(storage::generate_unique_id()));
};

storage::Path get_result_path() {
  static const TemporaryDirectory directory;
  return directory.path / "result.h5";
}

StoreEntry make_full_entry() {
  StudyManifest manifest;
  manifest.source = {InputFile("study.toml", "m = 2"), {"rho=1"}, {{"a.csv", "1"}}};
  manifest.axes = {{"m", {2.0, "two"}}};
  manifest.cells.emplace_back().parameters = {{"signal_file", manifest.source.inputs[0]}};
  StoreEntry entry;
  entry.manifest = std::make_shared<const StudyManifest>(std::move(manifest));
  entry.progress = std::make_shared<const Progress>();
  entry.sets = {{"null m=2", 1, 7}};
  entry.answers.emplace_back("power m=2", std::make_shared<const Answer>());
  return entry;
}

/// Corrupts `original`. Each three bytes of `changes` are a 16-bit offset and an XOR mask; a zero
/// mask truncates at the offset.
std::string corrupt(std::string original, const std::string& changes) {
  const auto get_byte = [&](std::size_t i) -> std::size_t { return changes[i] & 0xFF; };
  for (std::size_t i = 0; i + 2 < changes.size() && !original.empty(); i += 3) {
    const std::size_t offset = (get_byte(i) + 256 * get_byte(i + 1)) % original.size();
    original[offset] = static_cast<char>(original[offset] ^ changes[i + 2]);
    if (changes[i + 2] == 0) original.resize(offset);
  }
  return original;
}

// Checksums stop corrupted bytes before they reach the decoder, so it is also fuzzed directly.
void check_decoding(const std::string& bytes) {
  std::string encoded;
  try {
    encoded = storage::encode(storage::decode(bytes));
  } catch (const std::out_of_range&) {
    return;
  }
  require(storage::encode(storage::decode(encoded)) == encoded, "an entry round-trips");
}

std::vector<std::string> replay_journal() {
  std::vector<std::string> entries;
  std::optional<Journal> journal = Journal::open(get_result_path(), false);
  if (!journal || !journal->get_base_generation()) return entries;
  journal->replay(true,
                  [&](const auto& stored) { entries.push_back(storage::encode(stored.entry)); });
  return entries;
}

std::string write_valid_journal() {
  const storage::Path path = Journal::get_path(get_result_path());
  Journal journal = Journal::create(storage::File::replace(path, get_result_path()), 1);
  storage::SampleIndex samples;
  samples.declare({"null m=2", 1, 7});
  samples.append("null m=2", {0, 3}, {0.5, 1.5, 2.5});
  for (const StoreEntry& entry : {make_full_entry(), StoreEntry()}) {
    std::ignore = journal.append(entry, samples);
  }
  return journal.file().head(1 << 16);
}

}  // namespace

void fuzz_journal(const std::string& bytes) {
  check_decoding(bytes);
  check_decoding(corrupt(storage::encode(make_full_entry()), bytes));

  static const std::string original = write_valid_journal();
  static const std::vector<std::string> expected = replay_journal();
  require(expected.size() == 2, "a valid journal replays every entry");
  std::ofstream(Journal::get_path(get_result_path()), std::ios::binary) << corrupt(original, bytes);
  const std::vector<std::string> actual = replay_journal();
  require(std::ranges::mismatch(actual, expected).in1 == actual.end(),
          "a corrupted journal replays an unchanged prefix of its entries");
}

// The lock is from another host, because no seed contains this host's boot id.
void fuzz_lock_file(const std::string& bytes) {
  using namespace std::chrono_literals;
  std::ofstream(storage::append_suffix(get_result_path(), ".lock"), std::ios::binary) << bytes;
  const storage::LockTiming timing{1000ms, 0ms, 0ms, 0ms};
  const storage::FileLock lock(get_result_path(), timing);
  lock.verify();
  require(storage::FileLock::is_held(get_result_path()),
          "a stale lock is acquired regardless of its contents");
}

}  // namespace sotto::fuzz
