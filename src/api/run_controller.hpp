#pragma once

#include <chrono>
#include <optional>

#include "core/cancellation.hpp"
#include "sotto/api/run.hpp"
#include "storage/store.hpp"
#include "study/scheduler.hpp"

namespace sotto {

/// A conservative estimate of a shared file system's write speed.
inline constexpr double kDiskBytesPerSecond = 100e6;

/// Checkpoints a run, reports its progress, and stops it on request or at its time limit.
class RunController final : public RunMonitor {
 public:
  /// Starts the clock. From then on, a computation that overruns a stop is cancelled by an
  /// exception: see has_cancelled().
  RunController(const RunOptions& options, int rank_count);

  /// Ends the planning phase. `store` is null for a run in memory. `total_cost` is that of the
  /// whole shard, of which `scheduler` holds the remainder. Unless `owns_manifest`, the stored
  /// progress belongs to a larger study and is preserved.
  void start_monitoring(ResultStore* store, const Scheduler& scheduler, double total_cost,
                        bool owns_manifest);
  void set_expected_seconds(double seconds) { expected_seconds_ = seconds; }
  bool should_continue() override;
  void save() override;
  /// Writes the result file or, after a stop, only the journal of a large one.
  void finish_run(bool is_complete);

  [[nodiscard]] double get_elapsed_seconds() const;
  [[nodiscard]] double get_fraction() const;
  /// The time spent on checkpoints and on writing the file.
  [[nodiscard]] double get_saving_seconds() const { return saving_seconds_; }
  /// The progress record of all runs so far, including this one.
  [[nodiscard]] Progress make_progress(bool is_complete) const;
  /// The status of the run if it does not complete.
  [[nodiscard]] RunStatus get_stop_status() const { return stop_status_; }
  [[nodiscard]] bool is_planning() const { return scheduler_ == nullptr; }
  /// Whether the exception in flight, which other code may have wrapped, is due to a stop.
  [[nodiscard]] bool has_cancelled() const { return has_cancelled_; }

 private:
  [[nodiscard]] bool is_stop_due();
  void cancel_if_overdue();
  void report_progress(double fraction, bool is_final) const;
  void save_final_state(bool is_complete);
  [[nodiscard]] double estimate_commit_seconds() const;
  void commit_file();
  void commit_file_if_within(double allowed_seconds);

  const RunOptions* options_;
  int rank_count_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  RunStatus stop_status_ = RunStatus::stop_requested;
  /// The processor time from which to cancel; set when a poll first finds that a stop is due.
  std::optional<double> cancellation_deadline_;
  bool has_cancelled_ = false;
  CancellationScope cancellation_{[this] { cancel_if_overdue(); }};

  ResultStore* store_ = nullptr;
  const Scheduler* scheduler_ = nullptr;
  double total_cost_ = 0;
  bool owns_manifest_ = true;
  Progress previous_progress_;
  double initial_fraction_ = 0;
  double expected_seconds_ = 0;
  double next_checkpoint_time_ = 0;
  double saving_seconds_ = 0;
  double last_commit_time_ = 0;
  double last_commit_seconds_ = 0;
};

/// Fills in the program's version, commit and MPI library.
Progress add_provenance(Progress progress);

}  // namespace sotto
