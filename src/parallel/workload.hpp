#pragma once

#include <vector>

#include "engine/sample_set.hpp"
#include "sotto/core/description.hpp"

namespace sotto {

/// The repetitions that a run needs, as rank 0 sees them. Results may call for more.
class Workload {
 public:
  virtual ~Workload() = default;

  /// The work that is needed and has not been taken.
  [[nodiscard]] virtual double queued_work() const = 0;
  /// Items whose estimated cost is about `work`, or of more if a team of this size would not be
  /// kept busy.
  virtual std::vector<WorkItem> take(double work, int team_size) = 0;
  virtual void deliver(const WorkItem& item, std::vector<double> statistics) = 0;
  /// Comes before deliver() for the first item of a null or loss set. The team that simulates it
  /// describes the design, since that can need the simulated null moments of its totals.
  virtual void deliver_design(const SampleSet& /*set*/, const Description& /*design*/) {}
};

/// Monitors a run from rank 0.
class RunMonitor {
 public:
  virtual ~RunMonitor() = default;

  /// Called every few milliseconds. Returning false stops the run.
  virtual bool should_continue() = 0;
  /// Called once if the run is to stop early, before waiting for ranks that may have died.
  virtual void save() = 0;
};

}  // namespace sotto
