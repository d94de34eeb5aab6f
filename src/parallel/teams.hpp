#pragma once

#include <vector>

#include "engine/sample_set.hpp"

namespace sotto {

/// How ranks are grouped. A team works on one task at a time, and its first rank leads it.
class Teams {
 public:
  Teams(int ranks, int team_size);

  /// In a large job rank 0 belongs to no team, and only hands out tasks and saves results.
  [[nodiscard]] bool has_coordinator() const { return first_ == 1; }
  [[nodiscard]] int workers() const { return ranks_ - first_; }
  [[nodiscard]] int count() const { return (workers() + size_ - 1) / size_; }
  [[nodiscard]] int leader(int team) const { return first_ + team * size_; }
  /// The last team may be smaller than the others.
  [[nodiscard]] int size(int team) const;
  /// -1 for a rank in no team.
  [[nodiscard]] int team_of(int rank) const { return rank < first_ ? -1 : (rank - first_) / size_; }

  /// The work of the next task of a team: enough that messages stay few, and less as the queue
  /// runs out, so that teams finish together.
  [[nodiscard]] double task_work(int team, double queued_work) const;

 private:
  int ranks_;
  int first_;
  int size_;
};

/// The team size for this work: as many ranks as its machines can keep busy.
int natural_team_size(const std::vector<WorkItem>& items, int ranks);

/// The most ranks that this work can keep busy for a useful time.
double useful_ranks(const std::vector<WorkItem>& items);

}  // namespace sotto
