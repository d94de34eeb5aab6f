#include "parallel/mpi/team.hpp"

#include <algorithm>
#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/collectives/gather.hpp>
#include <boost/mpi/collectives/reduce.hpp>
#include <boost/serialization/array.hpp>
#include <utility>

namespace sotto {

template <class Archive>
void serialize(Archive& archive, ExactTotal& total, unsigned /*version*/) {
  archive & total.top_bin & total.bins[0] & total.bins[1] & total.bins[2] & total.maximum;
}

}  // namespace sotto

BOOST_IS_MPI_DATATYPE(sotto::ExactTotal)
template <>
struct boost::mpi::is_commutative<std::plus<sotto::ExactTotal>, sotto::ExactTotal> : mpl::true_ {};

namespace sotto {
namespace {

/// One reduction carries about this many totals (2.5 MB), or those of 16 repetitions if more.
constexpr std::size_t kTotalsPerBatch = 1U << 16U;

}  // namespace

Team::Team(const Catalogue& catalogue, std::optional<mpi::communicator> ranks,
           MessagePoller& poller)
    : catalogue_(&catalogue),
      ranks_(std::move(ranks)),
      rank_(ranks_ ? ranks_->rank() : 0),
      size_(ranks_ ? ranks_->size() : 1),
      poller_(&poller),
      poll_callback_([&poller] {
        poller.poll_messages();
        if (poller.is_stopping()) throw Abandoned();
      }) {}

void Team::wait_for_team() {
  wait_at_barrier(*ranks_, [this] { poller_->poll_messages(); });
}

void Team::broadcast_task(SerializedTask& task) {
  if (size_ == 1) return;
  wait_for_team();
  mpi::broadcast(*ranks_, task, 0);
}

void Team::call_unless_abandoned(const std::function<void()>& action) {
  abandoned_ = abandoned_ || poller_->is_stopping();
  try {
    if (!abandoned_) action();
  } catch (const Abandoned&) {
    abandoned_ = true;
  } catch (const std::exception& error) {
    abandoned_ = true;
    poller_->fail(error.what());
  }
}

Simulator& Team::get_simulator(const SampleSet& set) {
  if (!simulator_ || simulator_->set().role != set.role || simulator_->set().values != set.values) {
    simulator_.emplace(*catalogue_, set, &poll_callback_);
  }
  return *simulator_;
}

// Machine tiles are assigned to the ranks round-robin. The offset advances with each repetition
// tile, which balances the load when the team size does not divide the number of machine tiles.
std::vector<double> Team::split_machines(const WorkItem& item, TaskReport& report) {
  const std::size_t per_tile = item.set->totals * kLanes;
  const auto batch =
      static_cast<std::int64_t>(std::max<std::size_t>(1, kTotalsPerBatch / per_tile));
  const RepetitionRange tiles = get_repetition_tiles(item.block);
  std::vector<double> statistics;
  std::vector<ExactTotal> local_totals;
  std::vector<ExactTotal> team_totals;
  for (std::int64_t first = tiles.first; first < tiles.last; first += batch) {
    const std::int64_t count = std::min(batch, tiles.last - first);
    local_totals.assign(count * per_tile, {});
    team_totals.resize(rank_ == 0 ? local_totals.size() : 0);
    call_unless_abandoned([&] {
      for (std::int64_t i = 0; i < count; ++i) {
        get_simulator(*item.set).accumulate(first + i, (rank_ + first + i) % size_, size_,
                                            {&local_totals[i * per_tile], per_tile});
      }
    });
    wait_for_team();
    mpi::reduce(*ranks_, local_totals.data(), static_cast<int>(local_totals.size()),
                team_totals.data(), std::plus<ExactTotal>(), 0);
    report.reduction_count += 1;
    report.reduction_bytes += static_cast<std::int64_t>(local_totals.size() * sizeof(ExactTotal));
    if (rank_ != 0) continue;
    call_unless_abandoned([&] {
      for (std::int64_t i = 0; i < count; ++i) {
        simulator_->finish(first + i, {&team_totals[i * per_tile], per_tile}, item.block,
                           statistics);
      }
    });
  }
  return statistics;
}

std::vector<double> Team::split_repetitions(const WorkItem& item, int slice_index) {
  const RepetitionRange tiles = get_repetition_tiles(item.block);
  const auto get_slice_start = [&](int slice) {
    const std::int64_t tile = tiles.first + tiles.size() * slice / size_;
    return std::clamp<std::int64_t>(tile * std::int64_t{kLanes}, item.block.first, item.block.last);
  };
  const RepetitionRange range{get_slice_start(slice_index), get_slice_start(slice_index + 1)};
  std::vector<double> statistics;
  if (range.size() == 0) return statistics;
  call_unless_abandoned([&] {
    statistics.reserve(range.size() * item.set->width);
    get_simulator(*item.set).simulate(range, statistics);
  });
  return statistics;
}

std::string Team::describe_design(const WorkItem& item) {
  std::string json;
  const Role role = item.set->role;
  if (item.block.first == 0 && (role == Role::null || role == Role::loss)) {
    call_unless_abandoned([&] { json = get_simulator(*item.set).describe_design().get_json(); });
  }
  return json;
}

TaskReport Team::execute_task(const std::vector<WorkItem>& task) {
  TaskReport report;
  const double start = get_wall_seconds();
  // The slice of an item's repetitions that a rank simulates. It rotates, to spread small items.
  const auto get_slice_index = [&](int rank, std::size_t item_index) {
    return static_cast<int>((rank + item_index) % size_);
  };
  for (std::size_t i = 0; i < task.size(); ++i) {
    const bool by_machine = size_ > 1 && task[i].set->machine_tile_count >= size_;
    report.statistics.push_back(by_machine ? split_machines(task[i], report)
                                           : split_repetitions(task[i], get_slice_index(rank_, i)));
    if (rank_ == 0) report.designs.push_back(describe_design(task[i]));
    poller_->poll_messages();
  }
  if (abandoned_) report.statistics.clear();
  report.seconds = get_wall_seconds() - start;
  if (size_ == 1) return report;

  wait_for_team();
  std::vector<std::vector<std::vector<double>>> slices;
  mpi::gather(*ranks_, report.statistics, slices, 0);
  report.statistics.clear();
  report.seconds = get_wall_seconds() - start;
  if (rank_ != 0 || std::ranges::any_of(slices, [](const auto& slice) { return slice.empty(); })) {
    return report;
  }
  for (std::size_t i = 0; i < task.size(); ++i) {
    std::vector<double>& statistics = report.statistics.emplace_back();
    for (int index = 0; index < size_; ++index) {
      const std::vector<double>& slice = slices[(index + size_ - get_slice_index(0, i)) % size_][i];
      statistics.append_range(slice);
    }
  }
  return report;
}

}  // namespace sotto
