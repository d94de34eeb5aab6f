#include "audit/audit_target.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "engine/samplers/group_sampler.hpp"
#include "engine/samplers/messages.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/encoder.hpp"

namespace sotto::audit {
namespace {

/// Observes a fixed sample in each lane. A single machine requests its observations in order.
class ReplayPopulation final : public Population {
 public:
  ReplayPopulation(std::int64_t dimension, std::int64_t observation_count)
      : dimension_(dimension), observation_count_(observation_count) {}

  void load(std::span<const CollinearSample> samples) {
    samples_ = samples;
    next_ = 0;
    directions_.assign(dimension_, FloatRow{});
    for (std::size_t lane = 0; lane < samples.size(); ++lane) {
      for (std::size_t i = 0; i < directions_.size(); ++i) {
        directions_[i][lane] = samples[lane].direction->coordinates[i][lane];
      }
    }
  }

  [[nodiscard]] std::int64_t dimension() const override { return dimension_; }

  void observe(Stream& /*data*/, std::span<FloatRow> rows) override {
    for (auto row = rows.begin(); row != rows.end(); ++next_) {
      FloatRow multipliers{};
      for (std::size_t lane = 0; lane < samples_.size(); ++lane) {
        multipliers[lane] = samples_[lane].get_multiplier(next_, observation_count_);
      }
      for (const FloatRow& direction : directions_) {
        *row++ = lanewise(std::multiplies(), direction, multipliers);
      }
    }
  }

 private:
  std::int64_t dimension_;
  std::int64_t observation_count_;
  std::int64_t next_ = 0;
  std::span<const CollinearSample> samples_;
  std::vector<FloatRow> directions_;
};

/// Replaces a mechanism, and records the features that the engine passes to it.
class RecordingMechanism final : public Mechanism {
 public:
  explicit RecordingMechanism(std::vector<DoubleRow>& record) : record_(&record) {}

  void encode(Stream& /*noise*/, std::span<DoubleRow> features) const override {
    record_->insert(record_->end(), features.begin(), features.end());
  }

 private:
  std::vector<DoubleRow>* record_;
};

/// The engine computes each sample's features once; the mechanisms then encode them many times.
class ChannelTarget final : public AuditTarget {
 public:
  ChannelTarget(const Group& group, std::int64_t dimension, std::uint64_t key)
      : channels_(&group.channels),
        recording_(group),
        records_(group.channels.size()),
        replay_(dimension, group.samples),
        address_{key} {
    for (std::size_t c = 0; c < records_.size(); ++c) {
      recording_.channels[c].mechanism = std::make_shared<RecordingMechanism>(records_[c]);
    }
    sampler_ = make_observations_sampler(replay_, recording_);
    if (!sampler_) {
      throw Skip(std::format(
          "its rotation in dimension = {} exceeds the observations engine's limit of 2^22 entries",
          dimension));
    }
    Stream signal(address_, Purpose::signal);
    sampler_->start_batch(signal, Stream(address_, Purpose::shared));
  }

  std::vector<TranscriptSource> make_sources(std::span<const CollinearSample> samples) override {
    std::vector<TranscriptSource> result;
    std::vector<DoubleRow> totals(recording_.totals());
    for (std::size_t first = 0; first < samples.size(); first += kLanes) {
      const std::size_t count = std::min(kLanes, samples.size() - first);
      for (auto& record : records_) record.clear();
      replay_.load(samples.subspan(first, count));
      TileStreams streams{{address_, Purpose::data}, {address_, Purpose::noise}};
      sampler_->draw(streams, {0, 1}, totals);
      for (std::size_t lane = 0; lane < count; ++lane) result.push_back(make_recorded_source(lane));
    }
    return result;
  }

  [[nodiscard]] std::size_t get_lane_count() const override { return kLanes; }
  [[nodiscard]] std::size_t get_message_count() const override {
    std::size_t count = 0;
    for (const Channel& channel : *channels_) {
      count += channel.mechanism->adds_messages() ? 1 : channel.view.per_machine;
    }
    return count;
  }
  [[nodiscard]] double estimate_source_cost() const override { return sampler_->estimate_cost(1); }
  [[nodiscard]] double estimate_draw_cost() const override {
    double cost = 0;
    for (const Channel& channel : *channels_) {
      cost += static_cast<double>(channel.view.per_machine) * channel.mechanism->work();
    }
    return cost;
  }

