// The `transcripts` and `totals` engines, which draw from the exact distribution of a view.

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/samplers/group_sampler.hpp"
#include "engine/samplers/messages.hpp"
#include "sotto/protocols/encoder.hpp"

namespace sotto {
namespace {

class DistributionSampler final : public GroupSampler {
 public:
  DistributionSampler(std::unique_ptr<FeatureDistribution> distribution, const View& view,
                      AggregateSampler aggregate, bool is_per_machine)
      : distribution_(std::move(distribution)),
        view_(view),
        aggregate_(std::move(aggregate)),
        is_per_machine_(is_per_machine),
        draws_column_blocks_(aggregate_.is_by_column && view.columns > kColumnBlockSize &&
                             distribution_->focus(get_first_column_block(view.columns))) {}

  void start_batch(Stream& signal, const Stream& /*shared*/) override {
    // Copying a stream that was just written would stall every tile.
    if (view_.window.is_whole()) return distribution_->begin(signal);
    Stream window_signal = get_window_stream(view_.window, signal);
    distribution_->begin(window_signal);
  }

  bool share_signal_with(const FeatureDistribution* common_distribution) override {
    return view_.kind == View::Kind::norm ||
           (common_distribution != nullptr && distribution_->follow(*common_distribution, view_));
  }

  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override {
    if (!draws_column_blocks_)
      return aggregate_.draw(streams, get_contributor_counts(machines), totals);
    for_each_column_block(view_.columns, [&](Window column_block) {
      draw_column_block(streams, machines, column_block, column_block.of(totals));
    });
  }

  [[nodiscard]] bool draws_column_blocks() const override { return draws_column_blocks_; }
  void draw_column_block(TileStreams& streams, MachineRange machines, Window column_block,
                         std::span<DoubleRow> totals) override {
    distribution_->focus(column_block);
    aggregate_.draw(streams, column_block.of(get_contributor_counts(machines)), totals);
  }

  [[nodiscard]] double estimate_cost(std::int64_t machine_count) const override {
    const auto column_count = static_cast<double>(view_.columns);
    return column_count *
           aggregate_.work(static_cast<double>(machine_count * view_.per_machine) / column_count);
  }

  [[nodiscard]] double estimate_bytes() const override {
    const auto stored_column_count =
        static_cast<double>(draws_column_blocks_ ? kColumnBlockSize : view_.columns);
    return 2 * stored_column_count * sizeof(DoubleRow) +
           static_cast<double>(view_.columns * sizeof(double));
  }
  [[nodiscard]] bool draws_each_machine() const override { return is_per_machine_; }

 private:
  std::span<const double> get_contributor_counts(MachineRange machines) {
    if (machines.first != cached_range_.first || machines.last != cached_range_.last)
      update_contributor_counts(machines.first, machines.last);
    return contributor_counts_;
  }

  // If inlined, this forces every draw to pass its MachineRange through memory, which stalls it.
  [[gnu::noinline]] void update_contributor_counts(std::int64_t first, std::int64_t last) {
    contributor_counts_.resize(view_.columns);
    for (std::int64_t column = 0; column < view_.columns; ++column) {
      contributor_counts_[column] =
          view_.count_contributors(column, last) - view_.count_contributors(column, first);
    }
    cached_range_ = {first, last};
  }

  std::unique_ptr<FeatureDistribution> distribution_;
  View view_;
  AggregateSampler aggregate_;
  bool is_per_machine_;
  bool draws_column_blocks_;
  MachineRange cached_range_{0, 0};
  std::vector<double> contributor_counts_;
};

/// Channels on disjoint windows, which are independent wherever the model gives their
/// distributions.
class WindowsSampler final : public GroupSampler {
 public:
  void add(std::unique_ptr<GroupSampler> sampler, std::size_t total_count) {
    windows_.emplace_back(std::move(sampler), total_count);
  }

  void start_batch(Stream& signal, const Stream& shared) override {
    for (const auto& [sampler, total_count] : windows_) sampler->start_batch(signal, shared);
  }
  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override {
    for (const auto& [sampler, total_count] : windows_) {
      sampler->draw(streams, machines, totals.first(total_count));
      totals = totals.subspan(total_count);
    }
  }

  [[nodiscard]] double estimate_cost(std::int64_t machine_count) const override {
    double sum = 0;
    for (const auto& [sampler, total_count] : windows_)
      sum += sampler->estimate_cost(machine_count);
    return sum;
  }
  [[nodiscard]] double estimate_bytes() const override {
    double sum = 0;
    for (const auto& [sampler, total_count] : windows_) sum += sampler->estimate_bytes();
    return sum;
  }
  [[nodiscard]] bool draws_each_machine() const override {
    return std::ranges::any_of(windows_,
                               [](auto& window) { return window.first->draws_each_machine(); });
  }

