#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/answer.hpp"
#include "engine/sample_set.hpp"
#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// A state machine that computes one cell's answer. It requests repetitions and depends on nothing
/// else, so a resumed run repeats the same steps from the stored samples.
class CellEvaluator {
 public:
  virtual ~CellEvaluator() = default;

  /// The work items of the next step. Each range starts at repetition 0.
  [[nodiscard]] virtual std::vector<WorkItem> needs() const = 0;
  /// Runs that step, once `samples` holds its work items. Returns the answer after the last step.
  virtual std::optional<Answer> advance(const SampleStore& samples) = 0;

  /// The estimated cost of the steps after the next: 0 exactly when the next is certain to be the
  /// last.
  [[nodiscard]] virtual double estimate_later_cost() const = 0;
  /// Once advance() has answered: the set whose design the answer is about, or null.
  [[nodiscard]] virtual std::shared_ptr<const SampleSet> get_design_set() const { return nullptr; }
};

/// The result of planning a cell.
struct PlannedCell {
  /// The resolved parameters that determine the answer, without `repetitions` and `precision`.
  Values identity;
  /// The parameters to show: those of `identity` that have one value, and those that were only
  /// validated.
  Values shown;
  std::unique_ptr<CellEvaluator> evaluator;
};

/// The repetition limit and the precision target of a cell.
struct StoppingRule {
  std::int64_t repetitions = 0;
  /// The interval half-width at which to stop early; 0 for none.
  double precision = 0;

  static StoppingRule from_values(const Values& values);
};

/// A cell's values, given a trial value of the key that is solved for, if any.
using CellValues = std::function<Values(std::optional<double> trial)>;

struct Question {
  std::string name;
  std::string description;
  /// The keys that only this question reads.
  std::vector<Key> keys;
  /// Its own result columns, each holding NaN or an empty string to give its type.
  Fields columns;
  /// Throws Skip if the cell cannot exist. The catalogue must outlive the evaluator.
  std::function<PlannedCell(const Catalogue&, const CellValues&)> plan;
};

const std::vector<Question>& questions();

/// Every key that a study may set.
std::vector<Key> list_study_keys(const Catalogue& catalogue);

}  // namespace sotto
