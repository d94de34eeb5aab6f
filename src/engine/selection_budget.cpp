#include "engine/selection_budget.hpp"

#include <utility>

namespace sotto {
namespace {

thread_local SelectionBudget* current_selection_budget = nullptr;

}  // namespace

SelectionBudget::SelectionBudget(double max_seconds)
    : max_seconds_(max_seconds), outer_(std::exchange(current_selection_budget, this)) {}

SelectionBudget::~SelectionBudget() {
  current_selection_budget = outer_;
}

SelectionBudget* SelectionBudget::get_current() {
  return current_selection_budget;
}

double SelectionBudget::estimate_unlimited_seconds() const {
  if (provisional_choices_.empty()) return spent_seconds_;
  // An interrupted selection is assumed to have been half done.
  const double seconds_per_selection =
      finished_count_ > 0 ? finished_seconds_ / static_cast<double>(finished_count_)
                          : 2 * max_seconds_;
  return finished_seconds_ +
         seconds_per_selection * static_cast<double>(provisional_choices_.size());
}

void SelectionBudget::add_selection(const std::string& key, const std::string& choice,
                                    double seconds) {
  spent_seconds_ += seconds;
  if (get_remaining_seconds() <= 0) {
    provisional_choices_.emplace(key, choice);
    return;
  }
  finished_seconds_ += seconds;
  ++finished_count_;
}

const std::string* SelectionBudget::find_provisional_choice(const std::string& key) const {
  const auto it = provisional_choices_.find(key);
  return it == provisional_choices_.end() ? nullptr : &it->second;
}

}  // namespace sotto
