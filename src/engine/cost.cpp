#include "engine/cost.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "engine/simulator.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

constexpr int kTimedSetCount = 16;
/// The cost to time in each set, in normal draws: about 10 ms.
constexpr double kTimedCost = 8e6;
/// A design that cannot be reduced below this cost, about 0.3 s, is not timed.
constexpr double kMaxTimedCost = 2.5e8;
/// After this much processor time, the remaining sets are assumed to have the mean rate so far.
constexpr double kMaxTimingSeconds = 0.5;

/// The seconds that one normal draw, the unit of cost, takes.
double time_normal_draw() {
  std::vector<FloatRow> rows(256);
  Stream stream({}, Purpose::data);
  const double start = get_processor_seconds();
  double draw_count = 0;
  for (; draw_count < kTimedCost; draw_count += static_cast<double>(rows.size() * kLanes)) {
    draw_normals(stream, rows);
  }
  return (get_processor_seconds() - start) / draw_count;
}

double time_set(const Catalogue& catalogue, const WorkItem& item) {
  Simulator simulator(catalogue, *item.set);
  simulator.set_max_moment_repetitions(0);
  const double tile_cost = item.set->work * kLanes;
  if (tile_cost > 4 * kTimedCost) {
    // A tile is too expensive to time, so time a reduced design. Its first draw allocates memory
    // and builds tables, which a real run does once.
    const double cost_per_group = kTimedCost / kLanes;
    const Simulator::ReducedDesign reduced_design = simulator.make_reduced_design(cost_per_group);
    if (reduced_design.work * kLanes > kMaxTimedCost) return time_normal_draw();
    reduced_design.draw();
    const double start = get_processor_seconds();
    reduced_design.draw();
    return (get_processor_seconds() - start) / (reduced_design.work * kLanes);
  }
  std::vector<double> statistics;
  simulator.simulate({0, kLanes}, statistics);
  const double tile_count = std::ceil(std::min(kTimedCost, item.work()) / tile_cost);
  const double start = get_processor_seconds();
  simulator.simulate({0, std::llround(tile_count * kLanes)}, statistics);
  return (get_processor_seconds() - start) / (tile_count * tile_cost);
}

}  // namespace

double get_processor_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double measure_seconds_per_cost(const Catalogue& catalogue, const std::vector<WorkItem>& items) {
  double total_cost = 0;
  for (const WorkItem& item : items) total_cost += item.work();
  // Systematic sampling of the sets, with probabilities proportional to cost.
  double cumulative_cost = 0;
  double point_count = 0;
  double rate_sum = 0;
  const double deadline = get_processor_seconds() + kMaxTimingSeconds;
  for (const WorkItem& item : items) {
    cumulative_cost += item.work();
    const double selection_count =
        std::round(cumulative_cost / total_cost * kTimedSetCount) - point_count;
    if (selection_count <= 0) continue;
    rate_sum += selection_count * time_set(catalogue, item);
    point_count += selection_count;
    if (get_processor_seconds() > deadline) break;
  }
  return point_count > 0 ? rate_sum / point_count : 0;
}

}  // namespace sotto
