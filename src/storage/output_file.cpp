#include "storage/output_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <format>
#include <system_error>
#include <utility>

#include "sotto/core/error.hpp"
#include "storage/file_lock.hpp"
#include "storage/journal.hpp"
#include "storage/result_file.hpp"

namespace sotto {
namespace {

/// The number of leading bytes read to identify a file's kind.
constexpr std::int64_t kHeaderBytes = 512;

/// A crash can leave a file whose first blocks were allocated but never written.
bool is_zero_filled(std::string_view header) {
  return std::ranges::all_of(header, [](char byte) { return byte == 0; });
}

/// A run that was killed while it built FILE.tmp also left FILE.lock.
bool is_abandoned_temporary(const std::filesystem::path& path, std::string_view header) {
  return std::filesystem::exists(std::filesystem::path(path).replace_extension(".lock")) &&
         (storage::has_hdf5_signature(header) || is_zero_filled(header.substr(0, 8)));
}

/// A phrase such as "is not a Sotto journal", or an empty string if `file` is of this `kind`.
std::string describe_mismatch(const storage::File& file, OutputKind kind) {
  const std::string header = file.head(kHeaderBytes);
  if (header.empty()) return "";
  const auto describe_unless = [](bool matches, std::string_view description) {
    return matches ? "" : std::format("is not {}", description);
  };
  switch (kind) {
    case OutputKind::result:
      if (!storage::has_hdf5_signature(header)) return "is not a Sotto result file: it is not HDF5";
      return describe_unless(storage::has_result_marker(file),
                             "a Sotto result file: it is HDF5 from another program");
    case OutputKind::journal:
      return describe_unless(storage::Journal::matches_header(header) || is_zero_filled(header),
                             "a Sotto journal");
    case OutputKind::lock:
      return describe_unless(storage::FileLock::matches_contents(header) || is_zero_filled(header),
                             "a Sotto lock file");
    case OutputKind::temporary:
      return describe_unless(is_abandoned_temporary(file.path(), header),
                             "the temporary file of a Sotto run");
    case OutputKind::page:
      return describe_unless(header.starts_with(kPageSignature), "a Sotto report");
    case OutputKind::svg:
      return describe_unless(
          header.starts_with("<svg xmlns=") && header.contains(R"( role="img"><title>)"),
          "an SVG figure from Sotto");
    case OutputKind::pdf:
      return describe_unless(header.starts_with("%PDF-"), "a PDF figure");
  }
  std::unreachable();
}

}  // namespace

void check_output(const std::filesystem::path& path, OutputKind kind,
                  std::span<const std::filesystem::path> inputs) try {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (std::filesystem::is_directory(status) || !path.has_filename()) {
    throw InputError(std::format("cannot write {}: it names a directory", path.string()));
  }
  if (!std::filesystem::exists(status)) return;
  if (!std::filesystem::is_regular_file(status)) {
    throw InputError(std::format("cannot write {}: it is not a regular file", path.string()));
  }
  for (const std::filesystem::path& input : inputs) {
    if (!std::filesystem::equivalent(input, path, error)) continue;
    throw InputError(std::format("{} is an input of this command; choose another output with -o",
                                 path.string()));
  }
  const auto file = storage::File::open(path, O_RDONLY);
  const std::string mismatch = file ? describe_mismatch(*file, kind) : "";
  // A live run may have renamed or removed the file during the check.
  if (mismatch.empty() || !file->is_linked_at_path()) return;
  throw InputError(std::format("{} {}, so it is never replaced; move it, or choose another output",
                               path.string(), mismatch));
} catch (const std::system_error& error) {
  if (!storage::is_stale_handle(error)) throw InputError(error.what());
}

}  // namespace sotto
