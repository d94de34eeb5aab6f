#include "study/grid/scope.hpp"

#include <algorithm>
#include <cctype>
#include <format>

#include "study/grid/numbers.hpp"

namespace sotto::grid {
namespace {

constexpr std::size_t kMaxLetVariables = 100;
constexpr std::size_t kMaxFormulas = 1000;
constexpr std::size_t kMaxLetNameLength = 64;

bool is_identifier(const std::string& name) {
  return !name.empty() && name.size() <= kMaxLetNameLength &&
         std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

std::string resolve_choice(const Entry& entry, const Key& key) {
  if (auto choice = resolve_name(entry.text, key.choices)) return *std::move(choice);
  std::string allowed;
  for (const std::string& choice : key.choices) allowed += (allowed.empty() ? "" : ", ") + choice;
  constexpr std::size_t kMaxListed = 12;
  if (key.choices.size() > kMaxListed) allowed = "those that `sotto list` shows";
  throw make_input_error(entry.origin, "{} = '{}' is not one of {}{}", key.name, entry.text,
                         allowed, suggest_name(entry.text, key.choices));
}

}  // namespace

// Symbols and [let] variables keep their case: to a statistician, N is not n.
std::optional<std::size_t> Scope::find(const std::string& name) const {
  const std::string normalized_name = normalize_name(name);
  for (std::size_t slot = 0; slot < variables_.size() && !name.empty(); ++slot) {
    const Key& key = variables_[slot].key;
    if (name == key.name || name == key.symbol) return slot;
    if (!variables_[slot].is_let && normalize_name(key.name) == normalized_name) return slot;
  }
  return {};
}

std::optional<std::size_t> Scope::resolve_slot(const std::string& name) const {
  if (const auto slot = find(name)) return slot;
  std::vector<std::string> key_names;
  for (const Variable& variable : variables_) {
    if (!variable.is_let) key_names.push_back(variable.key.name);
  }
  return resolve_name(name, key_names).and_then([&](const std::string& key) { return find(key); });
}

std::vector<std::string> Scope::list_names(bool numeric_only) const {
  std::vector<std::string> names;
  for (const Variable& variable : variables_) {
    if (numeric_only && !is_numeric(variable.key)) continue;
    names.push_back(variable.key.name);
    if (!variable.key.symbol.empty()) names.push_back(variable.key.symbol);
  }
  return names;
}

std::size_t Scope::declare_let(const Entry& entry) {
  const std::string& name = entry.key;
  if (const auto slot = find(name)) {
    if (variables_[*slot].is_let) return *slot;
    throw make_input_error(
        entry.origin,
        "the [let] variable '{}' would hide the key {}; rename it, or set the key above "
        "[let]",
        name, variables_[*slot].key.name);
  }
  if (!is_identifier(name)) {
    throw make_input_error(
        entry.origin,
        "the [let] variable '{}' needs a plain name: a letter, then letters, digits or _, "
        "at most {} in all",
        name, kMaxLetNameLength);
  }
  std::vector<std::string> reserved = Formula::list_built_in_names();
  reserved.insert(reserved.end(), {"let", "label", "name", "inf", "infinity", "nan"});
  if (std::ranges::contains(reserved, name) || name.ends_with("_formula")) {
    throw make_input_error(entry.origin, "the [let] variable '{}' has a reserved name; rename it",
                           name);
  }
  if (++let_count_ > kMaxLetVariables) {
    throw make_input_error(entry.origin, "'{}' is past the limit of {} [let] variables", name,
                           kMaxLetVariables);
  }
  variables_.push_back({Key{name, Key::Kind::real, ""}, true});
  return variables_.size() - 1;
}

std::size_t Scope::find_slot(const Entry& entry) const {
  if (const auto slot = resolve_slot(entry.key)) return *slot;
  std::string hint = suggest_name(entry.key, list_names(false));
  if (normalize_name(entry.key) == "label") hint = "; a label belongs in a protocol's table";
  throw make_input_error(entry.origin, "unknown key '{}' (`sotto list` shows the keys){}",
                         entry.key, hint);
}

std::size_t Scope::resolve_formula_input(const std::string& name) const {
  if (const auto slot = resolve_slot(name)) {
    if (is_numeric(variables_[*slot].key)) return *slot;
    throw InputError(std::format("'{}' is not a number", name));
  }
  std::vector<std::string> valid = Formula::list_built_in_names();
  if (std::ranges::contains(valid, name)) {
    throw InputError(std::format("'{0}' needs brackets, as in {0}(x)", name));
  }
  const std::vector<std::string> variables = list_names(true);
  valid.insert(valid.begin(), variables.begin(), variables.end());
  throw InputError(std::format("'{}' is not a numeric key, a [let] variable or a function{}", name,
                               suggest_name(name, valid)));
}

std::shared_ptr<const Formula> Scope::compile(const Entry& entry, const Key& key) {
  auto& formula = formulas_[entry.text];
  if (formula) return formula;
  try {
    if (formulas_.size() > kMaxFormulas) {
      throw InputError(std::format("a study has at most {} different formulas", kMaxFormulas));
    }
    formula = std::make_shared<const Formula>(
        entry.text, [this](const std::string& name) { return resolve_formula_input(name); });
  } catch (const InputError& error) {
    throw make_input_error(entry.origin, "{} = \"{}\" must be a number or a formula: {}", key.name,
                           entry.text, error.what());
  }
  return formula;
}

Term Scope::make_number_term(double number, const std::string& origin, const Key& key) {
  if (const auto requirement = find_unmet_requirement(key, number)) {
    throw make_input_error(origin, "{} = {} must be {}", key.name, format_number(number),
                           *requirement);
  }
  return {origin, number};
}

Term Scope::make_term(const Entry& entry, const Key& key) {
  if (entry.shape != Entry::Shape::scalar) {
    throw make_input_error(entry.origin, "{} needs a single value here, not a {}", key.name,
                           entry.shape == Entry::Shape::list ? "list" : "table");
  }
  if (entry.text.empty()) throw make_input_error(entry.origin, "{} is empty", key.name);
  if (key.kind == Key::Kind::choice) return {entry.origin, resolve_choice(entry, key)};
  if (key.kind == Key::Kind::file) {
    try {
      return {entry.origin, load_(entry)};
    } catch (const InputError& error) {
      throw make_input_error(entry.origin, "{} = '{}': {}", key.name, entry.text, error.what());
    }
  }
  if (const auto number = parse_number_literal(entry, key.name)) {
    return make_number_term(*number, entry.origin, key);
  }
  return {entry.origin, {}, compile(entry, key)};
}

}  // namespace sotto::grid
