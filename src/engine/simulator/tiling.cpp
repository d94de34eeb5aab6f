// Chooses a design's engine, and divides its machines into tiles.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <utility>

#include "core/cancellation.hpp"
#include "engine/samplers/common_totals.hpp"
#include "engine/simulator/member.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// The target cost of a tile, in normal draws: about 0.2 ms, and enough that merging `total_count`
/// totals is negligible.
double get_target_tile_cost(std::size_t total_count) {
  return std::max(8192.0, 256.0 * static_cast<double>(total_count));
}

/// The machines per tile. Tiles determine the random numbers, so this may depend only on the
/// design.
std::int64_t choose_tile_size(const GroupSampler& sampler, const Group& group,
                              std::size_t total_count,
                              std::int64_t max_tile_count = kMaxMachineTiles) {
  if (!sampler.draws_each_machine()) return group.machines;
  constexpr std::int64_t kLargeMachineCount = 1 << 20;
  const double machine_cost =
      (sampler.estimate_cost(2 * kLargeMachineCount) - sampler.estimate_cost(kLargeMachineCount)) /
      kLargeMachineCount;
  // A machine that sums its messages still draws one for each column.
  for (const Channel& channel : group.channels)
    total_count = std::max<std::size_t>(total_count, channel.view.columns);
  const double target_size = std::max(get_target_tile_cost(total_count) / machine_cost, 1.0);
  const std::int64_t tile_count = std::clamp<std::int64_t>(
      std::llround(static_cast<double>(group.machines) / target_size), 1, max_tile_count);
  const std::int64_t tile_size = (group.machines + tile_count - 1) / tile_count;
  const std::int64_t step = sampler.get_machine_multiple();
  return std::min(group.machines, (tile_size + step - 1) / step * step);
}

/// Each group draws the signal separately, as projected by its view. This is valid only if the
/// views of each window agree.
bool have_consistent_views(const Design& design) {
  std::map<std::int64_t, const View*> first_view_by_window;
  const auto are_consistent = [&](const std::vector<Channel>& channels) {
    return std::ranges::all_of(channels, [&](const Channel& channel) {
      const View& view = channel.view;
      if (view.kind == View::Kind::norm) return true;
      const View& first_view =
          *first_view_by_window.try_emplace(view.window.first, &view).first->second;
      const auto window = [](const Channel& other) { return other.view.window; };
      return first_view.kind == view.kind && first_view.columns == view.columns &&
             (view.kind != View::Kind::rotated ||
              std::ranges::count(channels, view.window, window) == 1);
    });
  };
  if (!design.common.empty()) return are_consistent(design.common);
  return std::ranges::all_of(design.groups, are_consistent, &Group::channels);
}

}  // namespace

void Simulator::choose_engine(const std::string& requested_engine) {
  poll_cancellation();
  const bool allows_aggregate_engines =
      design_.groups.size() == 1 || have_consistent_views(design_);
  for (std::size_t engine = allows_aggregate_engines ? 0 : kSamplerFactories.size() - 1;
       engine < kSamplerFactories.size(); ++engine) {
    if (requested_engine != "auto" && requested_engine != kEngineNames[engine]) continue;
    sampler_slots_.clear();
    if (design_.common.empty() ? add_group_samplers(engine) : add_batch_samplers(engine)) {
      set_.values["engine"] = kEngineNames[engine];
      return;
    }
  }
  if (requested_engine == "auto" || requested_engine == kEngineNames.back()) {
    throw Skip("the observations engine cannot hold a rotation or sample of over 2^22 numbers");
  }
  throw Skip(std::format("has no {} engine for this model and size", requested_engine));
}

void Simulator::add_sampler(std::unique_ptr<GroupSampler> sampler, const Group& group,
                            std::int64_t machines_per_tile, std::size_t first_total,
                            std::size_t total_count) {
  const std::int64_t first = sampler_slots_.empty() ? 0 : sampler_slots_.back().tiles.last;
  const RepetitionRange tiles{first,
                              first + (group.machines + machines_per_tile - 1) / machines_per_tile};
  sampler_slots_.push_back({std::move(sampler), &group, group.machines, machines_per_tile, tiles,
                            first_total, total_count});
}

bool Simulator::add_group_samplers(std::size_t engine) {
  std::size_t total_count = 0;
  for (const Group& group : design_.groups) {
    std::unique_ptr<GroupSampler> sampler = kSamplerFactories[engine](*population_, group);
    if (!sampler) return false;
    const std::int64_t tile_size = choose_tile_size(*sampler, group, group.totals());
    add_sampler(std::move(sampler), group, tile_size, total_count, group.totals());
    total_count += group.totals();
  }
  return true;
}

// A large group has its own tiles, and small groups share a tile.
bool Simulator::add_batch_samplers(std::size_t engine) {
  const auto common =
      std::make_shared<CommonTotals>(*population_, design_.common, kSamplerFactories[engine]);
  const std::int64_t max_tile_count = kMaxMachineTiles / std::ssize(design_.groups);
  GroupBatch* open_batch = nullptr;
  for (const Group& group : design_.groups) {
    std::unique_ptr<GroupSampler> sampler = common->make_sampler(group);
    if (!sampler) return false;
    const std::int64_t tile_size =
        choose_tile_size(*sampler, group, common->size(), max_tile_count);
    const bool is_split = tile_size < group.machines;
    if (open_batch == nullptr || is_split) {
      auto batch = std::make_unique<GroupBatch>(common);
      open_batch = batch.get();
      add_sampler(std::move(batch), group, tile_size, 0, common->size());
    }
    open_batch->add(group, std::move(sampler));
    if (is_split || open_batch->estimate_cost(sampler_slots_.back().machines) >=
                        get_target_tile_cost(common->size())) {
      open_batch = nullptr;
    }
  }
  return common->has_used_engine();
}

}  // namespace sotto
