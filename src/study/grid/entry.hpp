#pragma once

#include <cstddef>
#include <format>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/spelling.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/value.hpp"

namespace sotto::grid {

inline constexpr std::string_view kCommandLine = "command line";

/// An item of the user's input, before a key interprets it. Numbers are still strings.
struct Entry {
  enum class Shape { scalar, list, table };

  /// Empty for an item of a list.
  std::string key;
  std::string origin;
  Shape shape = Shape::scalar;
  std::string text{};
  std::vector<Entry> items{};
  /// The line and column of the key in a study file.
  std::pair<std::size_t, std::size_t> position{};
};

/// The keys of a study file, in the order written.
std::vector<Entry> parse_study_file(const InputFile& file);

/// One "key=value" argument. "let.x=1" gives the table `let` with one key.
Entry parse_override(std::string_view argument);

template <class... Arguments>
InputError make_input_error(std::string_view origin, std::format_string<Arguments...> format,
                            Arguments&&... arguments) {
  const std::string message = std::format(format, std::forward<Arguments>(arguments)...);
  return InputError{std::format("{}: {}", origin, message)};
}

}  // namespace sotto::grid
