#include "api/run_controller.hpp"

#include <algorithm>
#include <stdexcept>

#include "api/version.hpp"
#include "engine/cost.hpp"
#include "parallel/cluster.hpp"

namespace sotto {
namespace {

/// Rewriting the file may take this fraction of the time since it was last rewritten.
constexpr double kMaxCommitFraction = 0.005;
/// mpirun kills its ranks soon after it forwards SIGTERM: 1 s in Open MPI 4, and 0.25 s in 5.
constexpr double kMaxCommitSecondsAtStop = 0.3;
/// The processor time for which planning and fingerprinting continue after a stop is due. It lets
/// a small study create its file, and finished tasks be stored.
constexpr double kCancellationGraceSeconds = 0.25;

}  // namespace

Progress add_provenance(Progress progress) {
  progress.program_version = get_program_version();
  progress.commit = get_program_commit();
  progress.mpi_library = Cluster::get_library_version();
  return progress;
}

RunController::RunController(const RunOptions& options, int rank_count)
    : options_(&options), rank_count_(rank_count) {}

void RunController::start_monitoring(ResultStore* store, const Scheduler& scheduler,
                                     double total_cost, bool owns_manifest) {
  store_ = store;
  scheduler_ = &scheduler;
  total_cost_ = total_cost;
  owns_manifest_ = owns_manifest;
  previous_progress_ = add_provenance(store != nullptr ? store->progress() : Progress{});
  next_checkpoint_time_ = get_elapsed_seconds() + options_->checkpoint_seconds;
  initial_fraction_ = get_fraction();
  if (store == nullptr || scheduler.queued_work() == 0) return;
  // From here on a new file exists, and readers see the study that is running.
  store->set_progress(make_progress(false));
  store->sets().empty() || (owns_manifest && !store->get_exposed_tables().empty()) ? commit_file()
                                                                                   : save();
}

double RunController::get_elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

double RunController::get_fraction() const {
  return total_cost_ > 0 ? std::max(0.0, 1 - scheduler_->estimate_remaining_cost() / total_cost_)
                         : 1;
}

bool RunController::is_stop_due() {
  if (options_->stop.stop_requested()) return true;
  if (get_elapsed_seconds() < options_->time_limit_seconds.value_or(kUnlimited)) return false;
  stop_status_ = RunStatus::time_limit_reached;
  return true;
}

void RunController::cancel_if_overdue() {
  if (!is_stop_due()) return;
  // A limit of 0 asks whether anything is left to simulate, which only a complete plan can tell.
  if (!options_->stop.stop_requested() && options_->time_limit_seconds == 0) return;
  if (!cancellation_deadline_) {
    cancellation_deadline_ = get_processor_seconds() + kCancellationGraceSeconds;
  }
  if (get_processor_seconds() < *cancellation_deadline_) return;
  has_cancelled_ = true;
  throw CancelledError();
}

bool RunController::should_continue() {
  if (is_stop_due()) return false;
  const double now = get_elapsed_seconds();
  if (store_ != nullptr && now >= next_checkpoint_time_) {
    save();
    // Rank 0 polls nothing during a rewrite, which must therefore end before the time limit.
    const double limit = options_->time_limit_seconds.value_or(kUnlimited);
    commit_file_if_within(std::min(kMaxCommitFraction * (now - last_commit_time_), limit - now));
    next_checkpoint_time_ = get_elapsed_seconds() + options_->checkpoint_seconds;
  }
  report_progress(get_fraction(), false);
  return true;
}

void RunController::report_progress(double fraction, bool is_final) const {
  if (!options_->on_progress) return;
  options_->on_progress(
      {get_elapsed_seconds(), fraction, initial_fraction_, expected_seconds_, is_final});
}

Progress RunController::make_progress(bool is_complete) const {
  Progress progress = previous_progress_;
  if (owns_manifest_) {
    progress.complete = is_complete;
    progress.fraction = is_complete ? 1 : get_fraction();
  }
  progress.wall_seconds += get_elapsed_seconds();
  progress.core_seconds += get_elapsed_seconds() * rank_count_;
  progress.ranks = rank_count_;
  return progress;
}

void RunController::save() {
  if (store_ == nullptr) return;
  const double start = get_elapsed_seconds();
  store_->set_progress(make_progress(false));
  store_->checkpoint();
  saving_seconds_ += get_elapsed_seconds() - start;
}

double RunController::estimate_commit_seconds() const {
  return std::max(last_commit_seconds_, store_->estimate_commit_bytes() / kDiskBytesPerSecond);
}

void RunController::commit_file() {
  const double start = get_elapsed_seconds();
  store_->commit_file();
  last_commit_time_ = get_elapsed_seconds();
  last_commit_seconds_ = last_commit_time_ - start;
  saving_seconds_ += last_commit_seconds_;
}

// A run inside a larger study commits only at its end: if the larger one is complete and keeps only
// summaries, a rewrite drops the repetitions that this run still needs.
void RunController::commit_file_if_within(double allowed_seconds) {
  if (owns_manifest_ && estimate_commit_seconds() < allowed_seconds) commit_file();
}

void RunController::finish_run(bool is_complete) {
  if (store_ != nullptr) save_final_state(is_complete);
  report_progress(is_complete ? 1 : get_fraction(), true);
}

void RunController::save_final_state(bool is_complete) {
  if (!is_complete) {
    save();
    commit_file_if_within(kMaxCommitSecondsAtStop);
    return;
  }
  const bool has_simulated = scheduler_->simulated() > 0;
  // The job may be killed during a long rewrite.
  if (has_simulated && estimate_commit_seconds() > kMaxCommitSecondsAtStop) save();
  if (has_simulated || (owns_manifest_ && !previous_progress_.complete)) {
    store_->set_progress(make_progress(true));
  }
  // A run that only read a larger study's file leaves it unchanged.
  if (!owns_manifest_ && !has_simulated && store_->get_exposed_tables().empty()) return;
  try {
    commit_file();
  } catch (const std::runtime_error&) {
    // There may be space for the new repetitions, though not for a second copy of the file.
    save();
    throw;
  }
}

}  // namespace sotto
