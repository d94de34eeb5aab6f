#pragma once

#include <boost/mpi/communicator.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "engine/sample_set.hpp"
#include "parallel/cluster.hpp"

namespace sotto {

namespace mpi = boost::mpi;

/// Rank 0 sends a leader tasks, and gets a report on each; an empty task ends the team. Every other
/// rank gets exactly one kStopTag and sends exactly one kExitTag, in either order, so no message is
/// left unreceived.
enum Tag { kTaskTag, kReportTag, kStopTag, kExitTag };

/// A Value, with a file given by its digest: every rank has the files' contents from the start.
struct SerializedValue {
  std::string key;
  std::uint32_t alternative = 0;
  double number = 0;
  std::string text;
  std::uint64_t file_digest = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & key & alternative & number & text & file_digest;
  }
};

struct SerializedWorkItem {
  Role role = Role::null;
  std::vector<SerializedValue> values;
  int width = 1;
  std::int64_t machine_tile_count = 1;
  std::uint64_t totals = 0;
  RepetitionRange block;

  static SerializedWorkItem from_item(const WorkItem& item);
  [[nodiscard]] WorkItem to_item(const std::vector<InputFile>& files) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & role & values & width & machine_tile_count & totals & block.first & block.last;
  }
};

using SerializedTask = std::vector<SerializedWorkItem>;

struct TaskReport {
  /// For each work item of the task; empty if the task was abandoned.
  std::vector<std::vector<double>> statistics;
  /// For each work item, the JSON for Workload::deliver_design(), or an empty string.
  std::vector<std::string> designs;
  std::int64_t reduction_count = 0;
  std::int64_t reduction_bytes = 0;
  /// How long the team took.
  double seconds = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & statistics & designs & reduction_count & reduction_bytes & seconds;
  }
};

/// Aborts `communicator`, for a failure after which this rank cannot join a collective operation.
[[noreturn]] void abort_all_ranks(const mpi::communicator& communicator,
                                  const AbortCallback& on_abort, const std::exception& error);
[[noreturn]] void abort_all_ranks(const mpi::communicator& communicator,
                                  const AbortCallback& on_abort, const std::string& message,
                                  bool is_stop_timeout);

/// On a steady clock, from any origin.
double get_wall_seconds();

/// Returns once `is_ready` does, calling it often at first. It sleeps between later calls, where
/// MPI's own waiting would spin and starve ranks that share a core.
void wait_until(const std::function<bool()>& is_ready);

/// A barrier that calls `poll` while it waits.
void wait_at_barrier(const mpi::communicator& ranks, const std::function<void()>& poll);

}  // namespace sotto
