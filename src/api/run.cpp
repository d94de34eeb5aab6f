#include "sotto/api/run.hpp"

#include <format>
#include <stdexcept>
#include <utility>

#include "api/cost_estimate.hpp"
#include "api/input_summaries.hpp"
#include "api/inputs.hpp"
#include "api/memory_store.hpp"
#include "api/run_controller.hpp"
#include "api/studies.hpp"
#include "engine/cost.hpp"
#include "engine/selection_budget.hpp"
#include "io/study_input.hpp"
#include "parallel/cluster.hpp"
#include "parallel/teams.hpp"
#include "sotto/core/error.hpp"
#include "study/design_records.hpp"
#include "study/shard.hpp"

namespace sotto {
namespace {

/// The values of ReleaseMessage::code besides those of RunStatus.
constexpr int kInputErrorCode = -1;
constexpr int kFailureCode = -2;

void validate_run_options(const RunOptions& options, int rank_count) {
  if (options.team_size < 0 || options.team_size > rank_count) {
    throw InputError(std::format("--team-size is {}, but there are only {} ranks",
                                 options.team_size, rank_count));
  }
  const auto [index, count] = options.shard;
  if (index < 0 || index >= count || count > Shard::kMaxCount) {
    throw InputError(std::format(
        "shard is {}/{}; its index must be from 0 to count - 1, and its count at most {}", index,
        count, Shard::kMaxCount));
  }
  if (count > 1 && !options.output && !options.use_default_output) {
    throw InputError(std::format("shard {}/{} needs an output file, for merging", index, count));
  }
  for (const auto& [name, seconds] :
       {std::pair{"checkpoint_seconds", options.checkpoint_seconds},
        {"time_limit_seconds", options.time_limit_seconds.value_or(0)}}) {
    if (seconds >= 0) continue;
    throw InputError(std::format("{} is {}, but must be at least 0", name, format_number(seconds)));
  }
}

std::optional<std::filesystem::path> get_output_path(const RunOptions& options,
                                                     const Study& study) {
  if (options.output || !options.use_default_output) return options.output;
  if (options.shard.count == 1) return study.name() + ".h5";
  return std::format("{}.{}-of-{}.h5", study.name(), options.shard.index, options.shard.count);
}

/// The study pilot.toml may well read pilot.h5, which is also its default output.
std::vector<std::filesystem::path> list_input_files(const Study& study) {
  std::vector<std::filesystem::path> paths = study.input_paths();
  for (std::filesystem::path& path : paths) path = get_container_path(path);
  if (study.source().file) paths.emplace_back(study.source().file->name);
  return paths;
}

/// Submits the part of the manifest's shard that `store` lacks, and returns the shard's total cost.
double submit_shard(const Catalogue& catalogue, Scheduler& scheduler, Plan& plan,
                    const ResultStore& store, const StudyManifest& manifest, bool needs_samples) {
  const ShardAssignment assignment = assign_to_shards(
      plan.open, manifest.shard_count, !manifest.private_tables.empty())[manifest.shard_index];
  const auto submit = [&](PendingCell& cell) {
    const Answer* answer = store.answer(cell.answer_key);
    if (answer != nullptr && lacks_design(*answer)) return scheduler.submit(std::move(cell));
    submit_unless_answered(catalogue, scheduler, store, cell, needs_samples);
  };
  if (manifest.shard_count == 1) {
    for (PendingCell& cell : plan.open) submit(cell);
  } else {
    for (const WorkItem& item : assignment.pieces) scheduler.require(item);
    for (const std::size_t index : assignment.evaluator_indices) submit(plan.open[index]);
  }
  return assignment.work;
}

/// Rank 0's side of one call of run_study().
class StudyRun {
 public:
  StudyRun(const Catalogue& catalogue, Cluster& cluster, const RunOptions& options)
      : catalogue_(catalogue),
        cluster_(cluster),
        options_(options),
        controller_(options, cluster.get_rank_count()) {}

  RunResult execute(const StudyDefinition& definition) {
    try {
      const Study study = load_study(definition, catalogue_);
      PlannedStudy planned(study, catalogue_);
      result_.output = get_output_path(options_, study);
      result_.output ? run_to_file(study, planned, *result_.output) : run_in_memory(study, planned);
    } catch (const std::runtime_error&) {
      if (!controller_.has_cancelled() || !controller_.is_planning()) throw;
      result_.status = controller_.get_stop_status();
      result_.stopped_during_planning = true;
    }
    result_.wall_seconds = controller_.get_elapsed_seconds();
    return std::move(result_);
  }

