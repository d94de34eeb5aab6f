#pragma once

#include <functional>
#include <optional>

#include "protocols/approximate_power.hpp"
#include "theory/rates.hpp"

namespace sotto {

/// The properties of a design that the theoretical rates need. They are derived from the design, so
/// a protocol need not declare its setting.
struct TheoryProblem {
  TheoryProblem() = default;
  /// `values` are the resolved parameters from which the design was planned.
  TheoryProblem(const Design& design, const Values& values);

  /// Absent where no rate is known: another model, unequal machines, or two budgets at once.
  std::optional<TestingProblem> problem;
  /// The model's rate, for `problem` or a copy with other sizes.
  std::function<std::optional<Rate>(const TestingProblem&)> rate = compute_testing_rate;
  /// In units of the model's rho. Uninformative if its `information` is 0.
  ApproximatePower approximate_power;
};

/// The number at `key` in `values`, if there is one.
std::optional<double> find_number(const Values& values, std::string_view key);

}  // namespace sotto
