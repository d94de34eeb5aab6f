#include <stdexcept>
#include <utility>

#include "core/cancellation.hpp"
#include "parallel/mpi/ranks.hpp"
#include "parallel/mpi/team.hpp"

namespace sotto {
namespace {

/// A rank other than 0: it performs its team's tasks until it gets an empty one.
class Worker final : public MessagePoller {
 public:
  Worker(const RankContext& context, std::stop_token stop)
      : world_(*context.world),
        is_leader_(context.team->rank() == 0),
        stop_(std::move(stop)),
        team_(context.catalogue, context.team, *this) {}

  void run(const std::vector<InputFile>& files) {
    // The team abandons its task on the exception. fail() ignores it, as the exit message is sent.
    const CancellationScope cancellation([this] {
      poll_messages();
      if (is_stopping()) throw std::runtime_error("the run is stopping");
    });
    for (SerializedTask serialized = get_next_task(); !serialized.empty();
         serialized = get_next_task()) {
      std::vector<WorkItem> task;
      for (const SerializedWorkItem& item : serialized) task.push_back(item.to_item(files));
      const TaskReport report = team_.execute_task(task);
      if (is_leader_) world_.send(0, kReportTag, report);
    }
    if (!has_received_stop_) world_.recv(0, kStopTag);
    if (exit_request_) exit_request_->wait();
  }

  void poll_messages() override {
    if (!has_received_stop_ && world_.iprobe(0, kStopTag)) {
      world_.recv(0, kStopTag);
      has_received_stop_ = true;
    }
    if (has_received_stop_ || stop_.stop_requested()) fail("");
  }

  [[nodiscard]] bool is_stopping() const override { return exit_request_.has_value(); }

  void fail(const std::string& error) override {
    // Not blocking: rank 0 may be in a collective operation that this rank has yet to join.
    if (!exit_request_) exit_request_ = world_.isend(0, kExitTag, error);
  }

 private:
  SerializedTask get_next_task() {
    SerializedTask task;
    if (is_leader_) {
      wait_until([&] {
        poll_messages();
        return world_.iprobe(0, kTaskTag).has_value();
      });
      world_.recv(0, kTaskTag, task);
    }
    team_.broadcast_task(task);
    return task;
  }

  const mpi::communicator& world_;
  bool is_leader_;
  std::stop_token stop_;
  bool has_received_stop_ = false;
  std::optional<mpi::request> exit_request_;
  Team team_;
};

}  // namespace

void run_worker(const RankContext& context, const std::vector<InputFile>& files,
                const std::stop_token& stop) {
  Worker(context, stop).run(files);
}

}  // namespace sotto