 private:
  void run_to_file(const Study& study, PlannedStudy& planned, const std::filesystem::path& path) {
    ResultStore store =
        open_output(path, options_.overwrite, list_input_files(study), options_.on_warning);
    if (store.get_manifest() != nullptr) planned.adopt_stored_inputs(*store.get_manifest());
    StudyManifest manifest = planned.take_manifest();
    manifest.shard_index = options_.shard.index;
    manifest.shard_count = options_.shard.count;
    const bool owns_manifest =
        should_replace_manifest(store, path, manifest, options_.allow_other_build);
    if (options_.on_inputs) options_.on_inputs(describe_inputs(study));
    Scheduler scheduler = make_scheduler(catalogue_, store, planned.get_plan());
    const double total_cost = submit_shard(catalogue_, scheduler, planned.get_plan(), store,
                                           manifest, owns_manifest && manifest.keep_samples);
    summary_ = {manifest.cells.size(), manifest.keep_samples || manifest.shard_count > 1};
    if (owns_manifest) store.set_manifest(std::exchange(manifest, {}));
    result_.statistics.planning_seconds = get_processor_seconds() - start_seconds_;
    controller_.start_monitoring(&store, scheduler, total_cost, owns_manifest);
    if (simulate(planned, scheduler, &store) && options_.return_table &&
        options_.shard.count == 1) {
      result_.table.emplace(store.table(owns_manifest ? *store.get_manifest() : manifest));
    }
  }

  void run_in_memory(const Study& study, PlannedStudy& planned) {
    const StudyManifest manifest = planned.take_manifest();
    if (options_.on_inputs) options_.on_inputs(describe_inputs(study));
    MemoryResultStore store;
    Scheduler scheduler(
        catalogue_, store,
        [&](const std::string& key, Answer answer) { store.set_answer(key, std::move(answer)); },
        {}, [&](const std::string& key) { return store.find_answer(key); });
    std::vector<PendingCell>& cells = planned.get_plan().open;
    const double total_cost = assign_to_shards(cells, 1).front().work;
    for (PendingCell& cell : cells) scheduler.submit(std::move(cell));
    summary_ = {manifest.cells.size(), true};
    result_.statistics.planning_seconds = get_processor_seconds() - start_seconds_;
    controller_.start_monitoring(nullptr, scheduler, total_cost, true);
    const bool is_complete = simulate(planned, scheduler, nullptr);
    if (options_.return_table) {
      result_.table.emplace(store.make_table(manifest, controller_.make_progress(is_complete)));
    }
  }

  /// Runs the queue of `scheduler`, saves, and returns whether the run is complete.
  bool simulate(const PlannedStudy& planned, Scheduler& scheduler, const ResultStore* store) {
    RunStatistics& statistics = result_.statistics;
    RunOutcome outcome{scheduler.queued_work() == 0, {}};
    try {
      if (!outcome.finished) {
        if (options_.on_long_run) report_long_run(scheduler, store);
        const int rank_count = cluster_.get_rank_count();
        const int team_size = options_.team_size > 0
                                  ? options_.team_size
                                  : natural_team_size(scheduler.queued(), rank_count);
        outcome = cluster_.run_workload(catalogue_, scheduler, controller_, team_size,
                                        planned.get_inputs(), options_.on_abort);
        const Teams teams(rank_count, team_size);
        statistics.team_count = teams.count();
        statistics.team_size = teams.size(0);
      }
    } catch (const std::runtime_error&) {
      if (!controller_.has_cancelled()) throw;
    }
    const CommunicationStats& communication = outcome.communication;
    statistics.task_count = communication.task_count;
    statistics.task_bytes = communication.task_bytes;
    statistics.reduction_count = communication.reduction_count;
    statistics.reduction_bytes = communication.reduction_bytes;
    statistics.busy_fraction = communication.busy_fraction;
    statistics.message_seconds = communication.message_seconds;
    statistics.delivery_seconds = communication.delivery_seconds;
    statistics.simulation_seconds = get_processor_seconds() - start_seconds_ -
                                    statistics.planning_seconds - statistics.message_seconds -
                                    statistics.delivery_seconds;
    if (outcome.finished && !scheduler.is_answered()) {
      throw std::logic_error("the queue is empty, but not every cell has its answer");
    }
    controller_.finish_run(outcome.finished);
    statistics.saving_seconds = controller_.get_saving_seconds();
    result_.status = outcome.finished ? RunStatus::complete : controller_.get_stop_status();
    result_.fraction = outcome.finished ? 1 : controller_.get_fraction();
    result_.repetition_count = scheduler.simulated();
    return outcome.finished;
  }

