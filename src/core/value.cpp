#include "sotto/core/value.hpp"

#include <xxhash.h>

#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <utility>

namespace sotto {

InputFile::InputFile(std::string file_name, std::string file_contents)
    : name(std::move(file_name)),
      contents(std::make_shared<const std::string>(std::move(file_contents))),
      digest(sotto::digest(*contents)) {}

std::string format_number(double number) {
  if (std::abs(number) <= 0x1p53 && number == std::trunc(number)) {
    return std::to_string(static_cast<std::int64_t>(number));
  }
  // Seeds hash this string. std::format's "{}" would write 0.0005 as 5e-04, which is shorter.
  const bool is_fixed = std::abs(number) >= 1e-4 && std::abs(number) < 1e16;
  std::array<char, 32> buffer{};
  const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format).ptr};
}

std::string format_value(const Value& value) {
  if (const auto* number = std::get_if<double>(&value)) return format_number(*number);
  if (const auto* file = std::get_if<InputFile>(&value)) return file->name;
  return std::get<std::string>(value);
}

std::string format_canonical(const Values& values) {
  std::string result;
  result.reserve(16 * values.size());
  for (const auto& [key, value] : values) {
    const auto* file = std::get_if<InputFile>(&value);
    if (!result.empty()) result += ' ';
    result += key;
    result += '=';
    result += file ? std::format("#{:016x}", file->digest) : format_value(value);
  }
  return result;
}

std::uint64_t digest(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace sotto
