#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <format>
#include <memory>
#include <utility>

#include "io/csv.hpp"
#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Suggests a file whose name differs from `path` only in case or extension, which Windows ignores
/// or hides.
std::string suggest_similar_file(const std::filesystem::path& path) {
  const std::string normalized_name = csv::folded(path.filename().string());
  std::error_code error;
  std::filesystem::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".",
                                            error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::filesystem::path name = entry->path().filename();
    if (name != path.filename() && (csv::folded(name.string()) == normalized_name ||
                                    csv::folded(name.stem().string()) == normalized_name)) {
      return std::format("; did you mean '{}'?", name.string());
    }
  }
  return "";
}

}  // namespace

InputFile read_input_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const auto make_read_error = [&](std::string_view reason) {
    return InputError(std::format("cannot read '{}': {}", path.string(), reason));
  };
  const std::string too_large = std::format("it is larger than the limit of {} MB",
                                            format_number(static_cast<double>(max_bytes) / 1e6));
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) throw make_read_error(error.message() + suggest_similar_file(path));
  if (is_directory(status)) throw make_read_error("it is a directory");
  if (!is_regular_file(status) && !is_fifo(status))
    throw make_read_error("it is not a file or a pipe");

  std::string contents;
  if (const auto size = std::filesystem::file_size(path, error); !error) {
    if (size > max_bytes) throw make_read_error(too_large);
    contents.reserve(size);
  }
  // zlib decompresses a gzip file and copies any other.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzopen(path.c_str(), "rb"), gzclose);
  if (!stream) throw make_read_error(std::strerror(errno));
  std::array<char, 65536> block{};
  for (int count = 0; (count = gzread(stream.get(), block.data(), block.size())) > 0;) {
    if (contents.size() + count > max_bytes) throw make_read_error(too_large);
    contents.append(block.data(), count);
  }
  int error_code = Z_OK;
  gzerror(stream.get(), &error_code);
  if (error_code == Z_ERRNO) throw make_read_error(std::strerror(errno));
  if (error_code != Z_OK) throw make_read_error("its gzip data is truncated or corrupt");
  return {path.string(), std::move(contents)};
}

}  // namespace sotto
