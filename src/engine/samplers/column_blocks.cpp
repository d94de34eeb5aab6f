// The reference engine for high-dimensional observations. Many machines traverse the coordinates
// together, one column block at a time, so that the signal, the rotation and the totals are loaded
// once for all of them.

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/samplers/column_block_readers.hpp"
#include "engine/samplers/group_sampler.hpp"
#include "engine/samplers/messages.hpp"

namespace sotto {
namespace {

/// The number of observations of one machine that are drawn together.
constexpr std::int64_t kBlockDepth = 4;

using ColumnBlockReaders = std::vector<std::unique_ptr<ColumnBlockReader>>;

class ColumnBlockSampler final : public GroupSampler {
 public:
  ColumnBlockSampler(std::unique_ptr<ColumnBlockPopulation> population, const Group& group,
                     std::int64_t sample_size, ColumnBlockReaders readers, std::int64_t pass_size)
      : population_(std::move(population)),
        channels_(&group.channels),
        sample_size_(sample_size),
        readers_(std::move(readers)),
        machines_per_pass_(std::max<std::int64_t>(1, pass_size / sample_size)),
        observations_per_pass_(
            std::ranges::all_of(readers_, &ColumnBlockReader::allows_partial_samples)
                ? pass_size
                : sample_size) {}

  void start_batch(Stream& signal, const Stream& shared) override {
    population_->begin(signal);
    for (const auto& reader : readers_) reader->start_batch(shared);
  }

  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override {
    for (const auto& reader : readers_) reader->clear();
    sinks_.clear();
    for (const Channel& channel : *channels_) {
      sinks_.push_back({channel.mechanism.get(), &streams.noise, totals.first(channel.totals())});
      clear_totals(*channel.mechanism, sinks_.back().totals);
      totals = totals.subspan(channel.totals());
    }
    for (std::int64_t first = machines.first; first < machines.last; first += machines_per_pass_) {
      for (std::int64_t offset = 0; offset < sample_size_; offset += observations_per_pass_) {
        draw_pass(streams.data, {first, std::min(first + machines_per_pass_, machines.last)},
                  {offset, std::min(sample_size_ - offset, observations_per_pass_)});
      }
    }
  }

  [[nodiscard]] double estimate_cost(std::int64_t machine_count) const override {
    const auto m = static_cast<double>(machine_count);
    double sum =
        population_->once_work() + m * static_cast<double>(sample_size_) * population_->work();
    for (const auto& reader : readers_) sum += reader->estimate_cost(m);
    return sum + m * estimate_encoding_cost(*channels_);
  }

  [[nodiscard]] double estimate_bytes() const override {
    double sum = population_->bytes() + 16.0 * kColumnBlockSize * sizeof(FloatRow);
    for (const auto& reader : readers_) sum += reader->estimate_bytes();
    return sum;
  }

  [[nodiscard]] std::int64_t get_machine_multiple() const override { return machines_per_pass_; }

 private:
  /// Draws the observations in `observation_range` of each of `machines`.
  void draw_pass(Stream& data, MachineRange machines, Window observation_range) {
    population_->start(data, machines.last - machines.first, observation_range);
    const bool ends_samples = observation_range.first + observation_range.width == sample_size_;
    for_each_column_block(population_->dimension(), [&](Window column_block) {
      population_->focus(column_block);
      for (const auto& reader : readers_) reader->set_column_range(column_block);
      for (std::int64_t machine = machines.first; machine < machines.last; ++machine) {
        for (std::int64_t remaining = observation_range.width; remaining > 0;
             remaining -= kBlockDepth) {
          const std::span rows = rows_.take(std::min(remaining, kBlockDepth) * column_block.width);
          population_->observe(data, rows);
          const ObservationBlock block{machine, rows, ends_samples && remaining <= kBlockDepth};
          for (std::size_t i = 0; i < readers_.size(); ++i) readers_[i]->add(block, sinks_[i]);
        }
      }
    });
    for (std::size_t i = 0; i < readers_.size(); ++i) readers_[i]->finish_pass(sinks_[i]);
  }

  std::unique_ptr<ColumnBlockPopulation> population_;
  const std::vector<Channel>* channels_;
  std::int64_t sample_size_;
  ColumnBlockReaders readers_;
  /// The maximum number of machines in a pass, and of observations of each.
  std::int64_t machines_per_pass_;
  std::int64_t observations_per_pass_;
  std::vector<MessageSink> sinks_;
  Scratch<FloatRow> rows_;
};

}  // namespace

std::unique_ptr<GroupSampler> make_column_block_sampler(const Population& population,
                                                        const Group& group,
                                                        std::int64_t sample_size) {
  if (!is_long(population.dimension())) return nullptr;
  ColumnBlockReaders readers;
  std::int64_t pass_size = 1;
  for (const Channel& channel : group.channels) {
    readers.push_back(make_column_block_reader(channel.view, population.dimension(), sample_size,
                                               group.machines));
    if (!readers.back()) return nullptr;
    pass_size = std::max(pass_size, readers.back()->get_pass_size());
  }
  std::unique_ptr<ColumnBlockPopulation> block_population = population.in_strips(sample_size);
  if (!block_population) return nullptr;
  return std::make_unique<ColumnBlockSampler>(std::move(block_population), group, sample_size,
                                              std::move(readers), pass_size);
}

}  // namespace sotto
