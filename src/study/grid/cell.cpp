#include "study/grid/cell.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <stdexcept>

#include "study/grid/numbers.hpp"
#include "study/grid/scope.hpp"

namespace sotto::grid {

Cell::Cell(const Plan& plan, std::size_t index, std::optional<double> trial)
    : plan_(plan),
      variant_(plan.find_variant(index)),
      has_trial_value_(trial.has_value()),
      slots_(plan.variables.size()),
      numbers_(plan.variables.size()) {
  if (index >= plan.size)
    throw std::out_of_range(
        std::format("cell index {} is not below the cell count {}", index, plan.size));
  if (trial && !plan.solved_slot)
    throw std::logic_error("`trial` is given, but the study has no solve_for key");

  const auto assign = [&](std::size_t slot, const Term& term) {
    slots_[slot] = {&term, term.formula ? State::pending : State::known};
    if (const auto* number = std::get_if<double>(&term.constant)) numbers_[slot] = *number;
  };
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    const Variable& variable = plan.variables[slot];
    if (!variable.terms.empty()) assign(slot, variable.terms[variable.get_term_index(index)]);
  }
  if (variant_) {
    for (const auto& [slot, term] : variant_->settings) assign(slot, term);
  }
  if (const auto slot = plan.solved_slot) {
    slots_[*slot] = {nullptr, State::awaits_trial};
    const bool is_count = plan.variables[*slot].key.kind == Key::Kind::count;
    if (trial) store(*slot, is_count ? std::round(*trial) : *trial);
  }
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) evaluate(slot);
}

const std::string& Cell::name(std::size_t slot) const {
  return plan_.variables[slot].key.name;
}

void Cell::evaluate(std::size_t slot) {
  const Term* term = slots_[slot].term;
  if (slots_[slot].state == State::evaluating) {
    std::string cycle;
    for (auto step = std::ranges::find(path_, slot); step != path_.end(); ++step) {
      cycle += name(*step) + " -> ";
    }
    throw make_input_error(term->origin, "{0} = \"{1}\" depends on itself: {2}{0}", name(slot),
                           term->text(), cycle);
  }
  if (slots_[slot].state != State::pending) return;

  slots_[slot].state = State::evaluating;
  path_.push_back(slot);
  bool is_ready = true;
  for (const std::size_t input : term->formula->inputs()) {
    if (slots_[input].state == State::unset) {
      throw make_input_error(term->origin, "{} = \"{}\" uses {}, which is not set{}", name(slot),
                             term->text(), name(input),
                             variant_ ? " for protocol '" + variant_->label + "'" : "");
    }
    evaluate(input);
    slots_[input].is_used = true;
    is_ready = is_ready && slots_[input].state == State::known;
  }
  path_.pop_back();
  slots_[slot].state = State::awaits_trial;
  if (!is_ready) return;

  const Variable& variable = plan_.variables[slot];
  const double number = term->formula->evaluate(numbers_);
  // A [let] variable may be a count, such as 2^40, which has more than 12 digits.
  const bool is_exact =
      variable.is_let && number == std::trunc(number) && std::abs(number) < 0x1p53;
  store(slot, is_exact ? number + 0.0 : round_for_key(variable.key, number));
}

void Cell::store(std::size_t slot, double number) {
  const auto requirement = find_unmet_requirement(plan_.variables[slot].key, number);
  if (!requirement) {
    numbers_[slot] = number;
    slots_[slot].state = State::known;
    return;
  }
  const std::string formatted_number = std::isnan(number) ? "nan" : format_number(number);
  const Term* term = slots_[slot].term;
  if (!term)
    throw Skip(std::format("{} = {} must be {}", name(slot), formatted_number, *requirement));
  std::string inputs_string;
  for (const std::size_t input : term->formula->inputs()) {
    inputs_string += std::format("{} {} = {}", inputs_string.empty() ? " where" : ",", name(input),
                                 format_number(numbers_[input]));
  }
  const std::string message =
      std::format("{}: {} = \"{}\" gives {}{}, but must be {}", term->origin, name(slot),
                  term->text(), formatted_number, inputs_string, *requirement);
  if (has_trial_value_) throw Skip(message);
  throw InputError(message);
}

Values Cell::values() const {
  Values values;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].state != State::known) continue;
    if (is_numeric(plan_.variables[slot].key)) {
      values.emplace(name(slot), numbers_[slot]);
    } else {
      values.emplace(name(slot), slots_[slot].term->constant);
    }
  }
  if (variant_) values.emplace("label", variant_->label);
  return values;
}

}  // namespace sotto::grid