 private:
  [[nodiscard]] TranscriptSource make_recorded_source(std::size_t lane) const {
    std::vector<std::vector<double>> features(records_.size());
    for (std::size_t c = 0; c < records_.size(); ++c) {
      for (const DoubleRow& row : records_[c]) features[c].push_back(row[lane]);
    }
    return {[this, features](Stream& noise, auto rows) { encode(features, noise, rows); },
            features};
  }

  void encode(const std::vector<std::vector<double>>& features, Stream& noise,
              std::span<DoubleRow> rows) const {
    std::vector<DoubleRow> batch(rows.size() / get_message_count());
    std::ranges::fill(rows, DoubleRow{});
    for (std::size_t c = 0; c < features.size(); ++c) {
      const Mechanism& mechanism = *(*channels_)[c].mechanism;
      for (std::size_t t = 0; t < features[c].size(); ++t) {
        std::ranges::fill(batch, DoubleRow::all(features[c][t]));
        encode_within_budget(mechanism, noise, batch);
        for (std::size_t i = 0; i < batch.size(); ++i) rows[i] += batch[i];
        if (!mechanism.adds_messages() || t + 1 == features[c].size()) {
          rows = rows.subspan(batch.size());
        }
      }
    }
  }

  const std::vector<Channel>* channels_;
  Group recording_;
  std::vector<std::vector<DoubleRow>> records_;
  ReplayPopulation replay_;
  TileAddress address_;
  std::unique_ptr<GroupSampler> sampler_;
};

/// The engine would change the shared randomness from lane to lane, so this calls the encoder.
class PlainEncoderTarget final : public AuditTarget {
 public:
  PlainEncoderTarget(const Group& group, std::int64_t dimension, std::uint64_t key)
      : encoder_(group.encoder.get()),
        dimension_(dimension),
        observation_count_(group.samples),
        shared_({key}, Purpose::shared) {}

  std::vector<TranscriptSource> make_sources(std::span<const CollinearSample> samples) override {
    std::vector<TranscriptSource> result;
    for (const CollinearSample& sample : samples) {
      result.push_back({[this, sample](Stream& noise, auto rows) { encode(sample, noise, rows); }});
    }
    return result;
  }

  [[nodiscard]] std::size_t get_lane_count() const override { return 1; }
  [[nodiscard]] std::size_t get_message_count() const override { return encoder_->totals; }
  [[nodiscard]] double estimate_source_cost() const override {
    return kLanes * estimate_draw_cost();
  }
  [[nodiscard]] double estimate_draw_cost() const override {
    return 60 + static_cast<double>(observation_count_ * dimension_) +
           10 * static_cast<double>(get_message_count());
  }

 private:
  void encode(const CollinearSample& sample, Stream& noise, std::span<DoubleRow> rows) const {
    const Eigen::MatrixXd data =
        Eigen::MatrixXd::NullaryExpr(observation_count_, dimension_, [&](auto row, auto column) {
          return sample.get_multiplier(row, observation_count_) *
                 sample.direction->coordinates[column][0];
        });
    const std::size_t tile_count = rows.size() / get_message_count();
    Draws local(noise);
    std::vector<DoubleRow> totals;
    for (std::size_t tile = 0; tile < tile_count; ++tile) {
      totals.assign(get_message_count(), DoubleRow{});
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        Stream shared_stream = shared_;
        Draws shared(shared_stream);
        Transcript transcript(totals, lane, encoder_->spent.bits);
        encoder_->encode({sample.machine, data, local, shared}, transcript);
      }
      for (std::size_t i = 0; i < totals.size(); ++i) rows[i * tile_count + tile] = totals[i];
    }
  }

  const Encoder* encoder_;
  std::int64_t dimension_;
  std::int64_t observation_count_;
  Stream shared_;
};

}  // namespace

std::unique_ptr<AuditTarget> make_audit_target(const Group& group, std::int64_t dimension,
                                               std::uint64_t key) {
  if (group.encoder) return std::make_unique<PlainEncoderTarget>(group, dimension, key);
  return std::make_unique<ChannelTarget>(group, dimension, key);
}

}  // namespace sotto::audit
