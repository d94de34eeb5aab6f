// The `observations` engine for an encoder in plain code, which sees one sample at a time.

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <vector>

#include "engine/samplers/group_sampler.hpp"
#include "engine/samplers/machine_order.hpp"
#include "models/functions.hpp"
#include "sotto/protocols/encoder.hpp"

namespace sotto {
namespace {

/// A full sample is stored for 16 repetitions; more values than this would take over 256 MB.
constexpr double kMaxStoredSampleValues = 1 << 22;

class EncoderSampler final : public GroupSampler {
 public:
  EncoderSampler(Population& population, const Group& group)
      : population_(&population), encoder_(group.encoder.get()), sample_size_(group.samples) {}

  void start_batch(Stream& signal, const Stream& shared) override {
    population_->begin(signal);
    shared_ = shared;
  }

  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override {
    using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    using Lane = Eigen::Map<const Eigen::MatrixXf, 0, Strides>;
    const std::int64_t d = population_->dimension();
    const std::span rows = rows_.take(sample_size_ * d);
    const Strides stride(kLanes, d * static_cast<Eigen::Index>(kLanes));
    std::ranges::fill(totals, DoubleRow{});
    Draws local(streams.noise);
    set_sample_size(*population_, sample_size_);
    for (std::int64_t index = machines.first; index < machines.last; ++index) {
      population_->observe_samples(streams.data, 0, 1, rows);
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        sample_ = Lane(&rows[0][lane], sample_size_, d, stride).cast<double>();
        Stream shared_stream = shared_->branch(lane);
        Draws shared(shared_stream);
        Transcript transcript(totals, lane, encoder_->spent.bits);
        encoder_->encode({index, sample_, local, shared}, transcript);
      }
    }
  }

  [[nodiscard]] double estimate_cost(std::int64_t machine_count) const override {
    return static_cast<double>(machine_count) *
           (30 + sample_size_ * (population_->work() + 2.0 * population_->dimension()));
  }

  [[nodiscard]] double estimate_bytes() const override {
    return static_cast<double>(sizeof(FloatRow) + sizeof(double)) * sample_size_ *
           population_->dimension();
  }

 private:
  Population* population_;
  const Encoder* encoder_;
  std::int64_t sample_size_;
  std::optional<Stream> shared_;
  Scratch<FloatRow> rows_;
  Eigen::MatrixXd sample_;
};

/// Whether `count` evenly spaced machines send the same messages forwards and backwards.
bool agrees_in_reverse(EncoderSampler& sampler, const Group& group, std::int64_t count,
                       std::uint64_t seed) {
  std::vector<DoubleRow> totals(group.totals());
  const auto start_batch = [&](std::uint64_t key) {
    Stream signal({key}, Purpose::signal);
    sampler.start_batch(signal, Stream({key}, Purpose::shared));
  };
  const auto digest_messages = [&](std::uint64_t key, std::int64_t index) {
    const double position = count > 1 ? static_cast<double>(index) / (count - 1) : 0;
    const std::int64_t machine = std::llround(position * (group.machines - 1));
    const TileAddress address{key, 0, static_cast<std::uint64_t>(index)};
    TileStreams streams{{address, Purpose::data}, {address, Purpose::noise}};
    sampler.draw(streams, {machine, machine + 1}, totals);
    return digest(
        {reinterpret_cast<const char*>(totals.data()), totals.size() * sizeof(DoubleRow)});
  };
  const auto indices = std::views::iota(std::int64_t{0}, count);
  std::vector<std::uint64_t> expected(count);
  start_batch(seed);
  for (const std::int64_t index : indices) expected[index] = digest_messages(seed, index);
  // Other samples replace any state that the first pass left behind.
  start_batch(seed + 1);
  for (const std::int64_t index : indices) digest_messages(seed + 1, index);
  start_batch(seed);
  return std::ranges::all_of(indices | std::views::reverse, [&](std::int64_t index) {
    return digest_messages(seed, index) == expected[index];
  });
}

}  // namespace

std::unique_ptr<GroupSampler> make_encoder_sampler(Population& population, const Group& group) {
  if (static_cast<double>(group.samples) * population.dimension() > kMaxStoredSampleValues)
    return nullptr;
  return std::make_unique<EncoderSampler>(population, group);
}

bool is_independent_of_machine_order(Population& population, const Group& group) {
  // The cost of one repetition of one pass, in normal draws.
  constexpr double kMaxCost = 1e5;
  // State with few possible values often survives a pass, so further trials use a few machines.
  constexpr double kMaxTrials = 32;
  constexpr std::int64_t kSmallMachineCount = 16;
  EncoderSampler sampler(population, group);
  const double machine_cost = sampler.estimate_cost(1) + static_cast<double>(group.totals());
  const double affordable_count = std::max(2.0, kMaxCost / machine_cost);
  const std::int64_t count = std::min<std::int64_t>(group.machines, std::llround(affordable_count));
  const std::int64_t small_count = std::min(count, kSmallMachineCount);
  const auto trial_count = static_cast<std::uint64_t>(
      std::clamp(affordable_count / static_cast<double>(small_count), 1.0, kMaxTrials));
  for (std::uint64_t trial = 0; trial < trial_count; ++trial) {
    if (!agrees_in_reverse(sampler, group, trial == 0 ? count : small_count, 2 * trial))
      return false;
  }
  return true;
}

}  // namespace sotto
