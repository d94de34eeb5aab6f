#include <fcntl.h>

#include <cerrno>
#include <format>

#include "io/hdf5/hdf5.hpp"
#include "sotto/core/error.hpp"
#include "storage/result_file.hpp"

namespace sotto::storage {
namespace {

[[noreturn]] void reject_file(const File& file, std::string_view problem) {
  throw InputError(std::format("{} {}", file.path().string(), problem));
}

void check_signature(const File& file) {
  constexpr std::int64_t kSuperblockBytes = 48;
  if (!S_ISREG(file.status().st_mode)) reject_file(file, "is not a Sotto result file");
  const std::string header = file.head(kSuperblockBytes);
  if (header.empty()) reject_file(file, "is empty: it is truncated, or not a Sotto result file");
  if (!has_hdf5_signature(header)) reject_file(file, "is not a Sotto result file: it is not HDF5");
  if (std::ssize(header) < kSuperblockBytes) reject_file(file, "is truncated");
}

void check_format(const File& file, hid_t handle) {
  if (!hdf5::has_attribute(handle, "/", "sotto")) {
    reject_file(file, "is not a Sotto result file: it is HDF5 from another program");
  }
  const std::uint64_t version = hdf5::read_unsigned(handle, "/", "format_version");
  if (version >= 1 && version <= kFormatVersion) return;
  reject_file(file,
              std::format("has format version {}, from a later Sotto; this one reads up to {}",
                          version, kFormatVersion));
}

Progress read_progress(hid_t handle) {
  const auto read_real = [&](const char* name) {
    return hdf5::read_real(handle, "provenance", name);
  };
  const auto read_string = [&](const char* name) {
    return hdf5::read_string_attribute(handle, "provenance", name);
  };
  return {.complete = read_real("complete") != 0,
          .fraction = read_real("fraction"),
          .wall_seconds = read_real("wall_seconds"),
          .core_seconds = read_real("core_seconds"),
          .ranks = static_cast<int>(read_real("ranks")),
          .program_version = read_string("program_version"),
          .commit = read_string("commit"),
          .mpi_library = read_string("mpi_library")};
}

Snapshot read_snapshot(const std::shared_ptr<File>& file, hid_t handle) {
  check_format(*file, handle);
  const std::string bytes = hdf5::read_bytes(handle, "state/entry", file->status().st_size);
  if (digest(bytes) != hdf5::read_unsigned(handle, "state", "checksum")) {
    reject_file(*file, "is damaged: its state does not match its checksum");
  }
  StoreEntry entry = decode(bytes);
  entry.progress = std::make_shared<const Progress>(read_progress(handle));
  const std::int64_t start = hdf5::get_dataset_offset(handle, "sample_sets/values");
  auto segment = std::make_shared<const Segment>(file, start, entry.samples);
  return {file,
          {hdf5::read_unsigned(handle, "provenance", "generation"),
           hdf5::read_unsigned(handle, "provenance", "parent")},
          {std::move(entry), std::move(segment)}};
}

}  // namespace

bool has_hdf5_signature(std::string_view header) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  return kSignature.starts_with(header.substr(0, kSignature.size()));
}

bool has_result_marker(const File& file) try {
  return hdf5::has_attribute(hdf5::open_file(file.path()), "/", "sotto");
} catch (const hdf5::Error&) {
  // The attribute's name is in the root group's header, which follows the superblock. A file that
  // ends before that holds no data.
  constexpr std::int64_t kRootHeaderEnd = 512;
  const std::string header = file.head(kRootHeaderEnd);
  return std::ssize(header) < kRootHeaderEnd || header.contains("sotto");
}

std::optional<Snapshot> read_result_file(const Path& path) {
  while (const auto file = File::open(path, O_RDONLY)) {
    check_signature(*file);
    try {
      const hdf5::Handle handle = hdf5::open_file(path);
      // A run may have replaced the file between File::open() and hdf5::open_file().
      if (file->is_linked_at_path()) return read_snapshot(file, handle);
    } catch (const hdf5::Error& error) {
      // On NFS, reads fail once another host has replaced the file.
      if (error.system_code == ESTALE) {
        throw std::system_error(ESTALE, std::generic_category(), "cannot read " + path.string());
      }
      reject_file(*file,
                  error.truncated ? "is truncated" : std::format("is damaged: {}", error.what()));
    } catch (const std::out_of_range&) {
      reject_file(*file, "is damaged: its state cannot be read");
    }
  }
  return {};
}

}  // namespace sotto::storage
