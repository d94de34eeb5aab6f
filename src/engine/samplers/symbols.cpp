// The three engines for machines that observe symbols.

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/samplers/group_sampler.hpp"
#include "engine/samplers/index_counter.hpp"
#include "models/discrete.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

class SymbolSampler : public GroupSampler {
 public:
  SymbolSampler(Population& population, const Group& group)
      : population_(&dynamic_cast<SymbolPopulation&>(population)), group_(&group) {}

  void start_batch(Stream& signal, const Stream& shared) final {
    if (is_prepared_ && population_->is_fixed() && view().shared_rows() == 0) return;
    population_->begin(signal);
    view().share(shared, shared_);
    prepare(population_->probabilities());
    is_prepared_ = true;
  }

  [[nodiscard]] double estimate_cost(std::int64_t machine_count) const final {
    return estimate_draw_cost(static_cast<double>(machine_count) *
                              static_cast<double>(group_->samples)) +
           static_cast<double>(view().symbols() + 6 * view().shared_rows() +
                               4 * channel().totals());
  }

  /// Includes the server's memory: the probabilities of symbols, features and messages, tables, and
  /// scratch rows.
  [[nodiscard]] double estimate_bytes() const final {
    const std::size_t row_count = view().symbols() + 3 * view().turns() * view().readings() +
                                  4 * channel().totals() + view().shared_rows();
    return static_cast<double>(row_count * sizeof(DoubleRow));
  }

 protected:
  [[nodiscard]] const SymbolChannel& channel() const { return *group_->symbols; }
  [[nodiscard]] const SymbolView& view() const { return *channel().view; }
  [[nodiscard]] const SymbolView::Shared& shared() const { return shared_; }
  [[nodiscard]] std::int64_t get_sample_size() const { return group_->samples; }

  /// The number of complete decoder blocks whose first machine is in `machines`.
  [[nodiscard]] std::int64_t count_blocks(MachineRange machines) const {
    const std::int64_t machines_per_block = channel().decoder->get_machines_per_block();
    const auto count_blocks_before = [&](std::int64_t machine) {
      return std::min((machine + machines_per_block - 1) / machines_per_block,
                      group_->machines / machines_per_block);
    };
    return count_blocks_before(machines.last) - count_blocks_before(machines.first);
  }

 private:
  virtual void prepare(std::span<const DoubleRow> symbol_probabilities) = 0;
  [[nodiscard]] virtual double estimate_draw_cost(double report_count) const = 0;

  SymbolPopulation* population_;
  const Group* group_;
  SymbolView::Shared shared_;
  bool is_prepared_ = false;
};

/// The reference engine: every machine draws its symbols and encodes each one.
class ReferenceSymbolSampler final : public SymbolSampler {
 public:
  ReferenceSymbolSampler(Population& population, const Group& group)
      : SymbolSampler(population, group), symbols_(view().symbols()) {}

  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override {
    Draws data(streams.data);
    Draws noise(streams.noise);
    const SymbolMechanism& mechanism = *channel().mechanism;
    SparseMessage report(mechanism.form().tallies);
    const auto encode_feature = [&](std::uint32_t feature) {
      mechanism.report(noise, feature, report);
      return report.marks();
    };
    // Symbols are drawn and mapped in batches, so that their cache misses overlap.
    if (const BlockDecoder* decoder = channel().decoder.get()) {
      zero(totals);
      std::vector<std::uint32_t> messages(decoder->get_machines_per_block());
      for (std::int64_t remaining = count_blocks(machines); remaining > 0; --remaining) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          for (std::uint32_t& symbol : messages) symbol = symbols_.draw(data, lane);
          for (std::size_t j = 0; j < messages.size(); ++j)
            messages[j] =
                encode_feature(view().read(j % view().turns(), messages[j], shared(), lane))[0];
          totals[decoder->decode(noise, messages)][lane] += 1;
        }
      }
      return;
    }
    counter_.start(totals,
                   static_cast<double>((machines.last - machines.first) * get_sample_size()),
                   mechanism.form());
    for (std::int64_t machine = machines.first; machine < machines.last; ++machine) {
      const std::size_t phase = machine % view().turns();
      for (std::int64_t sample = 0; sample < get_sample_size(); ++sample) {
        WordRow features = symbols_.draw_row(data);
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          features[lane] = view().read(phase, features[lane], shared(), lane);
        }
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          counter_.add(encode_feature(features[lane]), phase * mechanism.form().tallies, lane);
      }
    }
    counter_.finish();
  }

 private:
  void prepare(std::span<const DoubleRow> symbol_probabilities) override {
    symbols_.prepare(symbol_probabilities);
  }
  [[nodiscard]] double estimate_draw_cost(double report_count) const override {
    return symbols_.work(0) + report_count * (10 + channel().mechanism->work());
  }

  AliasTables symbols_;
  IndexCounter counter_;
};

