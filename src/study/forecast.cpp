#include "study/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "engine/cost.hpp"
#include "engine/simulator.hpp"

namespace sotto {
namespace {

/// The minimum that a simulator accepts: the first steps of a search need only approximate powers.
constexpr std::int64_t kPilotMomentRepetitions = 256;
constexpr int kPilotCount = 16;
/// All pilot runs together may cost this fraction of the initial estimate, within the next two
/// limits.
constexpr double kPilotCostFraction = 0.1;
constexpr double kMinPilotCost = 5e7;
constexpr double kMaxPilotCost = 1e9;
/// Bounds a pilot's memory, and its time in sorting.
constexpr double kMaxPilotRepetitions = 1e6;
/// The processor time of all pilots together, which also covers planning that `work` does not
/// count.
constexpr double kMaxPilotSeconds = 1.4;

/// An in-memory store for sets whose ranges arrive in order.
class PilotStore final : public SampleStore {
 public:
  [[nodiscard]] const SetRecord* find(const std::string& key) const override {
    const auto it = sets_.find(key);
    return it == sets_.end() ? nullptr : &it->second.record;
  }
  void declare(const SetRecord& set) override { sets_[set.key].record = set; }
  [[nodiscard]] std::vector<RepetitionRange> missing(const std::string& key,
                                                     RepetitionRange requested) const override {
    if (const SetRecord* set = find(key)) {
      requested.first = std::max(requested.first, std::ssize(sets_.at(key).values) / set->width);
    }
    return requested.size() > 0 ? std::vector{requested} : std::vector<RepetitionRange>();
  }
  void append(const std::string& key, RepetitionRange /*block*/,
              std::vector<double> values) override {
    std::vector<double>& stored = sets_.at(key).values;
    stored.append_range(values);
  }
  [[nodiscard]] std::vector<double> read(const std::string& key,
                                         RepetitionRange block) const override {
    const auto& [set, values] = sets_.at(key);
    return {values.begin() + block.first * set.width, values.begin() + block.last * set.width};
  }

 private:
  struct StoredSet {
    SetRecord record;
    std::vector<double> values;
  };
  std::map<std::string, StoredSet> sets_;
};

struct ResourceUsage {
  double cost = 0;
  double repetition_count = 0;