 private:
  std::vector<std::pair<std::unique_ptr<GroupSampler>, std::size_t>> windows_;
};

/// Draws each contributing machine's feature from `distribution`, and encodes it with `mechanism`.
AggregateSampler make_encoding_sampler(FeatureDistribution& distribution,
                                       const Mechanism& mechanism) {
  static constexpr std::size_t kFeatureBatchSize = 128;
  auto draw = [&distribution, &mechanism, scratch = Scratch<DoubleRow>()](
                  TileStreams& streams, std::span<const double> contributor_counts,
                  auto totals) mutable {
    clear_totals(mechanism, totals);
    for (std::size_t column = 0; column < contributor_counts.size(); ++column) {
      for (auto remaining = static_cast<std::size_t>(contributor_counts[column]); remaining > 0;) {
        const std::span features = scratch.take(std::min(remaining, kFeatureBatchSize));
        distribution.draw(streams.data, column, features);
        encode_within_budget(mechanism, streams.noise, features);
        merge_messages(mechanism.merge(), features, totals[totals.size() == 1 ? 0 : column]);
        remaining -= features.size();
      }
    }
  };
  return {draw,
          [message_cost = distribution.work() + mechanism.work()](double contributor_count) {
            return contributor_count * message_cost;
          },
          !mechanism.adds_messages()};
}

std::unique_ptr<GroupSampler> make_norm_encoder_sampler(Population& population, const Group& group,
                                                        bool is_per_machine) {
  const Encoder& encoder = *group.encoder;
  if (is_per_machine ? !encoder.make_norm_transcript_sampler : !encoder.make_norm_total_sampler)
    return nullptr;
  std::unique_ptr<FeatureDistribution> distribution = population.law(View::norm(), group.samples);
  if (!distribution) return nullptr;
  std::optional<AggregateSampler> aggregate =
      is_per_machine ? encoder.make_norm_transcript_sampler(*distribution)
                     : encoder.make_norm_total_sampler(*distribution, group.machines);
  if (!aggregate) return nullptr;
  return std::make_unique<DistributionSampler>(std::move(distribution), View::norm(),
                                               *std::move(aggregate), is_per_machine);
}

std::unique_ptr<GroupSampler> make_channel_sampler(Population& population, const Group& group,
                                                   const Channel& channel, bool is_per_machine) {
  const auto& [view, mechanism] = channel;
  View widest = view;
  if (group.make_joint_sampler && !is_per_machine)
    widest.columns = std::ranges::max(get_views(group), {}, &View::columns).columns;
  std::unique_ptr<FeatureDistribution> distribution = population.law(widest, group.samples);
  if (!distribution && !is_per_machine && group.channels.size() == 1 &&
      view.per_machine == view.columns) {
    distribution = population.make_joint_sum_law(view, group.samples, group.machines);
  }
  if (!distribution) return nullptr;
  std::optional<AggregateSampler> aggregate;
  if (is_per_machine) {
    aggregate = mechanism->transcripts(*distribution)
                    .value_or(make_encoding_sampler(*distribution, *mechanism));
  } else {
    aggregate = group.make_joint_sampler ? group.make_joint_sampler(*distribution)
                                         : mechanism->totals(*distribution, group.machines);
  }
  if (!aggregate) return nullptr;
  return std::make_unique<DistributionSampler>(std::move(distribution), view, *std::move(aggregate),
                                               is_per_machine);
}

/// Samples from the distributions of the channels' views. Null if two channels read the same
/// window, since separate distributions would lose their dependence.
std::unique_ptr<GroupSampler> make_distribution_sampler(Population& population, const Group& group,
                                                        bool is_per_machine) {
  if (group.symbols) return make_symbol_distribution_sampler(population, group, is_per_machine);
  if (group.encoder) return make_norm_encoder_sampler(population, group, is_per_machine);
  const std::vector<Channel>& channels = group.channels;
  if (channels.size() == 1 || (group.make_joint_sampler && !is_per_machine)) {
    return make_channel_sampler(population, group, channels.front(), is_per_machine);
  }
  const auto window = [](const Channel& channel) { return channel.view.window; };
  if (std::ranges::adjacent_find(channels, {}, window) != channels.end()) return nullptr;
  auto windows = std::make_unique<WindowsSampler>();
  for (const Channel& channel : channels) {
    auto sampler = make_channel_sampler(population, group, channel, is_per_machine);
    if (!sampler) return nullptr;
    windows->add(std::move(sampler), channel.totals());
  }
  return windows;
}

}  // namespace

std::unique_ptr<GroupSampler> make_transcripts_sampler(Population& population, const Group& group) {
  std::unique_ptr<GroupSampler> sampler = make_distribution_sampler(population, group, true);
  if (sampler || group.channels.empty()) return sampler;
  sampler = make_feature_sampler(population.reader(get_views(group), group.samples), group,
                                 Encoding::optimized);
  return sampler ? std::move(sampler) : make_sample_mean_sampler(population, group);
}

std::unique_ptr<GroupSampler> make_totals_sampler(Population& population, const Group& group) {
  return make_distribution_sampler(population, group, false);
}

}  // namespace sotto
