#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "sotto/models/view.hpp"

namespace sotto {

/// For its lifetime, measures this thread's simulations that select tuned designs, and limits their
/// processor time to `max_seconds`. Past the limit a selection returns its best choice so far. That
/// choice suits a cost estimate but not a run, and is cached only in this object.
class SelectionBudget {
 public:
  explicit SelectionBudget(double max_seconds = kUnlimited);
  SelectionBudget(const SelectionBudget&) = delete;
  SelectionBudget& operator=(const SelectionBudget&) = delete;
  ~SelectionBudget();

  /// The innermost SelectionBudget of this thread, or null.
  static SelectionBudget* get_current();

  [[nodiscard]] double get_spent_seconds() const { return spent_seconds_; }
  [[nodiscard]] double get_remaining_seconds() const { return max_seconds_ - spent_seconds_; }
  /// The time that all selections so far would have taken without the limit.
  [[nodiscard]] double estimate_unlimited_seconds() const;

  /// Records that the selection with `key` took `seconds` and returned `choice`.
  void add_selection(const std::string& key, const std::string& choice, double seconds);
  /// The choice for `key` if its selection was interrupted, and otherwise null.
  [[nodiscard]] const std::string* find_provisional_choice(const std::string& key) const;

 private:
  double max_seconds_;
  double spent_seconds_ = 0;
  double finished_seconds_ = 0;
  std::int64_t finished_count_ = 0;
  std::map<std::string, std::string> provisional_choices_;
  SelectionBudget* outer_;
};

}  // namespace sotto
