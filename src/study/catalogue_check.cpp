#include "study/catalogue_check.hpp"

#include <algorithm>
#include <cctype>
#include <format>
#include <set>
#include <stdexcept>

#include "core/spelling.hpp"
#include "study/grid/formula.hpp"
#include "study/grid/numbers.hpp"
#include "study/question.hpp"

namespace sotto {
namespace {

template <class... Arguments>
std::logic_error make_catalogue_error(std::format_string<Arguments...> format,
                                      Arguments&&... arguments) {
  return std::logic_error("this program's catalogue is faulty: " +
                          std::format(format, std::forward<Arguments>(arguments)...));
}

template <class Named>
void check_distinct(const char* kind, const std::vector<Named>& entries) {
  std::set<std::string> seen_names;
  for (const Named& entry : entries) {
    if (entry.name.empty()) throw make_catalogue_error("a {} has no name", kind);
    if (seen_names.insert(normalize_name(entry.name)).second) continue;
    throw make_catalogue_error("there is a {} named '{}' already; choose another name", kind,
                               entry.name);
  }
}

/// Checks that each model or protocol in `components` that is not in `standard` lists only `keys`.
template <class Component>
void check_listed_keys(const char* kind, const std::vector<Component>& components,
                       const std::vector<Component>& standard, const std::vector<Key>& keys) {
  for (const Component& component : components) {
    if (std::ranges::contains(standard, component.name, &Component::name)) continue;
    for (const std::string& key : component.keys) {
      if (find_key(keys, key) != nullptr) continue;
      throw make_catalogue_error(
          "the {} '{}' lists '{}', which is not a key; declare it with add_key", kind,
          component.name, key);
    }
  }
}

/// Key names and symbols must not clash with each other, with formula functions, or with the fields
/// of a protocol's table.
void check_key_names(const std::vector<Key>& keys) {
  const std::vector<std::string> functions = grid::Formula::list_built_in_names();
  std::set<std::string> used_names(functions.begin(), functions.end());
  used_names.insert({"let", "label", "name"});
  const auto is_name_character = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  for (const Key& key : keys) {
    if (!std::ranges::all_of(key.name, is_name_character)) {
      throw make_catalogue_error("the key '{}' needs a name of letters, digits and _", key.name);
    }
    for (const std::string& identifier : std::set{key.name, key.symbol}) {
      if (identifier.empty() || used_names.insert(identifier).second) continue;
      throw make_catalogue_error("'{}' means something in a study already, so no key can take it",
                                 identifier);
    }
  }
}

void check_default(const Key& key) {
  if (!key.fallback) return;
  std::optional<std::string> requirement;
  if (key.kind == Key::Kind::choice) {
    const auto is_default = [&](const std::string& choice) {
      return Value(choice) == key.fallback;
    };
    if (std::ranges::none_of(key.choices, is_default)) requirement = "one of its choices";
  } else if (key.kind == Key::Kind::file) {
    if (!std::holds_alternative<InputFile>(*key.fallback)) requirement = "an InputFile";
  } else {
    const double* number = std::get_if<double>(&*key.fallback);
    requirement = number != nullptr ? grid::find_unmet_requirement(key, *number) : "a number";
  }
  if (!requirement) return;
  throw make_catalogue_error("the key '{}' has the default {}, which must be {}", key.name,
                             format_value(*key.fallback), *requirement);
}

}  // namespace

void check_catalogue(const Catalogue& catalogue) {
  const std::vector<Key> keys = list_study_keys(catalogue);
  check_distinct("model", catalogue.models);
  check_distinct("protocol", catalogue.protocols);
  check_distinct("key", keys);
  check_key_names(keys);
  std::ranges::for_each(catalogue.keys, check_default);
  const Catalogue standard = Catalogue::standard();
  check_listed_keys("model", catalogue.models, standard.models, keys);
  check_listed_keys("protocol", catalogue.protocols, standard.protocols, keys);
}

}  // namespace sotto
