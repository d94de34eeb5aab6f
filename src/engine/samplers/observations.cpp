// The `observations` engine, the reference: every machine draws its sample and encodes it.

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/samplers/channel_reader.hpp"
#include "engine/samplers/group_sampler.hpp"
#include "models/functions.hpp"
#include "models/rotation.hpp"

namespace sotto {
namespace {

/// The number of machines that share one pass over a large rotation.
constexpr std::int64_t kRotationBatchSize = 4;

/// Observes every coordinate of every observation.
class ReferenceReader final : public SampleReader {
 public:
  ReferenceReader(Population& population, const Group& group, std::int64_t sample_size,
                  std::unique_ptr<Population> owned = nullptr)
      : owned_(std::move(owned)),
        population_(&population),
        dimension_(population.dimension()),
        sample_size_(sample_size),
        // High-dimensional observations exceed the L1 cache anyway, and are fastest added eight at
        // a time.
        chunk_depth_(std::clamp<std::size_t>(
            std::max(kChunkRows / dimension_,
                     std::min<std::size_t>(8, 16 * kChunkRows / dimension_)),
            1, sample_size_)) {
    readers_.reserve(group.channels.size());
    for (const Channel& channel : group.channels) {
      readers_.emplace_back(channel.view, dimension_, sample_size, group.machines);
    }
  }

  void begin(Stream& signal, const Stream& shared) override {
    population_->begin(signal);
    for (ChannelReader& reader : readers_) reader.draw_rotation(shared);
  }

  [[nodiscard]] std::size_t get_batch_size() const override {
    return std::max<std::size_t>(get_chunk_machine_count(), get_machine_multiple());
  }
  [[nodiscard]] std::int64_t get_machine_multiple() const override {
    return std::ranges::any_of(readers_, &ChannelReader::projects_batch) ? kRotationBatchSize : 1;
  }

  void draw(Stream& data, std::int64_t first, std::size_t count) override {
    set_sample_size(*population_, static_cast<std::int64_t>(sample_size_));
    for (ChannelReader& reader : readers_) reader.start_batch(first, count);
    const std::size_t chunk_size = get_chunk_machine_count();
    for (std::size_t offset = 0; offset < count; offset += chunk_size)
      observe(data, std::min(chunk_size, count - offset));
  }

  std::span<DoubleRow> readings(std::size_t view) override { return readers_[view].get_features(); }

  [[nodiscard]] double work(std::int64_t machine_count) const override {
    const auto n = static_cast<double>(sample_size_);
    double machine_cost = n * population_->work();
    double fixed_cost = population_->once_work();
    for (const ChannelReader& reader : readers_) {
      const View& view = reader.view();
      const auto d = static_cast<double>(view.window.resolve_width(population_->dimension()));
      machine_cost += d / 2;
      if (view.kind != View::Kind::rotated) continue;
      const auto row_count = static_cast<double>(view.get_coordinate_end());
      // The rotation, and its explicit directions, are computed once per tile.
      fixed_cost += row_count * d * (3 + (reader.has_directions() ? row_count / 4 : 0));
      machine_cost += (view.clips() ? n : 1) * row_count * d / (reader.has_directions() ? 8 : 2);
    }
    return fixed_cost + machine_cost * static_cast<double>(machine_count);
  }

  [[nodiscard]] double bytes() const override {
    double float_rows = 3 + static_cast<double>(chunk_depth_);
    for (const ChannelReader& reader : readers_) {
      const View& view = reader.view();
      const auto rotation_rows =
          static_cast<double>(view.kind == View::Kind::rotated ? view.get_coordinate_end() : 0);
      float_rows += 4 + rotation_rows;
      if (reader.has_directions()) float_rows += rotation_rows;
      if (reader.projects_batch()) float_rows += 2 * kRotationBatchSize;
    }
    return float_rows * static_cast<double>(dimension_ * sizeof(FloatRow));
  }

 private:
  [[nodiscard]] std::size_t get_chunk_machine_count() const {
    return std::max<std::size_t>(1, kChunkRows / (chunk_depth_ * dimension_));
  }

  void observe(Stream& data, std::size_t machine_count) {
    for (ChannelReader& reader : readers_) reader.start_chunk(machine_count);
    for (std::size_t offset = 0; offset < sample_size_; offset += chunk_depth_) {
      const std::span rows =
          rows_.take(std::min(chunk_depth_, sample_size_ - offset) * machine_count * dimension_);
      population_->observe_samples(data, static_cast<std::int64_t>(offset), machine_count, rows);
      for (ChannelReader& reader : readers_) reader.add(rows);
    }
    for (ChannelReader& reader : readers_) reader.finish_chunk();
  }

  std::unique_ptr<Population> owned_;
  Population* population_;
  std::size_t dimension_;
  std::size_t sample_size_;
  /// The number of observations of one machine that are drawn together.
  std::size_t chunk_depth_;
  std::vector<ChannelReader> readers_;
  Scratch<FloatRow> rows_;
};

bool rotations_fit(const Population& population, const Group& group) {
  return std::ranges::all_of(group.channels, [&](const Channel& channel) {
    return Rotation::fits(channel.view, population.dimension());
  });
}

}  // namespace

std::unique_ptr<GroupSampler> make_observations_sampler(Population& population,
                                                        const Group& group) {
  if (group.symbols) return make_reference_symbol_sampler(population, group);
  if (group.encoder) return make_encoder_sampler(population, group);
  if (!rotations_fit(population, group)) return nullptr;
  if (auto sampler = make_column_block_sampler(population, group, group.samples)) return sampler;
  return make_feature_sampler(std::make_unique<ReferenceReader>(population, group, group.samples),
                              group, Encoding::reference);
}

std::unique_ptr<GroupSampler> make_sample_mean_sampler(Population& population, const Group& group) {
  const auto clips = [&](const Channel& channel) {
    return channel.view.clips() && group.samples > 1;
  };
  if (std::ranges::any_of(group.channels, clips) || !rotations_fit(population, group))
    return nullptr;
  std::unique_ptr<Population> means = population.averaged(group.samples);
  if (!means) return nullptr;
  if (auto sampler = make_column_block_sampler(*means, group, 1)) return sampler;
  Population& mean_population = *means;
  return make_feature_sampler(
      std::make_unique<ReferenceReader>(mean_population, group, 1, std::move(means)), group,
      Encoding::optimized);
}

}  // namespace sotto