  /// Calls `on_long_run` if the remaining work will take over a minute.
  void report_long_run(const Scheduler& scheduler, const ResultStore* store) {
    constexpr double kLongRunSeconds = 60;
    // Several times the slowest measured rate, so that only a long run spends time on timing.
    constexpr double kMaxSecondsPerCostUnit = 1e-8;
    // Estimates may be too low by this factor.
    constexpr double kMargin = 1.4;
    const int rank_count = cluster_.get_rank_count();
    summary_.planning_seconds =
        result_.statistics.planning_seconds - selection_budget_.get_spent_seconds();
    const double max_seconds =
        kMaxSecondsPerCostUnit * scheduler.estimate_remaining_cost() / rank_count +
        10 * summary_.planning_seconds;
    if (max_seconds < kLongRunSeconds) return;
    const CostEstimate cost =
        estimate_resources(catalogue_, forecast_remaining_cost(scheduler), summary_);
    const double seconds = cost.root_seconds + (cost.core_seconds - cost.root_seconds) / rank_count;
    controller_.set_expected_seconds(seconds);
    if (kMargin * seconds < kLongRunSeconds) return;
    RunEstimate estimate{seconds, cost.root_bytes, cost.rank_bytes, 0};
    if (store == nullptr) {
      estimate.root_bytes += cost.sample_bytes;
    } else {
      estimate.file_bytes = summary_.keep_samples
                                ? store->estimate_commit_bytes() + cost.sample_bytes
                                : cost.file_bytes;
    }
    options_.on_long_run(estimate);
  }

  const Catalogue& catalogue_;
  Cluster& cluster_;
  const RunOptions& options_;
  RunController controller_;
  SelectionBudget selection_budget_;
  double start_seconds_ = get_processor_seconds();
  PlanSummary summary_;
  RunResult result_;
};

RunResult run_on_root(const StudyDefinition& study, const Catalogue& catalogue, Cluster& cluster,
                      const RunOptions& options) {
  RunResult result;
  try {
    cluster.check_math_libraries();
    validate_run_options(options, cluster.get_rank_count());
    result = StudyRun(catalogue, cluster, options).execute(study);
  } catch (const InputError& error) {
    cluster.release_workers({kInputErrorCode, error.what()});
    throw;
  } catch (const std::exception& error) {
    cluster.release_workers({kFailureCode, error.what()});
    throw;
  } catch (...) {
    cluster.release_workers({kFailureCode, "rank 0 threw an exception of unknown type"});
    throw;
  }
  cluster.release_workers({static_cast<int>(result.status)});
  return result;
}

}  // namespace

Executor::Executor() : cluster_(std::make_unique<Cluster>()) {}

Executor::Executor(int communicator) : cluster_(std::make_unique<Cluster>(communicator)) {}

Executor::~Executor() = default;

int Executor::get_rank() const {
  return cluster_->get_rank();
}

int Executor::get_rank_count() const {
  return cluster_->get_rank_count();
}

RunResult run_study(const StudyDefinition& study, const Catalogue& catalogue, Executor& executor,
                    const RunOptions& options) {
  Cluster& cluster = *executor.cluster_;
  if (cluster.get_rank() == 0) return run_on_root(study, catalogue, cluster, options);
  const ReleaseMessage message = cluster.serve_tasks(catalogue, options.stop, options.on_abort);
  if (message.code == kInputErrorCode) throw InputError(message.error);
  if (message.code == kFailureCode) throw std::runtime_error(message.error);
  return {.status = static_cast<RunStatus>(message.code)};
}

RunResult run_study(const StudyDefinition& study, const Catalogue& catalogue,
                    const RunOptions& options) {
  Executor executor;
  return run_study(study, catalogue, executor, options);
}

}  // namespace sotto
