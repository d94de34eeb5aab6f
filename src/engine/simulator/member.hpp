#pragma once

#include "engine/samplers/group_sampler.hpp"
#include "engine/simulator.hpp"
#include "engine/simulator/standardization.hpp"
#include "sotto/protocols/by_column.hpp"

namespace sotto {

/// In the order of kEngineNames.
inline constexpr std::array kSamplerFactories{make_totals_sampler, make_transcripts_sampler,
                                              make_observations_sampler};

/// The sampler of `group`, or of a GroupBatch that starts with it, and its index ranges in the
/// machine tiles and the totals.
struct Simulator::Member {
  std::unique_ptr<GroupSampler> sampler;
  const Group* group;
  std::int64_t machines;
  std::int64_t machines_per_tile;
  RepetitionRange tiles;
  std::size_t first_total;
  std::size_t totals;
};

inline void start_repetitions(GroupSampler& sampler, const TileAddress& address) {
  Stream signal(address, Purpose::signal);
  sampler.start_batch(signal, Stream(address, Purpose::shared));
}

inline TileStreams make_tile_streams(const TileAddress& address, PollCallback* poll_callback) {
  return {{address, Purpose::data, poll_callback}, {address, Purpose::noise, poll_callback}};
}

inline void draw_tile(GroupSampler& sampler, const TileAddress& address,
                      PollCallback* poll_callback, MachineRange machines,
                      std::span<DoubleRow> totals) {
  TileStreams streams = make_tile_streams(address, poll_callback);
  sampler.draw(streams, machines, totals);
}

/// Evaluates `statistic` on totals that are drawn into `rows` one column block at a time.
inline DoubleRow compute_streamed_statistic(GroupSampler& sampler, const TileAddress& address,
                                            PollCallback* poll_callback, std::int64_t machine_count,
                                            std::size_t total_count, const ColumnSum& statistic,
                                            Scratch<DoubleRow>& rows,
                                            Standardizer* standardizer = nullptr) {
  TileStreams streams = make_tile_streams(address, poll_callback);
  return statistic.over(static_cast<std::int64_t>(total_count), [&](Window column_block) {
    const std::span totals = rows.take(column_block.width);
    sampler.draw_column_block(streams, {0, machine_count}, column_block, totals);
    if (standardizer != nullptr) standardizer->apply(column_block.first, totals);
    return totals;
  });
}

}  // namespace sotto
