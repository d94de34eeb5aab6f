#include <algorithm>
#include <ctime>
#include <deque>
#include <exception>
#include <format>
#include <iterator>
#include <set>
#include <stdexcept>
#include <utility>

#include "parallel/mpi/ranks.hpp"
#include "parallel/mpi/team.hpp"

namespace sotto {
namespace {

/// The seconds that rank 0 waits for the others after it has saved. slurm/run.sbatch allows 40.
constexpr double kStopTimeoutSeconds = 20;

/// Adds the processor time of `action` to `seconds`.
template <class Action>
void add_processor_time(double& seconds, const Action& action) {
  const std::clock_t start = std::clock();
  action();
  seconds += static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// Dispatches tasks and receives reports. In a small job it does so from inside its own tasks.
class Coordinator final : public MessagePoller {
 public:
  Coordinator(const RankContext& context, Workload& workload, RunMonitor& monitor)
      : context_(context),
        workload_(workload),
        monitor_(monitor),
        tasks_(context.teams.count()),
        task_requests_(context.teams.count()) {
    for (int team = context.teams.has_coordinator() ? 0 : 1; team < context.teams.count(); ++team) {
      idle_teams_.push_back(team);
    }
    for (int rank = 1; rank < get_rank_count(); ++rank) running_ranks_.insert(rank);
    if (!context.teams.has_coordinator())
      local_team_.emplace(context.catalogue, context.team, *this);
  }

  RunOutcome run() {
    const double start = get_wall_seconds();
    while (!stopping_ && (busy_team_count_ > 0 || workload_.queued_work() > 0)) {
      if (local_team_ && workload_.queued_work() > 0) {
        execute_local_task();
        continue;
      }
      wait_until([&] {
        const std::int64_t previous_count = report_count_;
        poll_messages();
        return stopping_ || report_count_ != previous_count;
      });
    }
    const bool finished = !stopping_;
    communication_.busy_fraction =
        busy_seconds_ / ((get_wall_seconds() - start) * context_.teams.workers());
    shutdown_workers();
    if (failure_) std::rethrow_exception(failure_);
    return {finished, communication_};
  }

  void poll_messages() override {
    call_capturing_failure([&] {
      receive_messages();
      if (!stopping_ && !monitor_.should_continue()) stop_run();
      dispatch_tasks();
    });
    check_stop_timeout();
  }

  [[nodiscard]] bool is_stopping() const override { return stopping_; }

  void fail(const std::string& error) override {
    call_capturing_failure([&] { throw std::runtime_error(error); });
  }

 private:
  /// The first failure is kept until every rank has stopped.
  void call_capturing_failure(const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
      if (!stopping_) call_capturing_failure([&] { stop_run(); });
    }
  }

  void stop_run() {
    if (std::exchange(stopping_, true)) return;
    send_stop_requests();
    monitor_.save();
  }

  /// A rank on an unreachable host would otherwise keep a stopped run from ever exiting.
  void check_stop_timeout() {
    if (!stopping_ || running_ranks_.empty()) return;
    if (!stop_deadline_) stop_deadline_ = get_wall_seconds() + kStopTimeoutSeconds;
    if (get_wall_seconds() < *stop_deadline_) return;
    std::string reason = "the run was stopped";
    try {
      if (failure_) std::rethrow_exception(failure_);
    } catch (const std::exception& error) {
      reason = std::format("an error ({})", error.what());
    }
    abort_all_ranks(*context_.world, context_.on_abort,
                    std::format("rank {} did not respond within {} s after {}; the same command "
                                "resumes from what is saved",
                                *running_ranks_.begin(), kStopTimeoutSeconds, reason),
                    !failure_);
  }

  void send_stop_requests() {
    if (!stop_requests_.empty()) return;
    // Not blocking: a rank may have died, and saving must not wait for it.
    for (int rank = 1; rank < get_rank_count(); ++rank)
      stop_requests_.push_back(context_.world->isend(rank, kStopTag));
  }

  [[nodiscard]] int get_rank_count() const { return context_.world ? context_.world->size() : 1; }

  SerializedTask get_next_task(int team) {
    tasks_[team] = workload_.take(context_.teams.task_work(team, workload_.queued_work()),
                                  context_.teams.size(team));
    SerializedTask serialized;
    std::ranges::transform(tasks_[team], std::back_inserter(serialized),
                           SerializedWorkItem::from_item);
    return serialized;
  }

  void dispatch_tasks() {
    for (; !stopping_ && !idle_teams_.empty() && workload_.queued_work() > 0;
         idle_teams_.pop_front()) {
      const int team = idle_teams_.front();
      // Not blocking: a long message would wait for a leader that sleeps, or has died.
      add_processor_time(communication_.message_seconds, [&] {
        task_requests_[team] =
            context_.world->isend(context_.teams.leader(team), kTaskTag, get_next_task(team));
      });
      ++busy_team_count_;
    }
  }

  void receive_messages() {
    if (!context_.world) return;
    // A bounded number, so that a busy run still reaches its monitor.
    for (int i = 0; i < get_rank_count(); ++i) {
      const auto status = context_.world->iprobe();
      if (!status) return;
      if (status->tag() == kExitTag) {
        std::string error;
        context_.world->recv(status->source(), kExitTag, error);
        running_ranks_.erase(status->source());
        if (!error.empty()) throw std::runtime_error(error);
        if (stop_requests_.empty()) stop_run();
        continue;
      }
      TaskReport report;
      const int team = context_.teams.team_of(status->source());
      add_processor_time(communication_.message_seconds, [&] {
        context_.world->recv(status->source(), kReportTag, report);
        task_requests_[team].wait();
      });
      const std::vector<WorkItem> task = std::move(tasks_[team]);
      --busy_team_count_;
      idle_teams_.push_back(team);
      dispatch_tasks();
      accept_report(team, task, std::move(report));
    }
  }

  void accept_report(int team, const std::vector<WorkItem>& task, TaskReport report) {
    ++report_count_;
    busy_seconds_ += report.seconds * context_.teams.size(team);
    communication_.task_count += 1;
    communication_.reduction_count += report.reduction_count;
    communication_.reduction_bytes += report.reduction_bytes;
    // Only a rank that is stopping abandons a task, and its exit message may still be on the way.
    if (report.statistics.empty()) stop_run();
    for (std::size_t i = 0; i < report.statistics.size(); ++i) {
      communication_.task_bytes += static_cast<std::int64_t>(
          task[i].set->key().size() + sizeof(double) * report.statistics[i].size());
      add_processor_time(communication_.delivery_seconds, [&] {
        if (std::string& json = report.designs[i]; !json.empty()) {
          workload_.deliver_design(*task[i].set, Description::from_json(std::move(json)));
        }
        workload_.deliver(task[i], std::move(report.statistics[i]));
      });
    }
  }

  void execute_local_task() try {
    SerializedTask serialized = get_next_task(0);
    dispatch_tasks();
    local_team_->broadcast_task(serialized);
    TaskReport report = local_team_->execute_task(tasks_[0]);
    call_capturing_failure([&] { accept_report(0, tasks_[0], std::move(report)); });
  } catch (const std::exception& error) {
    call_capturing_failure([&] { stop_run(); });
    if (!context_.world) throw;
    abort_all_ranks(*context_.world, context_.on_abort, error);
  }

  void shutdown_workers() {
    send_stop_requests();
    wait_until([&] {
      call_capturing_failure([&] { receive_messages(); });
      check_stop_timeout();
      return busy_team_count_ == 0 && running_ranks_.empty();
    });
    for (mpi::request& request : stop_requests_) request.wait();
    SerializedTask empty_task;
    for (const int team : idle_teams_)
      context_.world->send(context_.teams.leader(team), kTaskTag, empty_task);
    stopping_ = true;
    if (local_team_) local_team_->broadcast_task(empty_task);
  }

  const RankContext& context_;
  Workload& workload_;
  RunMonitor& monitor_;
  std::optional<Team> local_team_;
  std::vector<std::vector<WorkItem>> tasks_;
  std::vector<mpi::request> task_requests_;
  std::deque<int> idle_teams_;
  std::vector<mpi::request> stop_requests_;
  int busy_team_count_ = 0;
  /// The ranks whose exit message has not arrived.
  std::set<int> running_ranks_;
  std::optional<double> stop_deadline_;
  std::int64_t report_count_ = 0;
  double busy_seconds_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  CommunicationStats communication_;
};

}  // namespace

RunOutcome run_coordinator(const RankContext& context, Workload& workload, RunMonitor& monitor) {
  return Coordinator(context, workload, monitor).run();
}

}  // namespace sotto
