#include "api/build_identity.hpp"

#include <link.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <span>
#include <string_view>
#include <vector>

#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// A callback of dl_iterate_phdr. A library's first loaded segment holds its dynamic symbols, among
/// which "5sotto" is the mangled namespace.
int collect_linked_library(dl_phdr_info* library, std::size_t /*size*/, void* paths) {
  const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
  const auto first = std::ranges::find(segments, ElfW(Word){PT_LOAD}, &ElfW(Phdr)::p_type);
  if (*library->dlpi_name == '\0' || first == segments.end()) return 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
  const auto* start = reinterpret_cast<const char*>(library->dlpi_addr + first->p_vaddr);
  if (std::string_view(start, first->p_filesz).contains("5sotto")) {
    static_cast<std::vector<std::string>*>(paths)->emplace_back(library->dlpi_name);
  }
  return 0;
}

std::uint64_t compute_build_digest() {
  std::vector<std::string> paths{"/proc/self/exe"};
  dl_iterate_phdr(collect_linked_library, &paths);
  std::uint64_t result = 0;
  std::vector<char> buffer(std::size_t{1} << 20U);
  for (const std::string& path : paths) {
    std::ifstream file(path, std::ios::binary);
    while (file) {
      file.read(buffer.data(), std::ssize(buffer));
      result = digest({buffer.data(), static_cast<std::size_t>(file.gcount())}, result);
    }
    if (!file.eof()) throw std::runtime_error("cannot read " + path + " to identify this build");
  }
  return result;
}

}  // namespace

std::string find_extension(const StudyManifest& manifest) {
  const Catalogue standard = Catalogue::standard();
  for (const CellEntry& cell : manifest.cells) {
    if (!cell.skip_reason.empty()) continue;
    for (const auto& [key, value] : cell.parameters) {
      const auto* name = std::get_if<std::string>(&value);
      if (name == nullptr) continue;
      if ((key == "model" && !std::ranges::contains(standard.models, *name, &Model::name)) ||
          (key == "protocol" &&
           !std::ranges::contains(standard.protocols, *name, &Protocol::name))) {
        return std::format("the {} '{}'", key, *name);
      }
    }
  }
  return "";
}

std::uint64_t get_build_digest() {
  static const std::uint64_t build_digest = compute_build_digest();
  return build_digest;
}

void check_same_build(const StudyManifest& stored, const std::string& file) {
  const std::string extension = find_extension(stored);
  if (extension.empty() || stored.build_digest == get_build_digest()) return;
  throw InputError(std::format(
      "{} holds results of {} from another build of this program, and is untouched; if that code "
      "is unchanged pass --allow-other-build, or else run the study again with --overwrite",
      file, extension));
}

}  // namespace sotto