/// Draws each machine's feature from its distribution, and runs the mechanism on it.
class EncodingCountSampler final : public CountSampler {
 public:
  explicit EncodingCountSampler(const SymbolMechanism& mechanism)
      : mechanism_(&mechanism), features_(mechanism.form().readings) {}

  void prepare(std::span<const DoubleRow> probabilities) override {
    features_.prepare(probabilities);
  }

  void count(Stream& stream, std::size_t distribution_index, double draw_count,
             std::span<DoubleRow> counts) override {
    const std::span feature_counts = feature_counts_.take(mechanism_->form().readings);
    features_.count(stream, distribution_index, draw_count, feature_counts);
    counter_.start(counts, draw_count, mechanism_->form());
    Draws noise(stream);
    SparseMessage report(counts.size());
    for (std::uint32_t feature = 0; feature < feature_counts.size(); ++feature) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        for (auto remaining = static_cast<std::int64_t>(feature_counts[feature][lane]);
             remaining > 0; --remaining) {
          mechanism_->report(noise, feature, report);
          counter_.add(report.marks(), 0, lane);
        }
      }
    }
    counter_.finish();
  }

  [[nodiscard]] double work(double draw_count) const override {
    return features_.work(draw_count) + draw_count * mechanism_->work();
  }

 private:
  const SymbolMechanism* mechanism_;
  AliasTables features_;
  Scratch<DoubleRow> feature_counts_;
  IndexCounter counter_;
};

/// Draws from the exact distribution of each phase's features, or of a BlockDecoder's outcomes.
class SymbolDistributionSampler final : public SymbolSampler {
 public:
  SymbolDistributionSampler(Population& population, const Group& group,
                            std::unique_ptr<CountSampler> counts, SamplingMethod method)
      : SymbolSampler(population, group), count_sampler_(std::move(counts)), method_(method) {}

  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override {
    if (channel().decoder) {
      return count_sampler_->count(streams.data, 0, static_cast<double>(count_blocks(machines)),
                                   totals);
    }
    const std::size_t counter_count = channel().mechanism->form().tallies;
    for (std::size_t phase = 0; phase < view().turns(); ++phase) {
      const std::int64_t contributor_count = view().count_contributors(phase, machines.last) -
                                             view().count_contributors(phase, machines.first);
      count_sampler_->count(streams.data, phase,
                            static_cast<double>(contributor_count * get_sample_size()),
                            totals.subspan(phase * counter_count, counter_count));
    }
  }

  [[nodiscard]] bool draws_each_machine() const override {
    return method_ == SamplingMethod::per_draw;
  }

 private:
  void prepare(std::span<const DoubleRow> symbol_probabilities) override {
    std::span features = symbol_probabilities;
    const std::size_t count = view().turns() * view().readings();
    if (!view().lists_symbols() || count > features.size()) {
      view().probabilities(symbol_probabilities, shared(), features_.take(count));
      features = features_.take(count);
    }
    if (!channel().decoder) return count_sampler_->prepare(features);
    const std::span outcomes = outcomes_.take(channel().totals());
    channel().decoder->probabilities(features, outcomes);
    count_sampler_->prepare(outcomes);
  }

  [[nodiscard]] double estimate_draw_cost(double report_count) const override {
    if (channel().decoder) {
      return count_sampler_->work(report_count /
                                  static_cast<double>(channel().decoder->get_machines_per_block()));
    }
    const auto period = static_cast<double>(view().turns());
    return period * count_sampler_->work(report_count / period);
  }

  std::unique_ptr<CountSampler> count_sampler_;
  SamplingMethod method_;
  Scratch<DoubleRow> features_;
  Scratch<DoubleRow> outcomes_;
};

}  // namespace

std::unique_ptr<GroupSampler> make_reference_symbol_sampler(Population& population,
                                                            const Group& group) {
  return std::make_unique<ReferenceSymbolSampler>(population, group);
}

std::unique_ptr<GroupSampler> make_symbol_distribution_sampler(Population& population,
                                                               const Group& group,
                                                               bool is_per_machine) {
  const SymbolChannel& channel = *group.symbols;
  const SamplingMethod method =
      is_per_machine ? SamplingMethod::per_draw : SamplingMethod::aggregate;
  const auto report_count =
      static_cast<double>(channel.view->count_contributors(0, group.machines) * group.samples);
  std::unique_ptr<CountSampler> counts = channel.decoder
                                             ? make_count_sampler(channel.totals(), method)
                                             : channel.mechanism->shortcut(method, report_count);
  if (!counts && is_per_machine)
    counts = std::make_unique<EncodingCountSampler>(*channel.mechanism);
  if (!counts) return nullptr;
  return std::make_unique<SymbolDistributionSampler>(population, group, std::move(counts), method);
}

}  // namespace sotto
