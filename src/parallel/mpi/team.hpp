#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/simulator.hpp"
#include "parallel/mpi/messages.hpp"

namespace sotto {

/// Handles this rank's messages while it works on a task.
class MessagePoller {
 public:
  virtual ~MessagePoller() = default;

  /// Handles pending messages without blocking, and never throws.
  virtual void poll_messages() = 0;
  [[nodiscard]] virtual bool is_stopping() const = 0;
  /// Stops the run with this error.
  virtual void fail(const std::string& error) = 0;
};

/// Executes tasks together with the other ranks of a team. Even if a rank's part of a task
/// fails, it joins every collective operation, so that none is left waiting.
class Team {
 public:
  /// `ranks` is absent for a team of one.
  Team(const Catalogue& catalogue, std::optional<mpi::communicator> ranks, MessagePoller& poller);

  /// Every rank passes the same task; the leader gets the results.
  TaskReport execute_task(const std::vector<WorkItem>& task);
  /// Sends the leader's task to the other ranks.
  void broadcast_task(SerializedTask& task);

 private:
  struct Abandoned {};

  void call_unless_abandoned(const std::function<void()>& action);
  /// Empty unless `item` is the first of a null or loss set.
  std::string describe_design(const WorkItem& item);
  Simulator& get_simulator(const SampleSet& set);
  std::vector<double> split_machines(const WorkItem& item, TaskReport& report);
  std::vector<double> split_repetitions(const WorkItem& item, int slice_index);
  void wait_for_team();

  const Catalogue* catalogue_;
  std::optional<mpi::communicator> ranks_;
  int rank_;
  int size_;
  MessagePoller* poller_;
  PollCallback poll_callback_;
  std::optional<Simulator> simulator_;
  bool abandoned_ = false;
};

}  // namespace sotto