  static ResourceUsage from_items(const std::vector<WorkItem>& items) {
    ResourceUsage sum;
    for (const WorkItem& item : items) {
      sum.cost += item.work();
      sum.repetition_count += static_cast<double>(item.block.size());
    }
    return sum;
  }
};

struct PilotResult {
  /// What the pilot run used, plus its evaluator's estimate of the remainder.
  ResourceUsage usage;
  double evaluation_seconds = 0;
  bool has_started = false;
};

PilotResult run_pilot(const Catalogue& catalogue, PendingCell cell, double max_cost,
                      double deadline) {
  PilotStore store;
  Scheduler scheduler(catalogue, store, [](const std::string&, const Answer&) {});
  scheduler.submit(std::move(cell));
  PilotResult pilot{.usage = {}, .evaluation_seconds = -get_processor_seconds()};
  ResourceUsage& usage = pilot.usage;
  while (scheduler.queued_work() > 0) {
    const ResourceUsage next = ResourceUsage::from_items(scheduler.queued());
    if (usage.cost + next.cost > max_cost || get_processor_seconds() > deadline ||
        usage.repetition_count + next.repetition_count > kMaxPilotRepetitions) {
      usage.cost += scheduler.estimate_remaining_cost();
      usage.repetition_count +=
          next.repetition_count * scheduler.estimate_remaining_cost() / next.cost;
      break;
    }
    for (const WorkItem& item : scheduler.take(std::numeric_limits<double>::infinity(), 1)) {
      Simulator simulator(catalogue, *item.set);
      simulator.set_max_moment_repetitions(kPilotMomentRepetitions);
      std::vector<double> statistics;
      pilot.evaluation_seconds += get_processor_seconds();
      simulator.simulate(item.block, statistics);
      pilot.evaluation_seconds -= get_processor_seconds();
      scheduler.deliver(item, std::move(statistics));
      usage.cost += item.work();
      usage.repetition_count += static_cast<double>(item.block.size());
    }
    pilot.has_started = true;
  }
  pilot.evaluation_seconds += get_processor_seconds();
  return pilot;
}

/// The initial estimate for `evaluator`, which assumes that later steps use sets like those of its
/// first.
std::vector<WorkItem> estimate_work_items(const CellEvaluator& evaluator) {
  std::vector<WorkItem> items;
  for (const WorkItem& item : evaluator.needs()) {
    const auto is_same = [&](const WorkItem& other) {
      return other.set->role == item.set->role && other.set->values == item.set->values;
    };
    if (std::ranges::none_of(items, is_same)) items.push_back(item);
  }
  const double growth = 1 + evaluator.estimate_later_cost() / ResourceUsage::from_items(items).cost;
  for (WorkItem& item : items) {
    item.block.last = std::llround(growth * static_cast<double>(item.block.last));
  }
  return items;
}

/// The ratio of the pilot runs' usage to their `initial_estimates`.
ResourceUsage estimate_correction(const Catalogue& catalogue,
                                  const std::vector<PendingCell*>& adaptive,
                                  const std::vector<ResourceUsage>& initial_estimates,
                                  Forecast& forecast) {
  double total_cost = 0;
  for (const ResourceUsage& initial_estimate : initial_estimates)
    total_cost += initial_estimate.cost;
  const double max_cost = std::clamp(kPilotCostFraction * total_cost, kMinPilotCost, kMaxPilotCost);
  const double deadline = get_processor_seconds() + kMaxPilotSeconds;
  ResourceUsage correction;
  // Systematic sampling of the cells, with probabilities proportional to cost.
  double cumulative_cost = 0;
  double point_count = 0;
  std::vector<double> seconds;
  forecast.is_initial_estimate = true;
  for (std::size_t i = 0; i < adaptive.size(); ++i) {
    cumulative_cost += initial_estimates[i].cost;
    const double selection_count =
        std::round(cumulative_cost / total_cost * kPilotCount) - point_count;
    if (selection_count <= 0) continue;
    point_count += selection_count;
    const double fraction = selection_count / kPilotCount;
    const PilotResult pilot =
        run_pilot(catalogue, std::move(*adaptive[i]), fraction * max_cost, deadline);
    correction.cost += fraction * pilot.usage.cost / initial_estimates[i].cost;
    correction.repetition_count +=
        fraction * pilot.usage.repetition_count / initial_estimates[i].repetition_count;
    seconds.push_back(pilot.evaluation_seconds);
    forecast.is_initial_estimate = forecast.is_initial_estimate && !pilot.has_started;
  }
  for (const double pilot_seconds : seconds) {
    forecast.evaluation_seconds +=
        pilot_seconds * static_cast<double>(adaptive.size()) / seconds.size();
  }
  return correction;
}

}  // namespace

Forecast forecast(const Catalogue& catalogue, std::vector<PendingCell>& pending_cells) {
  Forecast result{list_distinct_work_items(pending_cells, is_adaptive)};
  result.work = ResourceUsage::from_items(result.pieces).cost;
  std::vector<PendingCell*> adaptive;
  std::vector<ResourceUsage> initial_estimates;
  std::map<std::string, WorkItem> adaptive_sets;
  for (PendingCell& cell : pending_cells) {
    const std::vector<WorkItem> work_items = estimate_work_items(*cell.evaluator);
    if (cell.evaluator->estimate_later_cost() > 0) {
      adaptive.push_back(&cell);
      initial_estimates.push_back(ResourceUsage::from_items(work_items));
      for (const WorkItem& item : work_items) {
        RepetitionRange& block =
            adaptive_sets.try_emplace(item.set->key(), item).first->second.block;
        block.last = std::max(block.last, item.block.last);
      }
    } else {
      const double statistic_count =
          ResourceUsage::from_items(work_items).repetition_count * work_items.front().set->width;
      result.statistics_read += statistic_count;
      result.max_statistics_read = std::max(result.max_statistics_read, statistic_count);
    }
  }
  if (adaptive.empty()) return result;

  const ResourceUsage correction =
      estimate_correction(catalogue, adaptive, initial_estimates, result);
  for (const ResourceUsage& initial_estimate : initial_estimates) {
    result.statistics_read += correction.repetition_count * initial_estimate.repetition_count;
    result.max_statistics_read =
        std::max(result.max_statistics_read,
                 correction.repetition_count * initial_estimate.repetition_count);
  }
  for (auto& [key, item] : adaptive_sets) {
    result.work += correction.cost * item.work();
    const double repetition_count =
        correction.repetition_count * static_cast<double>(item.block.last);
    item.block.last = std::llround(std::ceil(repetition_count));
    result.pieces.push_back(item);
  }
  return result;
}

Forecast forecast_remaining_cost(const Scheduler& scheduler) {
  Forecast result{scheduler.queued(), scheduler.estimate_remaining_cost()};
  const double growth = std::max(1.0, result.work / scheduler.queued_work());
  for (auto& [set, block] : result.pieces) {
    const double repetition_count = growth * static_cast<double>(block.size());
    block.last = block.first + std::llround(std::min(repetition_count, 0x1p53));
    result.statistics_read += repetition_count * set->width;
    // A cell reads a calibration set as well as the set that it measures.
    result.max_statistics_read =
        std::max(result.max_statistics_read, 2 * repetition_count * set->width);
  }
  return result;
}

}  // namespace sotto
