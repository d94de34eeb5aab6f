#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace sotto {

/// The prefix of every HTML report, by which check_output() recognises one.
inline constexpr std::string_view kPageSignature = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
)";

/// The kinds of file that Sotto writes. `temporary` is a result file that is still being built.
enum class OutputKind { result, journal, lock, temporary, page, svg, pdf };

/// Throws InputError unless `path` may be written: it must be absent, empty or a file of the same
/// `kind`, and must not be one of the command's `inputs`. Follows symbolic links.
void check_output(const std::filesystem::path& path, OutputKind kind,
                  std::span<const std::filesystem::path> inputs = {});

}  // namespace sotto
