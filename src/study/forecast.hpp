#pragma once

#include <vector>

#include "study/scheduler.hpp"

namespace sotto {

/// The estimated cost and size of a study.
struct Forecast {
  /// The sets to simulate. Those of an adaptive cell are scaled to represent its later steps too.
  std::vector<WorkItem> pieces;
  double work = 0;
  /// The number of statistics that cells read, shared or not: in total, and the maximum in one
  /// cell.
  double statistics_read = 0;
  double max_statistics_read = 0;
  /// The processor time that adaptive cells spend on planning and evaluating their steps.
  double evaluation_seconds = 0;
  /// Whether the cost of adaptive cells is only their initial estimate, with no pilot run.
  bool is_initial_estimate = false;
};

/// Runs the first steps of a few adaptive cells, for about a second, and moves them out of
/// `pending_cells`.
Forecast forecast(const Catalogue& catalogue, std::vector<PendingCell>& pending_cells);

/// The remaining work of `scheduler`, by its evaluators' estimates. Simulates nothing.
Forecast forecast_remaining_cost(const Scheduler& scheduler);

}  // namespace sotto
