#include "api/cost_estimate.hpp"

#include <algorithm>
#include <fstream>

#include "api/input_summaries.hpp"
#include "api/run_controller.hpp"
#include "api/studies.hpp"
#include "engine/cost.hpp"
#include "engine/selection_budget.hpp"
#include "parallel/teams.hpp"

namespace sotto {
namespace {

// Measured costs outside the simulation itself.
constexpr double kProgramBytes = 30e6;
constexpr double kStoreBufferBytes = 84e6;
constexpr double kMemoryBytesPerCell = 12e3;
constexpr double kFileBytesPerCell = 2.5e3;
constexpr double kEmptyFileBytes = 30e3;
/// Sorting and saving a statistic, in units of work.
constexpr double kWorkPerStatistic = 15;
/// Planning, fingerprinting, answering and saving the cells, as a multiple of planning them.
constexpr double kCellCostOverPlanning = 5;
/// The processor time for selecting tuned designs, after which any design substitutes for the best.
constexpr double kMaxSelectionSeconds = 0.6;
/// The fraction of a run for which ranks may wait for rank 0, which writes each byte twice.
constexpr double kMaxSerialFraction = 0.1;

StudyOverview make_overview(const Study& study, const Plan& plan) {
  StudyOverview overview{study.name(), to_grid_axes(study.axes()), {}, plan.open.size()};
  overview.cells.reserve(plan.cells.size());
  for (const CellEntry& cell : plan.cells) {
    const auto engine = std::ranges::find(cell.parameters, "engine", &Fields::value_type::first);
    overview.cells.push_back(
        {engine == cell.parameters.end() ? "" : format_value(engine->second), cell.skip_reason});
  }
  return overview;
}

/// See VmHWM in proc_pid_status(5). getrusage() would count the parent's memory before exec.
double get_peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return 1024 * kibibytes;
}

}  // namespace

CostEstimate estimate_resources(const Catalogue& catalogue, const Forecast& forecast,
                                const PlanSummary& plan) {
  CostEstimate estimate;
  double set_bytes = 0;
  for (const WorkItem& item : forecast.pieces) {
    estimate.sample_bytes +=
        static_cast<double>(item.block.size() * item.set->width) * sizeof(double);
    set_bytes = std::max(set_bytes, item.set->bytes);
  }
  const double rate = measure_seconds_per_cost(catalogue, forecast.pieces);
  estimate.root_seconds = rate * kWorkPerStatistic * forecast.statistics_read +
                          forecast.evaluation_seconds +
                          kCellCostOverPlanning * plan.planning_seconds + plan.selection_seconds;
  estimate.core_seconds = rate * forecast.work + estimate.root_seconds;

  const auto cell_count = static_cast<double>(plan.cell_count);
  const double cell_bytes = kMemoryBytesPerCell * cell_count;
  // This process has parsed the inputs and planned the designs, as each rank will. The sets'
  // estimates count neither.
  const double measured_bytes = get_peak_resident_bytes() - cell_bytes;
  estimate.rank_bytes = std::max(kProgramBytes + set_bytes, measured_bytes);
  // Rank 0 fingerprints a set in a second simulator, while its first is still allocated. Timing the
  // set took the same memory, unless it was too costly to time.
  const double fingerprint_bytes =
      std::clamp(measured_bytes - kProgramBytes, set_bytes / 4, set_bytes);
  estimate.root_bytes = estimate.rank_bytes + fingerprint_bytes + cell_bytes +
                        std::min(estimate.sample_bytes, kStoreBufferBytes) +
                        forecast.max_statistics_read * sizeof(double);
  estimate.file_bytes = kEmptyFileBytes + kFileBytesPerCell * cell_count +
                        (plan.keep_samples ? estimate.sample_bytes : 0);
  return estimate;
}

CostEstimate estimate_cost(const StudyDefinition& study, const Catalogue& catalogue,
                           const EstimateOptions& options) {
  return call_cancellable(options.stop, [&] {
    const Study loaded = load_study(study, catalogue);
    const SelectionBudget selection(kMaxSelectionSeconds);
    const double start = get_processor_seconds();
    Plan plan(loaded, catalogue);
    const double planning_seconds = get_processor_seconds() - start - selection.get_spent_seconds();
    if (options.on_inputs) options.on_inputs(describe_inputs(loaded));
    if (options.on_planned) options.on_planned(make_overview(loaded, plan));

    const Forecast predicted = forecast(catalogue, plan.open);
    CostEstimate cost = estimate_resources(catalogue, predicted,
                                           {plan.cells.size(), plan.keep_samples, planning_seconds,
                                            selection.estimate_unlimited_seconds()});
    const double serial_seconds =
        cost.root_seconds + (cost.sample_bytes + cost.file_bytes) / kDiskBytesPerSecond;
    cost.max_useful_ranks = std::clamp(kMaxSerialFraction * cost.core_seconds / serial_seconds, 1.0,
                                       useful_ranks(predicted.pieces));
    cost.assumes_half_power = plan.question == "power" && predicted.is_initial_estimate;
    return cost;
  });
}

}  // namespace sotto
