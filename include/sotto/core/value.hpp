#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

namespace sotto {

/// A file that a study names, read once. Its contents identify it, not its name.
struct InputFile {
  /// Stores `file_name` and `file_contents`, and computes the digest.
  InputFile(std::string file_name, std::string file_contents);

  /// The path, for messages.
  std::string name;
  /// The file's bytes, which copies share.
  std::shared_ptr<const std::string> contents;
  /// The sotto::digest() of `contents`.
  std::uint64_t digest;

  /// Compares the digest with that of `other`.
  bool operator==(const InputFile& other) const { return digest == other.digest; }
};

/// A parameter value. Integers are stored as doubles: every count that Sotto accepts is below 2^53.
using Value = std::variant<double, std::string, InputFile>;
/// Parameter values by key.
using Values = std::map<std::string, Value, std::less<>>;

/// Formats `number` with the fewest digits that round-trip, and with an exponent only for a
/// magnitude below 1e-4 or from 1e16 on. Seeds and stored keys depend on this format, so it must
/// never change.
std::string format_number(double number);

/// Formats `value` for display: a number, a string, or a file's name.
std::string format_value(const Value& value);

/// Formats `values` as "key=value key=value ...", sorted by key, with each file as its digest. Two
/// results are equal exactly when the values are.
std::string format_canonical(const Values& values);

/// Returns the 64-bit XXH3 hash of `bytes` with `seed`. It is the same on every platform and in
/// every release.
std::uint64_t digest(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace sotto
