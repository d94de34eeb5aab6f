#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/answer.hpp"
#include "sotto/core/key.hpp"
#include "study/grid/entry.hpp"
#include "study/grid/formula.hpp"

namespace sotto::grid {

/// One value of a key: a formula if it has one, otherwise a constant that has been checked.
struct Term {
  std::string origin;
  Value constant{};
  std::shared_ptr<const Formula> formula{};

  [[nodiscard]] std::string text() const {
    return formula ? formula->text() : format_value(constant);
  }
};

/// A key or a [let] variable. Its index in Plan::variables is its slot.
struct Variable {
  Key key;
  bool is_let = false;
  /// Where the user set it for the whole study; empty if nowhere.
  std::string origin{};
  /// Its values along its axis, its one value or default, or nothing.
  std::vector<Term> terms{};
  std::size_t stride = 1;

  [[nodiscard]] std::size_t get_term_index(std::size_t cell) const {
    return cell / stride % terms.size();
  }
};

/// A protocol with settings of its own, by slot.
struct Variant {
  std::string label;
  std::vector<std::pair<std::size_t, Term>> settings{};
};

/// A study with its names resolved and its formulas compiled.
struct Plan {
  std::vector<Variable> variables;
  /// One for each term of the protocol, if any protocol is a table.
  std::vector<Variant> variants;
  std::size_t protocol_slot = 0;
  /// The slots that the user set for the whole study, in order.
  std::vector<std::size_t> explicit_slots;
  std::optional<std::size_t> solved_slot;
  std::vector<Axis> axes;
  std::size_t size = 1;

  [[nodiscard]] std::optional<std::size_t> find_slot(std::string_view name) const;
  /// Null if no protocol is a table.
  [[nodiscard]] const Variant* find_variant(std::size_t cell) const;
  /// The location where the study, or else the first variant, sets `slot`; empty if neither does.
  [[nodiscard]] std::string get_origin(std::size_t slot) const;
};

/// Returns the file that an entry names.
using FileLoader = std::function<InputFile(const Entry&)>;

Plan make_plan(const std::vector<Entry>& file, const std::vector<Entry>& overrides,
               const std::vector<Key>& keys, const FileLoader& load);

/// A short, safe file name that distinguishes studies that could not share a result file.
std::string make_study_name(const Plan& plan);

}  // namespace sotto::grid
