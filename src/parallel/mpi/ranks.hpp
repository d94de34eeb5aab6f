#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "parallel/cluster.hpp"
#include "parallel/mpi/messages.hpp"
#include "parallel/teams.hpp"

namespace sotto {

/// What a rank needs to take part in a run.
struct RankContext {
  const Catalogue& catalogue;
  const AbortCallback& on_abort;
  Teams teams;
  /// Both are absent in a cluster of one; `team` also for a rank 0 that only coordinates.
  std::optional<mpi::communicator> world;
  std::optional<mpi::communicator> team;
};

/// Rank 0's side of a run.
RunOutcome run_coordinator(const RankContext& context, Workload& workload, RunMonitor& monitor);

/// The side of every other rank.
void run_worker(const RankContext& context, const std::vector<InputFile>& files,
                const std::stop_token& stop);

}  // namespace sotto
