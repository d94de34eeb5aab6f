#include "parallel/teams.hpp"

#include <algorithm>
#include <cmath>

#include "engine/simulator.hpp"

namespace sotto {
namespace {

// Work is counted in normal draws, of which a core makes one to three thousand million a second.

/// From this many ranks on, one that does not simulate costs under 2%.
constexpr int kRanksForCoordinator = 64;
/// What a rank gets in one task: up to a tenth of a second.
constexpr double kTaskWork = 0x1p26;
/// With more teams than this, tasks grow, so that rank 0 gets no more messages a second.
constexpr double kTeamsAtFullRate = 128;
/// A team waits for its slowest rank, so it grows past this only to keep tasks short.
constexpr int kUsualLargestTeam = 32;
constexpr double kLongestRankWork = 0x1p33;
/// The longest task should take at most this share of the run, as others may idle beside it.
constexpr double kLongestTaskShare = 0.05;

int team_size_for(const SampleSet& set, int ranks) {
  const double needed = set.work * kLanes / kLongestRankWork;
  const double wanted = std::min(static_cast<double>(set.machine_tile_count) / 4,
                                 std::max<double>(kUsualLargestTeam, needed));
  return static_cast<int>(std::clamp<double>(wanted, 1, ranks));
}

}  // namespace

Teams::Teams(int ranks, int team_size)
    : ranks_(ranks), first_(ranks >= kRanksForCoordinator ? 1 : 0), size_(team_size) {}

int Teams::size(int team) const {
  return std::min(size_, ranks_ - leader(team));
}

// Guided self-scheduling (Polychronopoulos and Kuck, 1987).
double Teams::task_work(int team, double queued_work) const {
  // A large team takes longer to meet, so it meets less often.
  const double for_meetings = std::clamp(size_ / 8.0, 1.0, 4.0);
  const double full = kTaskWork * std::max(for_meetings, count() / kTeamsAtFullRate);
  if (count() == 1) return size(team) * full;
  return size(team) * std::clamp(queued_work / (2 * workers()), full / 32, full);
}

int natural_team_size(const std::vector<WorkItem>& items, int ranks) {
  const int workers = Teams(ranks, 1).workers();
  std::vector<double> work_by_size(workers + 1);
  double total = 0;
  for (const WorkItem& item : items) {
    work_by_size[team_size_for(*item.set, workers)] += item.work();
    total += item.work();
  }
  // The largest size that at least half of the work can use.
  int size = workers;
  for (double usable = work_by_size[size]; size > 1 && usable <= total / 2;)
    usable += work_by_size[--size];
  // A set with a small part of the work may still have tiles that would outlast all the rest.
  for (const WorkItem& item : items) {
    const double needed = item.set->work * kLanes * workers / (kLongestTaskShare * total);
    const double possible =
        std::min<double>(static_cast<double>(item.set->machine_tile_count), workers);
    size = std::max(size, static_cast<int>(std::min(std::ceil(needed), possible)));
  }
  const int teams = (workers + size - 1) / size;
  return (workers + teams - 1) / teams;
}

double useful_ranks(const std::vector<WorkItem>& items) {
  double total = 0;
  double indivisible = 0;
  for (const auto& [set, block] : items) {
    total += set->work * static_cast<double>(block.size());
    indivisible =
        std::max(indivisible, set->work * kLanes / static_cast<double>(set->machine_tile_count));
  }
  // Each rank should get ten of the largest indivisible parts, and some ten seconds of work.
  return std::max(1.0, std::floor(total / std::max(10 * indivisible, 128 * kTaskWork)));
}

}  // namespace sotto
