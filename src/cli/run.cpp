// The commands that write a result file.

#include <format>
#include <iostream>
#include <print>

#include "cli/commands.hpp"
#include "cli/formatting.hpp"
#include "cli/progress.hpp"
#include "cli/stopping.hpp"
#include "parallel/mpi_session.hpp"

namespace sotto {
namespace {

/// Rank 0 broadcasts this, instead of an exit code, to start a run.
constexpr int kStartRun = -1;

void abort_run(const std::string& message, bool is_stop_timeout) {
  print_warning(message);
  MpiSession::abort_job(is_stop_timeout ? kStoppedEarly : kFailed);
}

Executor make_executor(const MpiSession& session) {
  const std::optional<int> communicator = session.get_communicator();
  return communicator ? Executor(*communicator) : Executor();
}

void print_run_statistics(const RunResult& result) {
  const RunStatistics& statistics = result.statistics;
  if (statistics.team_count > 0) {
    std::print(
        stderr,
        "traffic: teams={} team_size={} tasks={} task_bytes={} reductions={} reduction_bytes={}\n",
        statistics.team_count, statistics.team_size, statistics.task_count, statistics.task_bytes,
        statistics.reduction_count, statistics.reduction_bytes);
  }
  std::print(
      stderr,
      "timing: wall={:.4g} busy_share={:.3f} planning={:.4g} simulating={:.4g} messages={:.4g} "
      "delivery={:.4g} saving={:.4g}\n",
      result.wall_seconds, statistics.busy_fraction, statistics.planning_seconds,
      statistics.simulation_seconds, statistics.message_seconds, statistics.delivery_seconds,
      statistics.saving_seconds);
}

void print_run_estimate(const RunEstimate& estimate, int rank_count) {
  std::cerr << std::format(
      "sotto: this run will take about {} on {} rank{}, with {} of memory{} and a file of {}\n",
      format_duration(estimate.wall_seconds), rank_count, rank_count == 1 ? "" : "s",
      format_bytes(estimate.root_bytes),
      rank_count == 1
          ? ""
          : std::format(" on rank 0, {} on each other,", format_bytes(estimate.rank_bytes)),
      format_bytes(estimate.file_bytes));
}

/// Returns the exit code. Unlike std::print, std::cerr does not throw if its pipe has closed.
int print_run_result(const RunResult& result, const RunArguments& arguments,
                     const char* time_limit_name) {
  const char* stop_reason =
      result.status == RunStatus::time_limit_reached ? time_limit_name : "a signal";
  if (result.stopped_during_planning) {
    std::cerr << std::format("sotto: stopped by {} during planning, with nothing new to save\n",
                             stop_reason);
    return kStoppedEarly;
  }
  if (arguments.show_traffic) print_run_statistics(result);
  const std::string path = result.output.value_or("").string();
  if (result.status != RunStatus::complete) {
    std::cerr << std::format(
        "sotto: stopped by {} with {:.0f}% saved in {}; the same command resumes\n", stop_reason,
        100 * result.fraction, path);
    return kStoppedEarly;
  }
  if (arguments.quiet) return kSuccess;
  if (result.table) result.table->write_summary(std::cout);
  std::cout.flush();
  // A reader such as `head` needs no more of the table.
  if (has_broken_pipe()) std::cout.clear();
  std::cerr << std::format(
      "sotto: simulated {} repetitions in {}; {} in {}\n", result.repetition_count,
      format_duration(result.wall_seconds),
      arguments.options.shard.count == 1 ? "results are" : "the shard, for `sotto merge`, is",
      path);
  return kSuccess;
}

}  // namespace

int serve_run_command(const Catalogue& catalogue, MpiSession& session) {
  const RunOptions options{.stop = install_stop_handlers(), .on_abort = abort_run};
  for (;;) {
    if (const int code = session.broadcast_value(0); code != kStartRun) return code;
    Executor executor = make_executor(session);
    try {
      run_study({}, catalogue, executor, options);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
      // Rank 0 prints the error.
    }
  }
}

int run_command(const Catalogue& catalogue, MpiSession& session, const RunArguments& arguments) {
  if (!session.check_launcher(arguments.options.shard.count > 1)) return kBadInput;
  const StudyDefinition study = parse_study_arguments(arguments.study);
  RunOptions options = arguments.options;
  if (!arguments.output.empty()) options.output = arguments.output;
  options.use_default_output = true;
  options.return_table = !arguments.quiet;
  options.stop = install_stop_handlers();
  options.on_warning = print_warning;
  options.on_abort = abort_run;
  const char* time_limit_name = "the time limit";
  if (const std::optional<double> seconds = get_slurm_time_limit();
      seconds && *seconds < options.time_limit_seconds.value_or(kUnlimited)) {
    options.time_limit_seconds = seconds;
    time_limit_name = "the approaching end of the Slurm job";
  }

  session.broadcast_value(kStartRun);
  Executor executor = make_executor(session);
  ProgressDisplay display;
  if (!arguments.quiet) {
    options.on_inputs = print_input_descriptions;
    options.on_progress = [&](const RunProgress& progress) { display.show_progress(progress); };
    options.on_long_run = [&](const RunEstimate& estimate) {
      print_run_estimate(estimate, executor.get_rank_count());
    };
  }
  return print_run_result(run_study(study, catalogue, executor, options), arguments,
                          time_limit_name);
}

int merge_command(const Catalogue& catalogue, const MergeArguments& arguments) {
  MergeOptions options = arguments.options;
  options.return_table = !arguments.quiet;
  options.on_warning = print_warning;
  const std::vector<std::filesystem::path> shards(arguments.shards.begin(), arguments.shards.end());
  const std::optional<ResultTable> table =
      merge_shards(shards, arguments.output, catalogue, options);
  if (table) table->write_summary(std::cout);
  return kSuccess;
}

}  // namespace sotto
