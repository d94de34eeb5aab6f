#include "engine/simulator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "engine/loss.hpp"
#include "engine/simulator/member.hpp"

namespace sotto {
namespace {

constexpr auto kRepetitionsPerTile = static_cast<std::int64_t>(kLanes);

/// Compares bit patterns as integers, which vectorises: only a NaN's magnitude is above infinity's.
bool has_nan(const DoubleRow& row) {
  constexpr auto kInfinityBits = std::bit_cast<std::int64_t>(kUnlimited);
  std::int64_t differences = 0;
  for (const double x : row)
    differences |=
        kInfinityBits - (std::bit_cast<std::int64_t>(x) & std::numeric_limits<std::int64_t>::max());
  return differences < 0;
}

}  // namespace

const char* get_role_name(Role role) {
  constexpr std::array kNames{"tails", "calibration", "null", "alternative", "loss"};
  return kNames[std::to_underlying(role)];
}

RepetitionRange get_repetition_tiles(RepetitionRange block) {
  return {block.first / kRepetitionsPerTile,
          (block.last + kRepetitionsPerTile - 1) / kRepetitionsPerTile};
}

TileAddress Simulator::address(std::int64_t repetition_tile, std::int64_t machine_tile) const {
  return {stream_key_, static_cast<std::uint32_t>(repetition_tile),
          static_cast<std::uint64_t>(machine_tile)};
}

// Called lazily, since most simulators are created only to plan a cell.
void Simulator::allocate() {
  if (!rows_.empty()) return;
  rows_.resize(set_.totals);
  const auto add_merges = [&](const std::vector<Channel>& channels) {
    for (const Channel& channel : channels) {
      merges_.resize(merges_.size() + channel.totals(), channel.mechanism->merge());
    }
  };
  if (!design_.common.empty()) return add_merges(design_.common);
  for (const Group& group : design_.groups) {
    if (group.channels.empty()) merges_.resize(merges_.size() + group.totals(), Merge::sum);
    add_merges(group.channels);
  }
}

void Simulator::simulate(RepetitionRange block, std::vector<double>& statistics) {
  if (streamed_statistic_ == nullptr) allocate();
  const RepetitionRange tiles = get_repetition_tiles(block);
  for (std::int64_t tile = tiles.first; tile < tiles.last; ++tile) {
    if (streamed_statistic_ != nullptr) {
      append_streamed_statistics(tile, block, statistics);
    } else {
      draw_totals(tile);
      append_statistics(tile, block, statistics);
    }
  }
}

void Simulator::draw_totals(std::int64_t repetition_tile) {
  if (set_.machine_tile_count == 1) {
    const Member& member = sampler_slots_.front();
    start_repetitions(*member.sampler, address(repetition_tile, 0));
    return draw_tile(*member.sampler, address(repetition_tile, 0), poll_callback_,
                     {0, member.machines}, rows_);
  }
  merged_.assign(set_.totals * kLanes, {});
  accumulate(repetition_tile, 0, 1, merged_);
  read_totals(merged_);
}

void Simulator::read_totals(std::span<const ExactTotal> totals) {
  for (std::size_t i = 0; i < totals.size(); ++i) {
    rows_[i / kLanes][i % kLanes] = totals[i].get_value(merges_[i / kLanes]);
  }
}

void Simulator::accumulate(std::int64_t repetition_tile, std::int64_t first, std::int64_t stride,
                           std::span<ExactTotal> totals) {
  allocate();
  std::int64_t tile = first;
  for (const Member& member : sampler_slots_) {
    if (tile < member.tiles.last) start_repetitions(*member.sampler, address(repetition_tile, 0));
    for (; tile < member.tiles.last; tile += stride) {
      const std::int64_t start = (tile - member.tiles.first) * member.machines_per_tile;
      draw_tile(*member.sampler, address(repetition_tile, tile), poll_callback_,
                {start, std::min(start + member.machines_per_tile, member.machines)},
                {&rows_[member.first_total], member.totals});
      for (std::size_t i = member.first_total; i < member.first_total + member.totals; ++i) {
        ExactTotal::add(rows_[i], merges_[i], &totals[i * kLanes]);
      }
    }
  }
}

void Simulator::finish(std::int64_t repetition_tile, std::span<const ExactTotal> totals,
                       RepetitionRange block, std::vector<double>& statistics) {
  allocate();
  read_totals(totals);
  append_statistics(repetition_tile, block, statistics);
}

void Simulator::prepare_server(std::int64_t repetition_tile) const {
  const TileAddress tile = address(repetition_tile, 0);
  if (design_.share) design_.share(Stream(tile, Purpose::shared));
  if (loss_) loss_->start_batch(Stream(tile, Purpose::signal));
}

void Simulator::append_statistics(std::int64_t repetition_tile, RepetitionRange block,
                                  std::vector<double>& statistics) {
  prepare_server(repetition_tile);
  if (Standardizer* standardizer = get_standardizer()) {
    standardizer->start_tile(Stream(address(repetition_tile, 0), Purpose::shared));
    standardizer->apply(0, rows_);
  }
  for (std::size_t component = 0; component < design_.parts.size(); ++component)
    append_component(design_.parts[component](rows_), component, repetition_tile, block,
                     statistics);
}

void Simulator::append_streamed_statistics(std::int64_t repetition_tile, RepetitionRange block,
                                           std::vector<double>& statistics) {
  const Member& member = sampler_slots_.front();
  const TileAddress tile = address(repetition_tile, 0);
  start_repetitions(*member.sampler, tile);
  prepare_server(repetition_tile);
  Standardizer* standardizer = get_standardizer();
  if (standardizer != nullptr) standardizer->start_tile(Stream(tile, Purpose::shared));
  const DoubleRow values =
      compute_streamed_statistic(*member.sampler, tile, poll_callback_, member.machines,
                                 member.totals, *streamed_statistic_, strip_, standardizer);
  append_component(values, 0, repetition_tile, block, statistics);
}

void Simulator::append_component(const DoubleRow& values, std::size_t component,
                                 std::int64_t repetition_tile, RepetitionRange block,
                                 std::vector<double>& statistics) const {
  if (has_nan(values)) throw std::logic_error("a statistic is NaN in " + set_.key());
  const std::int64_t start = repetition_tile * kRepetitionsPerTile;
  const auto first = values.begin() + (std::max(block.first, start) - start);
  const std::span requested_values(
      first, values.begin() + std::min(block.last - start, kRepetitionsPerTile));
  const std::size_t component_count = design_.parts.size();
  if (component_count == 1) return statistics.append_range(requested_values);
  if (component == 0)
    statistics.resize(statistics.size() + requested_values.size() * component_count);
  const std::span repetitions =
      std::span(statistics).last(requested_values.size() * component_count);
  for (std::size_t i = 0; i < requested_values.size(); ++i)
    repetitions[i * component_count + component] = requested_values[i];
}

}  // namespace sotto
