#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "stats/boundary.hpp"
#include "study/question.hpp"
#include "study/questions/power_trial.hpp"

namespace sotto {

/// A key that can be solved for.
struct SolvableKey {
  std::string_view name;
  /// The value at which the search for a feasible setting starts.
  double initial_value;
  double stride;
  /// The typical slope of the power's normal score in ln(value).
  double slope;
};

inline constexpr std::array<SolvableKey, 5> kSolvableKeys{{{"rho", 0.25, 2, 3.3},
                                                           {"machines", 64, 4, 1.4},
                                                           {"samples", 32, 4, 2},
                                                           {"bits", 4, 2, 1.2},
                                                           {"epsilon", 0.5, 2, 2.5}}};

/// A cell as a function of the key that is solved for.
class SearchVariable {
 public:
  SearchVariable(const Catalogue& catalogue, CellValues cell);

  [[nodiscard]] const SolvableKey& key() const { return *key_; }
  [[nodiscard]] const SearchRange& range() const { return range_; }
  /// The values that do not depend on the key.
  [[nodiscard]] const Values& get_fixed_values() const { return fixed_; }
  /// The cell's values at `key_value`; empty if a formula is out of range there.
  [[nodiscard]] std::optional<Values> get_values(double key_value) const;

  /// The test at `key_value`, or null if it is infeasible. Valid until clear_trials().
  const PowerTrial* get_trial(double key_value);
  /// The cost of one repetition of every set that the test at `key_value` needs.
  std::optional<double> estimate_cost(double key_value);
  /// Frees the cached trials, which a large study cannot all keep in memory.
  void clear_trials() { trials_.clear(); }

  /// A feasible value near the one at which the approximation gives `power`. Throws Skip if no
  /// value is feasible.
  double compute_initial_guess(double power);
  /// The cell's identity and shown parameters. Throws Skip if nothing reads the key.
  PlannedCell describe(double feasible_value);

  /// The smallest value of the key at which rho reaches the theoretical rate of the design at
  /// `reference_value`.
  std::optional<double> find_value_at_rate(double reference_value);

 private:
  /// The first feasible value in the sequence `from`, `from` * `ratio`, ...
  std::optional<double> find_first_feasible(double from, double ratio);
  std::optional<double> find_nearest_feasible(double key_value);
  [[nodiscard]] std::string compute_formula_fingerprint() const;

  const Catalogue* catalogue_;
  CellValues cell_;
  Values fixed_;
  const SolvableKey* key_;
  SearchRange range_;
  std::map<double, std::unique_ptr<PowerTrial>> trials_;
  std::map<double, std::optional<double>> costs_;
  std::string first_skip_reason_;
};

}  // namespace sotto
