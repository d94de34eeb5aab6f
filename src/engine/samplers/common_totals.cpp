#include "engine/samplers/common_totals.hpp"

#include <utility>

#include "engine/samplers/messages.hpp"

namespace sotto {
namespace {

/// The limit on the memory of the samplers that are cached between draws.
constexpr double kMaxCachedBytes = 32e6;
/// The cost of switching to another group, in normal draws.
constexpr double kGroupOverhead = 8;

}  // namespace

CommonTotals::CommonTotals(Population& population, const std::vector<Channel>& channels,
                           SamplerFactory engine)
    : population_(&population), channels_(&channels), engine_(engine) {
  for (const Channel& channel : channels) size_ += channel.totals();
  if (engine != make_observations_sampler) {
    common_distribution_ = population.law(channels.front().view.clipped(kUnlimited), 1);
  }
}

std::unique_ptr<GroupSampler> CommonTotals::make_sampler(const Group& group) {
  std::unique_ptr<GroupSampler> sampler = engine_(*population_, group);
  const bool is_supported = sampler != nullptr;
  if (!sampler && engine_ == make_totals_sampler)
    sampler = make_transcripts_sampler(*population_, group);
  if (sampler && !sampler->share_signal_with(common_distribution_.get())) {
    // The model has a distribution for this group's sample size but no common one, so every group
    // must read its samples.
    if (engine_ != make_transcripts_sampler || common_distribution_) return nullptr;
    sampler = make_feature_sampler(population_->reader(get_views(group), group.samples), group,
                                   Encoding::optimized);
  }
  has_used_engine_ = has_used_engine_ || is_supported;
  return sampler;
}

void CommonTotals::add(const Group& group, std::span<const DoubleRow> group_totals,
                       std::span<DoubleRow> totals) const {
  for (std::size_t k = 0; k < group.channels.size(); ++k) {
    const Channel& channel = group.channels[k];
    const Merge merge = channel.mechanism->merge();
    const std::size_t total_count = channel.totals();
    const bool has_columns = !channel.mechanism->adds_messages();
    const auto apply_weight = [weight = group.weights[k]](double x) { return weight * x; };
    for (std::size_t i = 0; i < total_count; ++i) {
      DoubleRow& total = totals[has_columns ? channel.view.get_coordinate(i) : 0];
      if (merge == Merge::sum) {
        total += lanewise(apply_weight, group_totals[i]);
      } else {
        merge_messages(merge, group_totals.subspan(i, 1), total);
      }
    }
    group_totals = group_totals.subspan(total_count);
    totals = totals.subspan((*channels_)[k].totals());
  }
}

void GroupBatch::add(const Group& group, std::unique_ptr<GroupSampler> sampler) {
  const double cost = sampler->estimate_cost(group.machines);
  if (entries_.empty()) draws_each_machine_ = sampler->draws_each_machine();
  if (entries_.empty() && draws_each_machine_) {
    machine_cost_ = cost / static_cast<double>(group.machines);
  } else {
    fixed_cost_ += cost;
  }
  fixed_cost_ += kGroupOverhead + static_cast<double>(group.totals()) / 2;
  if (common_->cached_bytes_ < kMaxCachedBytes) {
    common_->cached_bytes_ += sampler->estimate_bytes();
    bytes_ += sampler->estimate_bytes();
  } else {
    sampler.reset();
  }
  entries_.push_back({&group, std::move(sampler)});
}

void GroupBatch::start_group(GroupSampler& sampler) const {
  Stream signal = signal_.value();
  sampler.start_batch(signal, shared_.value());
}

void GroupBatch::start_batch(Stream& signal, const Stream& shared) {
  signal_ = signal;
  shared_ = shared;
  if (common_->common_distribution_) common_->common_distribution_->begin(signal);
  for (const GroupEntry& entry : entries_) {
    if (entry.sampler) start_group(*entry.sampler);
  }
}

void GroupBatch::draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) {
  for (std::span remaining = totals; const Channel& channel : *common_->channels_) {
    clear_totals(*channel.mechanism, remaining.first(channel.totals()));
    remaining = remaining.subspan(channel.totals());
  }
  for (const auto& [group, cached] : entries_) {
    const std::unique_ptr<GroupSampler> temporary =
        cached ? nullptr : common_->make_sampler(*group);
    if (temporary) start_group(*temporary);
    const std::span group_totals = common_->group_totals_.take(group->totals());
    const bool is_first = group == entries_.front().group;
    (cached ? cached : temporary)
        ->draw(streams, is_first ? machines : MachineRange{0, group->machines}, group_totals);
    common_->add(*group, group_totals, totals);
  }
}

double GroupBatch::estimate_cost(std::int64_t machine_count) const {
  return machine_cost_ * static_cast<double>(machine_count) + fixed_cost_;
}

}  // namespace sotto
