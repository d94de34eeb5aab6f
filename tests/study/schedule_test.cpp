// The real division of work into teams and tasks, on a simulated clock that counts cost.

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>

#include "parallel/teams.hpp"
#include "study/scheduler.hpp"
#include "support/catch.hpp"

namespace sotto {
namespace {

struct EmptyStore final : SampleStore {
  [[nodiscard]] const SetRecord* find(const std::string&) const override { return nullptr; }
  void declare(const SetRecord&) override {}
  [[nodiscard]] std::vector<RepetitionRange> missing(const std::string&,
                                                     RepetitionRange requested) const override {
    return {requested};
  }
  void append(const std::string&, RepetitionRange, std::vector<double>) override {}
  [[nodiscard]] std::vector<double> read(const std::string&, RepetitionRange) const override {
    return {};
  }
};

WorkItem make_work_item(double cost, std::int64_t machine_tile_count,
                        std::int64_t repetition_count) {
  const SampleSet set{.values = {}, .work = cost, .machine_tile_count = machine_tile_count};
  return {std::make_shared<const SampleSet>(set), {0, repetition_count}};
}

/// The cost of `task` on the busiest rank of a team. The assignment of machine tiles rotates, so it
/// evens out over repetition tiles.
double compute_duration(const std::vector<WorkItem>& task, int team_size) {
  double duration = 0;
  for (const auto& [set, block] : task) {
    const double tile_count = std::ceil(static_cast<double>(block.size()) / kLanes);
    const auto split_count =
        static_cast<double>(set->machine_tile_count >= team_size ? set->machine_tile_count : 1);
    duration += std::ceil(tile_count * split_count / team_size) * set->work * kLanes / split_count;
  }
  return duration;
}

double compute_efficiency(const std::vector<WorkItem>& items, int rank_count, int team_size) {
  const Catalogue catalogue;
  EmptyStore store;
  Scheduler scheduler(catalogue, store, {});
  for (const WorkItem& item : items) scheduler.require(item);
  const double total = scheduler.queued_work();
  const Teams teams(rank_count, team_size);
  using IdleEvent = std::pair<double, int>;
  std::priority_queue<IdleEvent, std::vector<IdleEvent>, std::greater<>> idle_events;
  for (int team = 0; team < teams.count(); ++team) idle_events.emplace(0, team);
  double end = 0;
  while (scheduler.queued_work() > 0) {
    auto [time, team] = idle_events.top();
    idle_events.pop();
    const int size = teams.size(team);
    time += compute_duration(scheduler.take(teams.task_work(team, scheduler.queued_work()), size),
                             size);
    idle_events.emplace(time, team);
    end = std::max(end, time);
  }
  return total / (end * rank_count);
}

}  // namespace

TEST_CASE("teams stay busy when cells differ a thousandfold") {
  for (const int rank_count : {2, 7, 32, 64, 500, 4096}) {
    for (const bool splits_machines : {false, true}) {
      // The most expensive cell comes last, and each rank has about a minute of work.
      std::vector<WorkItem> items;
      for (const double cost : {1e4, 1e5, 1e6, 1e7}) {
        const std::int64_t tile_count = splits_machines ? std::llround(cost / 8192) : 1;
        items.push_back(make_work_item(cost, tile_count, std::int64_t{10'000} * rank_count));
      }
      CAPTURE(rank_count, splits_machines);
      CHECK(compute_efficiency(items, rank_count, natural_team_size(items, rank_count)) > 0.95);
    }
  }
}

TEST_CASE("a few very long repetitions do not delay the end of a study") {
  std::vector<WorkItem> items(100, make_work_item(1e5, 1, 1'000'000));
  items.push_back(make_work_item(3e10, 3'000'000, 160));
  CHECK(compute_efficiency(items, 256, natural_team_size(items, 256)) > 0.9);
  CHECK(compute_efficiency(items, 256, 1) < 0.2);
}

}  // namespace sotto
