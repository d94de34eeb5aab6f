#pragma once

#include <cstddef>
#include <vector>

#include "study/plan.hpp"

namespace sotto {

/// One job's part of a study.
struct ShardAssignment {
  /// The indices of the pending cells that this shard answers alone.
  std::vector<std::size_t> evaluator_indices;
  /// This shard's part of the repetitions that the other cells need.
  std::vector<WorkItem> pieces;
  double work = 0;
};

/// Divides `pending_cells` into `shard_count` shards of about equal cost. The cost model is fixed,
/// so every job computes the same division. Adaptive cells are not split, nor is any cell if
/// `has_private_table`.
std::vector<ShardAssignment> assign_to_shards(const std::vector<PendingCell>& pending_cells,
                                              int shard_count, bool has_private_table = false);

}  // namespace sotto
