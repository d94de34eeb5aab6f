#pragma once

#include <cstdint>
#include <string>

#include "storage/manifest.hpp"

namespace sotto {

/// "the protocol 'NAME'" or "the model 'NAME'" for the first cell of `manifest` that runs code from
/// outside the standard catalogue; empty if none does.
std::string find_extension(const StudyManifest& manifest);

/// A digest of this executable and of the shared libraries that link to Sotto.
std::uint64_t get_build_digest();

/// Throws InputError if `stored`, the manifest of `file`, has an extension from another build.
void check_same_build(const StudyManifest& stored, const std::string& file);

}  // namespace sotto
