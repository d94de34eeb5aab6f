/// @file
/// Running, merging and estimating the cost of a study.

#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sotto/api/study.hpp"
#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// Part `index` of a study that is divided into `count` independent jobs.
struct Shard {
  static constexpr int kMaxCount = 100'000;

  int index = 0;
  int count = 1;
};

/// The state of a run in progress.
struct RunProgress {
  double elapsed_seconds = 0;
  /// The fraction of the estimated cost that is done, now and when this run started.
  double fraction = 0;
  double initial_fraction = 0;
  /// The predicted duration, or 0. It is computed only for RunOptions::on_long_run.
  double expected_seconds = 0;
  /// True in the last report, which follows the final save.
  bool is_final = false;
};

/// The predicted resources of the remainder of a run, on its executor.
struct RunEstimate {
  double wall_seconds = 0;
  /// Peak memory on rank 0, and on each other rank.
  double root_bytes = 0;
  double rank_bytes = 0;
  double file_bytes = 0;
};

/// Receives a warning about a result file, such as a journal that was not used.
using WarningCallback = std::function<void(const std::string& message)>;
/// Receives descriptions of the rows and columns that a study reads from its input files.
using InputsCallback = std::function<void(const std::vector<std::string>& descriptions)>;

/// The options of run_study(). Ranks other than 0 read only `stop` and `on_abort`.
/// Callbacks run on the calling thread.
struct RunOptions {
  /// The result file, which is resumed if it exists. Without one, results stay in memory.
  std::optional<std::filesystem::path> output{};
  /// If `output` is absent, write to NAME.h5 or NAME.I-of-N.h5, after the study's name.
  bool use_default_output = false;
  /// Discard the contents of the result file.
  bool overwrite = false;
  /// Accept stored results of a user-defined model or protocol from another build.
  bool allow_other_build = false;
  /// More than one shard requires a result file.
  Shard shard{};
  /// The number of ranks that share the machines of a repetition; 0 to choose automatically.
  int team_size = 0;
  double checkpoint_seconds = 60;
  /// Save and stop after this wall time. A limit of 0 plans the study and simulates nothing.
  std::optional<double> time_limit_seconds{};
  /// Whether to fill RunResult::table.
  bool return_table = true;
  /// A request on any rank saves and stops the run.
  std::stop_token stop{};

  /// Called every few milliseconds. An exception from it saves the run and is rethrown.
  std::function<void(const RunProgress&)> on_progress{};
  /// Called before simulating, if that is predicted to take about a minute or more.
  std::function<void(const RunEstimate&)> on_long_run{};
  InputsCallback on_inputs{};
  WarningCallback on_warning{};
  /// Called before MPI_Abort, when a rank is unresponsive or cannot join a collective operation.
  /// `is_stop_timeout` is true if nothing failed, but a rank did not answer a stop request.
  std::function<void(const std::string& message, bool is_stop_timeout)> on_abort{};
};

enum class RunStatus : std::uint8_t { complete, stop_requested, time_limit_reached };

/// Communication and timing of a run, as docs/clusters.md defines them for `--traffic`.
struct RunStatistics {
  /// Both are 0 if there was nothing to simulate.
  int team_count = 0;
  int team_size = 0;
  std::int64_t task_count = 0;
  std::int64_t task_bytes = 0;
  std::int64_t reduction_count = 0;
  std::int64_t reduction_bytes = 0;
  /// The fraction of the teams' time that was spent on tasks.
  double busy_fraction = 0;
  /// Processor time on rank 0.
  double planning_seconds = 0;
  double simulation_seconds = 0;
  double message_seconds = 0;
  double delivery_seconds = 0;
  /// Wall time on rank 0.
  double saving_seconds = 0;
};

/// The outcome of run_study(). Ranks other than 0 receive only `status`.
struct RunResult {
  RunStatus status = RunStatus::complete;
  /// If true, the run simulated and saved nothing.
  bool stopped_during_planning = false;
  /// Absent for a shard, and for a stopped run with a result file: see read_results().
  std::optional<ResultTable> table{};
  /// The result file, if any.
  std::optional<std::filesystem::path> output{};
  /// The fraction of the estimated cost that is done, including that of earlier runs.
  double fraction = 0;
  /// The repetitions that this call simulated, summed over the sample sets.
  std::int64_t repetition_count = 0;
  double wall_seconds = 0;
  RunStatistics statistics{};
};

