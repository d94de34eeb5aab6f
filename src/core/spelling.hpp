#pragma once

#include <cctype>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sotto {

/// Returns `name` in lower case with '-' for '_', so that spellings of one name compare equal.
inline std::string normalize_name(std::string_view name) {
  std::string result(name);
  for (char& c : result) {
    c = c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return result;
}

/// Returns the element of `valid_names` that equals `typed` after normalize_name() or, failing
/// that, of which `typed` is an American spelling or an alias, such as "eps" or "oue".
std::optional<std::string> resolve_name(std::string_view typed,
                                        const std::vector<std::string>& valid_names);

/// As format_spelling_hint(), for names of keys and their choices: it also knows their synonyms.
std::string suggest_name(std::string_view typed, const std::vector<std::string>& valid_names);

}  // namespace sotto
