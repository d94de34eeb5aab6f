#include "storage/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <tuple>
#include <utility>

namespace sotto::storage {
namespace {

constexpr std::string_view kJournalMagic = "SottoJ1\n";
using Word = std::array<char, 8>;
constexpr std::int64_t kJournalHeaderBytes = kJournalMagic.size() + sizeof(Word);

/// The header of a record, followed by the samples and then the encoded entry. It is written last.
struct Frame {
  std::int64_t sample_bytes;
  std::int64_t entry_bytes;
  std::uint64_t checksum;
};
using FrameBytes = std::array<char, sizeof(Frame)>;
constexpr std::int64_t kFrameBytes = sizeof(Frame);

/// The seed depends on `base_generation` and `position`, so that stale bytes from another journal
/// or offset fail the check.
std::uint64_t compute_entry_checksum(std::string_view bytes, std::uint64_t base_generation,
                                     std::int64_t position) {
  return digest(bytes, base_generation ^ static_cast<std::uint64_t>(position));
}

}  // namespace

Journal::Journal(std::shared_ptr<File> file)
    : file_(std::move(file)), end_offset_(kJournalHeaderBytes) {}

bool Journal::matches_header(std::string_view header) {
  if (header.size() < kJournalMagic.size()) return kJournalMagic.starts_with(header);
  int mismatch_count = 0;
  for (std::size_t i = 0; i < kJournalMagic.size(); ++i) {
    mismatch_count += header[i] != kJournalMagic[i] ? 1 : 0;
  }
  return mismatch_count <= 1;
}

std::optional<Journal> Journal::open(const Path& result_path, bool writable) {
  auto file = File::open(get_path(result_path), writable ? O_RDWR : O_RDONLY);
  if (!file) return {};
  Journal journal(file);
  Word base_generation{};
  if (file->head(kJournalMagic.size()) == kJournalMagic &&
      file->read(kJournalMagic.size(), base_generation)) {
    journal.base_generation_ = std::bit_cast<std::uint64_t>(base_generation);
  }
  return journal;
}

Journal Journal::create(std::shared_ptr<File> file, std::uint64_t base_generation) {
  const auto word = std::bit_cast<Word>(base_generation);
  file->write(0, std::string(kJournalMagic).append(word.data(), word.size()));
  Journal journal(std::move(file));
  journal.base_generation_ = base_generation;
  return journal;
}

bool Journal::is_empty() const {
  return file_->status().st_size <= kJournalHeaderBytes;
}

void Journal::replay(bool check_samples, const std::function<void(PersistedEntry)>& apply) {
  const std::int64_t file_size = file_->status().st_size;
  for (FrameBytes frame_bytes{}; file_->read(end_offset_, frame_bytes);) {
    const auto frame = std::bit_cast<Frame>(frame_bytes);
    const std::int64_t samples_offset = end_offset_ + kFrameBytes;
    if (frame.sample_bytes < 0 || frame.sample_bytes > file_size - samples_offset) return;
    const std::int64_t entry_offset = samples_offset + frame.sample_bytes;
    if (frame.entry_bytes <= 0 || frame.entry_bytes > file_size - entry_offset) return;
    std::string bytes(frame.entry_bytes, '\0');
    if (!file_->read(entry_offset, bytes) ||
        compute_entry_checksum(bytes, *base_generation_, end_offset_) != frame.checksum)
      return;
    StoreEntry entry = decode(bytes);
    auto segment = std::make_shared<const Segment>(file_, samples_offset, entry.samples);
    if (check_samples && !segment->is_intact()) return;
    apply({std::move(entry), std::move(segment)});
    end_offset_ = entry_offset + frame.entry_bytes;
  }
}

PersistedEntry Journal::append(StoreEntry entry, const SampleIndex& samples) {
  if (file_->status().st_size != end_offset_) file_->truncate(end_offset_);
  const std::int64_t samples_offset = end_offset_ + kFrameBytes;
  try {
    SegmentWriter writer(*file_, samples_offset, SegmentWriter::CachePolicy::cached);
    samples.write_buffered(writer);
    entry.samples = writer.finish();
    const std::string bytes = encode(entry);
    const Frame frame{entry.samples.word_count * kValueBytes, std::ssize(bytes),
                      compute_entry_checksum(bytes, *base_generation_, end_offset_)};
    file_->write(samples_offset + frame.sample_bytes, bytes);
    const auto frame_bytes = std::bit_cast<FrameBytes>(frame);
    file_->write(end_offset_, {frame_bytes.data(), frame_bytes.size()});
    end_offset_ = samples_offset + frame.sample_bytes + frame.entry_bytes;
  } catch (...) {
    std::ignore = ::ftruncate(file_->descriptor(), end_offset_);  // Frees space on a full disk.
    throw;
  }
  auto segment = std::make_shared<const Segment>(file_, samples_offset, entry.samples);
  return {std::move(entry), std::move(segment)};
}

void Journal::sync() {
  file_->sync();
  if (!name_is_durable_) sync_parent_directory(file_->path());
  name_is_durable_ = true;
}

}  // namespace sotto::storage
