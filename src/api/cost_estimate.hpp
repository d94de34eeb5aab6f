#pragma once

#include "sotto/api/run.hpp"
#include "study/forecast.hpp"

namespace sotto {

/// What this process knows of a study once it has planned it.
struct PlanSummary {
  std::size_t cell_count = 0;
  bool keep_samples = true;
  /// Without the selection of tuned designs.
  double planning_seconds = 0;
  /// Of the selections that are still to come in a run.
  double selection_seconds = 0;
};

/// Times a few sample sets of `forecast` on this core, for up to about a second. It sets neither
/// `max_useful_ranks` nor `assumes_half_power`.
CostEstimate estimate_resources(const Catalogue& catalogue, const Forecast& forecast,
                                const PlanSummary& plan);

}  // namespace sotto