class Cluster;

/// The processes that run a study. It can run any number of studies, one at a time.
class Executor {
 public:
  /// The calling thread alone. It does not need MPI to be initialised.
  Executor();
  /// The ranks of an MPI intracommunicator, which is duplicated. This is a collective operation.
  /// The caller initialises MPI, with MPI_THREAD_FUNNELED or higher, and finalises it.
  /// @param communicator The result of MPI_Comm_c2f(), or of mpi4py's Comm.py2f().
  /// @throws std::invalid_argument if MPI is not active, or for a null or intercommunicator.
  explicit Executor(int communicator);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  [[nodiscard]] int get_rank() const;
  [[nodiscard]] int get_rank_count() const;

 private:
  friend RunResult run_study(const StudyDefinition& study, const Catalogue& catalogue,
                             Executor& executor, const RunOptions& options);

  std::unique_ptr<Cluster> cluster_;
};

/// Simulates a study, or the part of it that the result file lacks. Every rank of `executor` must
/// call it, and an error on any rank is thrown on all of them.
/// @param study The study. Only rank 0 reads it.
/// @param catalogue The models and protocols; the same on every rank.
/// @param executor The processes to use. The results do not depend on it.
/// @param options The output, limits and callbacks.
RunResult run_study(const StudyDefinition& study, const Catalogue& catalogue, Executor& executor,
                    const RunOptions& options = {});

/// Runs a study on the calling thread.
/// @param study The study.
/// @param catalogue The models and protocols.
/// @param options The output, limits and callbacks.
RunResult run_study(const StudyDefinition& study, const Catalogue& catalogue,
                    const RunOptions& options = {});

/// The options of merge_shards(). Those shared with RunOptions have the same meaning.
struct MergeOptions {
  bool overwrite = false;
  bool allow_other_build = false;
  bool return_table = true;
  /// A request throws CancelledError. The shards are unchanged, and the merge can be repeated.
  std::stop_token stop{};
  /// Called after each shard is copied.
  std::function<void(std::size_t merged_count, std::size_t shard_count)> on_progress{};
  WarningCallback on_warning{};
};

/// Merges the complete shards of one study into a result file.
/// @param shards The shards' files, in any order.
/// @param output The result file.
/// @param catalogue The models and protocols that the shards were run with.
/// @param options The flags and callbacks.
/// @return The results, if `options.return_table` is set.
std::optional<ResultTable> merge_shards(const std::vector<std::filesystem::path>& shards,
                                        const std::filesystem::path& output,
                                        const Catalogue& catalogue,
                                        const MergeOptions& options = {});

/// The planned cells of a study.
struct StudyOverview {
  struct Cell {
    /// The engine that was selected; empty if the cell has none.
    std::string engine;
    /// Empty unless the cell is skipped.
    std::string skip_reason;
  };

  std::string name;
  std::vector<GridAxis> axes;
  /// In row-major order of `axes`.
  std::vector<Cell> cells;
  /// The number of cells to simulate, counting identical ones once.
  std::size_t distinct_cell_count = 0;
};

/// The predicted resources of a whole study, on cores like the calling one.
struct CostEstimate {
  /// Processor time summed over the ranks, and the part that only rank 0 can do.
  double core_seconds = 0;
  double root_seconds = 0;
  /// Peak memory on each rank and on rank 0. It includes the calling process's peak so far.
  double rank_bytes = 0;
  double root_bytes = 0;
  /// The size of all repetitions' statistics, which a run without a result file keeps in memory.
  double sample_bytes = 0;
  double file_bytes = 0;
  /// The number of ranks beyond which the run gains little.
  double max_useful_ranks = 1;
  /// Whether cells with a `precision` are priced at a power of 1/2, the most expensive case.
  bool assumes_half_power = false;
};

/// The options of estimate_cost().
struct EstimateOptions {
  /// A request throws CancelledError.
  std::stop_token stop{};
  InputsCallback on_inputs{};
  /// Called once the study is validated and planned, before it is timed.
  std::function<void(const StudyOverview&)> on_planned{};
};

/// Validates a study, and predicts its cost by timing parts of it for a few seconds at most.
/// @param study The study.
/// @param catalogue The models and protocols.
/// @param options The stop token and callbacks.
CostEstimate estimate_cost(const StudyDefinition& study, const Catalogue& catalogue,
                           const EstimateOptions& options = {});

}  // namespace sotto
