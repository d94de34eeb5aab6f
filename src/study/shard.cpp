#include "study/shard.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace sotto {
namespace {

/// Longest processing time first: each cell goes to the shard with the least cost so far (Graham,
/// 1969).
void assign_indivisible_cells(const std::vector<PendingCell>& pending_cells,
                              bool (*is_indivisible)(const CellEvaluator&),
                              std::vector<ShardAssignment>& shards) {
  std::vector<std::pair<double, std::size_t>> cells_by_cost;
  for (std::size_t i = 0; i < pending_cells.size(); ++i) {
    if (!is_indivisible(*pending_cells[i].evaluator)) continue;
    double cost = pending_cells[i].evaluator->estimate_later_cost();
    for (const WorkItem& item : pending_cells[i].evaluator->needs()) cost += item.work();
    cells_by_cost.emplace_back(-cost, i);
  }
  std::ranges::sort(cells_by_cost);
  std::set<std::pair<const ShardAssignment*, std::string>> assigned_sets;
  for (const auto& [negated_cost, index] : cells_by_cost) {
    ShardAssignment& shard = *std::ranges::min_element(shards, {}, &ShardAssignment::work);
    shard.evaluator_indices.push_back(index);
    shard.work -= negated_cost;
    if (is_adaptive(*pending_cells[index].evaluator)) continue;
    // A shard simulates a set once, however many of its cells need it.
    for (const WorkItem& item : pending_cells[index].evaluator->needs()) {
      if (!assigned_sets.emplace(&shard, item.set->key()).second) shard.work -= item.work();
    }
  }
}

/// The common cost that the least loaded of `shards` reach when `divisible_cost` is distributed
/// among them.
double compute_balanced_cost(const std::vector<ShardAssignment>& shards, double divisible_cost) {
  std::vector<double> costs;
  costs.reserve(shards.size());
  for (const ShardAssignment& shard : shards) costs.push_back(shard.work);
  std::ranges::sort(costs);
  std::size_t filled_count = 0;
  while (filled_count < costs.size() &&
         (filled_count == 0 || costs[filled_count] < divisible_cost / filled_count)) {
    divisible_cost += costs[filled_count++];
  }
  return divisible_cost / static_cast<double>(filled_count);
}

}  // namespace

std::vector<ShardAssignment> assign_to_shards(const std::vector<PendingCell>& pending_cells,
                                              int shard_count, bool has_private_table) {
  std::vector<ShardAssignment> shards(shard_count);
  // A merge has no private table, and cannot plan any cell of a study that names one.
  const auto select_all = +[](const CellEvaluator& /*evaluator*/) { return true; };
  const auto is_indivisible = has_private_table && shard_count > 1 ? select_all : is_adaptive;
  assign_indivisible_cells(pending_cells, is_indivisible, shards);
  const std::vector<WorkItem> items = list_distinct_work_items(pending_cells, is_indivisible);
  double divisible_cost = 0;
  for (const WorkItem& item : items) divisible_cost += item.work();
  const double target_cost = compute_balanced_cost(shards, divisible_cost);

  // Work items are assigned in order and split at tile boundaries; `capacity` carries the rounding
  // error to the next shard.
  auto shard = shards.begin();
  double capacity = std::max(0.0, target_cost - shard->work);
  for (WorkItem remaining : items) {
    while (remaining.block.size() > 0) {
      const double fitting_count =
          std::round(std::max(capacity, 0.0) / (remaining.set->work * kLanes)) * kLanes;
      const bool takes_all = shard + 1 == shards.end() || fitting_count >= remaining.block.size();
      const std::int64_t end =
          takes_all ? remaining.block.last : remaining.block.first + std::llround(fitting_count);
      const WorkItem slice{remaining.set, {std::exchange(remaining.block.first, end), end}};
      if (slice.block.size() > 0) shard->pieces.push_back(slice);
      shard->work += slice.work();
      capacity -= slice.work();
      if (!takes_all) capacity += std::max(0.0, target_cost - (++shard)->work);
    }
  }
  return shards;
}

}  // namespace sotto
