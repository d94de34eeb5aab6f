#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "study/question.hpp"
#include "study/study.hpp"

namespace sotto {

/// A cell's entry in a study and in its result file.
struct CellEntry {
  /// The cell's question and resolved parameters, without its stopping rule. Empty if skipped.
  std::string identity;
  /// The identity with the stopping rule (`repetitions`, `precision`). Answers are stored under it.
  std::string answer_key;
  /// The parameter columns, with resolved defaults.
  Fields parameters;
  /// Why the cell cannot exist; empty if it can.
  std::string skip_reason;
  /// The requested maximum number of repetitions, and the requested half-width (0 for none).
  std::int64_t repetitions = 0;
  double precision = 0;
};

/// An evaluator, which all cells with `answer_key` share.
struct PendingCell {
  std::string answer_key;
  std::unique_ptr<CellEvaluator> evaluator;
};

/// A study with every cell planned.
struct Plan {
  /// Throws InputError if a key is missing or unread, or if no cell can exist.
  Plan(const Study& study, const Catalogue& catalogue);

  std::string question;
  /// All result columns, as in Question::columns.
  Fields result_columns;
  bool keep_samples = true;
  std::vector<CellEntry> cells;
  std::vector<PendingCell> open;
};

/// The next work items of the cells in `open`, with one item for each sample set. Omits the cells
/// for which `exclude` is true.
std::vector<WorkItem> list_distinct_work_items(const std::vector<PendingCell>& open,
                                               bool (*exclude)(const CellEvaluator&) = nullptr);

/// Whether the later work items of `evaluator` depend on the results of its next step.
inline bool is_adaptive(const CellEvaluator& evaluator) {
  return evaluator.estimate_later_cost() > 0;
}

}  // namespace sotto
