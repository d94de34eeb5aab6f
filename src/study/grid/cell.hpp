#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "study/grid/plan.hpp"

namespace sotto::grid {

/// One cell of a plan with its formulas evaluated. A value out of range throws InputError, or Skip
/// if `trial` is given.
class Cell {
 public:
  Cell(const Plan& plan, std::size_t index, std::optional<double> trial = {});

  [[nodiscard]] Values values() const;
  /// Whether a formula of this cell reads `slot`.
  [[nodiscard]] bool is_formula_input(std::size_t slot) const { return slots_[slot].is_used; }

 private:
  enum class State { unset, pending, evaluating, awaits_trial, known };
  struct Slot {
    const Term* term = nullptr;
    State state = State::unset;
    bool is_used = false;
  };

  void evaluate(std::size_t slot);
  void store(std::size_t slot, double number);
  [[nodiscard]] const std::string& name(std::size_t slot) const;

  const Plan& plan_;
  const Variant* variant_;
  bool has_trial_value_;
  std::vector<Slot> slots_;
  std::vector<double> numbers_;
  /// The formulas being evaluated, outermost first.
  std::vector<std::size_t> path_;
};

}  // namespace sotto::grid
