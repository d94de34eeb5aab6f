// A sampler that encodes the features from a SampleReader, machine by machine.

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/samplers/group_sampler.hpp"
#include "engine/samplers/messages.hpp"

namespace sotto {
namespace {

class FeatureSampler final : public GroupSampler {
 public:
  FeatureSampler(std::unique_ptr<SampleReader> reader, const Group& group, Encoding encoding)
      : reader_(std::move(reader)), channels_(&group.channels), encoding_(encoding) {}

  void start_batch(Stream& signal, const Stream& shared) override {
    reader_->begin(signal, shared);
  }

  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override {
    for (std::span remaining = totals; const Channel& channel : *channels_) {
      clear_totals(*channel.mechanism, remaining.first(channel.totals()));
      remaining = remaining.subspan(channel.totals());
    }
    for (std::int64_t first = machines.first; first < machines.last;) {
      const std::size_t batch_size =
          std::min<std::size_t>(reader_->get_batch_size(), machines.last - first);
      reader_->draw(streams.data, first, batch_size);
      std::span remaining = totals;
      for (std::size_t i = 0; const Channel& channel : *channels_) {
        const std::span channel_totals = remaining.first(channel.totals());
        const std::size_t column = first * channel.view.per_machine % channel_totals.size();
        send(*channel.mechanism, streams.noise, i++, column, channel_totals);
        remaining = remaining.subspan(channel_totals.size());
      }
      first += static_cast<std::int64_t>(batch_size);
    }
  }

  [[nodiscard]] double estimate_cost(std::int64_t machine_count) const override {
    return reader_->work(machine_count) +
           estimate_encoding_cost(*channels_) * static_cast<double>(machine_count);
  }

  [[nodiscard]] double estimate_bytes() const override { return reader_->bytes(); }
  [[nodiscard]] std::int64_t get_machine_multiple() const override {
    return reader_->get_machine_multiple();
  }

 private:
  void send(const Mechanism& mechanism, Stream& noise, std::size_t view, std::size_t column,
            std::span<DoubleRow> totals) {
    const bool counts_signs =
        mechanism.sends_signs() && mechanism.merge() == Merge::sum && !mechanism.adds_messages();
    if (encoding_ == Encoding::optimized && counts_signs)
      return reader_->count_positive(view, column, totals);
    if (!is_long((*channels_)[view].view.per_machine))
      return send_features(mechanism, noise, reader_->readings(view), column, totals);
    reader_->read_in_chunks(view, [&](std::size_t offset, std::span<DoubleRow> features) {
      send_features(mechanism, noise, features, (column + offset) % totals.size(), totals);
    });
  }

  std::unique_ptr<SampleReader> reader_;
  const std::vector<Channel>* channels_;
  Encoding encoding_;
};

}  // namespace

std::vector<View> get_views(const Group& group) {
  std::vector<View> views(group.channels.size());
  std::ranges::transform(group.channels, views.begin(), &Channel::view);
  return views;
}

std::unique_ptr<GroupSampler> make_feature_sampler(std::unique_ptr<SampleReader> reader,
                                                   const Group& group, Encoding encoding) {
  return reader ? std::make_unique<FeatureSampler>(std::move(reader), group, encoding) : nullptr;
}

}  // namespace sotto
