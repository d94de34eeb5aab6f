#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "study/grid/plan.hpp"

namespace sotto::grid {

/// The symbol table of a study: resolves names to slots, and scalars to terms.
class Scope {
 public:
  Scope(std::vector<Variable>& variables, const FileLoader& load)
      : variables_(variables), load_(load) {}

  /// The slot of an entry of [let], which is added if it is new.
  std::size_t declare_let(const Entry& entry);
  /// The slot of the key of `entry`, given as a name, symbol or alias. Throws InputError if it is
  /// unknown.
  [[nodiscard]] std::size_t find_slot(const Entry& entry) const;
  Term make_term(const Entry& entry, const Key& key);
  /// A term for a number that the user wrote or that a range gave.
  static Term make_number_term(double number, const std::string& origin, const Key& key);

 private:
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;
  /// As find(), and then by alias, so that a key or [let] variable hides an alias of its name.
  [[nodiscard]] std::optional<std::size_t> resolve_slot(const std::string& name) const;
  [[nodiscard]] std::size_t resolve_formula_input(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> list_names(bool numeric_only) const;
  std::shared_ptr<const Formula> compile(const Entry& entry, const Key& key);

  std::vector<Variable>& variables_;
  const FileLoader& load_;
  std::map<std::string, std::shared_ptr<const Formula>> formulas_;
  std::size_t let_count_ = 0;
};

inline bool is_numeric(const Key& key) {
  return key.kind == Key::Kind::count || key.kind == Key::Kind::real;
}

}  // namespace sotto::grid
