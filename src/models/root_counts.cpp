#include "models/root_counts.hpp"

#include <optional>
#include <utility>

#include "sotto/random/categorical.hpp"

namespace sotto {
namespace {

class RootCountPopulation final : public ColumnBlockPopulation {
 public:
  RootCountPopulation(SymbolPopulation symbols, double sample_size, SamplingMethod method)
      : symbols_(std::move(symbols)),
        sample_size_(sample_size),
        method_(method),
        sampler_(make_count_sampler(symbols_.dimension(), method)) {}

  [[nodiscard]] std::int64_t dimension() const override { return symbols_.dimension(); }

  void begin(Stream& signal) override {
    if (transform_ && symbols_.is_fixed()) return;
    if (!transform_) transform_.emplace(*symbols_.null(), sample_size_);
    symbols_.begin(signal);
    sampler_->prepare(symbols_.probabilities());
  }

  void start(Stream& data, std::int64_t machine_count, Window observation_range) override {
    entries_.resize((dimension() + kColumnBlockSize - 1) / kColumnBlockSize);
    for (std::vector<SampleOccurrence>& block : entries_) block.clear();
    for (std::uint32_t observation = 0; observation < machine_count * observation_range.width;
         ++observation) {
      sampler_->count_sparse(data, sample_size_, occurrences_);
      for (const OutcomeCount& occurrence : occurrences_)
        entries_[occurrence.outcome / kColumnBlockSize].push_back({observation, occurrence});
    }
  }

  void focus(Window block) override {
    block_ = block;
    next_observation_ = 0;
    pending_entries_ = entries_[block.first / kColumnBlockSize];
  }

  void observe(Stream& data, std::span<FloatRow> rows) override {
    const auto width = static_cast<std::size_t>(block_.resolve_width(dimension()));
    for (; !rows.empty(); rows = rows.subspan(width)) {
      if (is_sparse()) {
        observe_sparse(data, rows.first(width));
      } else {
        const std::span counts = counts_.take(width);
        sampler_->count(data, 0, sample_size_, counts);
        compute_centred_roots(counts, transform_.value().centres.data(), rows.data());
      }
    }
  }

  [[nodiscard]] double work() const override {
    if (!is_sparse()) return sampler_->work(sample_size_);
    return static_cast<double>(dimension()) / 4 + sampler_->estimate_sparse_cost(sample_size_);
  }
  [[nodiscard]] double once_work() const override {
    return is_sparse() && !symbols_.is_fixed() ? sampler_->estimate_preparation_cost() : 0;
  }
  [[nodiscard]] double bytes() const override {
    return 4.0 * sizeof(DoubleRow) * static_cast<double>(dimension());
  }

  [[nodiscard]] std::unique_ptr<SampleReader> reader(std::span<const View> views,
                                                     std::int64_t sample_size) override {
    return is_sparse() && sample_size == 1 ? make_sparse_root_reader(symbols_, sample_size_, views)
                                           : nullptr;
  }

  /// Returns an equivalent population that draws the counts from their multinomial distribution.
  [[nodiscard]] std::unique_ptr<Population> averaged(std::int64_t sample_size) const override {
    return sample_size == 1 ? std::make_unique<RootCountPopulation>(symbols_, sample_size_,
                                                                    SamplingMethod::aggregate)
                            : nullptr;
  }

  // start() stores the symbols of the whole batch, so an observation may have at most about one
  // symbol per column block.
  [[nodiscard]] std::unique_ptr<ColumnBlockPopulation> in_strips(
      std::int64_t /*sample_size*/) const override {
    if (kColumnBlockSize * sample_size_ > static_cast<double>(dimension())) return nullptr;
    return std::make_unique<RootCountPopulation>(symbols_, sample_size_, method_);
  }

 private:
  struct SampleOccurrence {
    std::uint32_t observation;
    OutcomeCount occurrence;
  };

  [[nodiscard]] bool is_sparse() const {
    return 16 * sample_size_ <= static_cast<double>(dimension());
  }

  /// Nearly every count is 0, so `rows` are first filled with the values for zero counts.
  void observe_sparse(Stream& data, std::span<FloatRow> rows) {
    const RootTransform& transform = transform_.value();
    transform.write_zero_counts(block_.first, rows);
    const auto write = [&](const OutcomeCount& occurrence) {
      rows[occurrence.outcome - block_.first][occurrence.lane] =
          transform.compute_coordinate(occurrence.outcome, occurrence.count);
    };
    if (block_.is_whole()) {
      sampler_->count_sparse(data, sample_size_, occurrences_);
      for (const OutcomeCount& occurrence : occurrences_) write(occurrence);
      return;
    }
    for (; !pending_entries_.empty() && pending_entries_[0].observation == next_observation_;
         pending_entries_ = pending_entries_.subspan(1))
      write(pending_entries_[0].occurrence);
    ++next_observation_;
  }

  SymbolPopulation symbols_;
  double sample_size_;
  SamplingMethod method_;
  std::unique_ptr<CategoricalSampler> sampler_;
  std::optional<RootTransform> transform_;
  Scratch<DoubleRow> counts_;
  std::vector<OutcomeCount> occurrences_;
  /// The symbols of the current batch of observations, by column block.
  std::vector<std::vector<SampleOccurrence>> entries_;
  Window block_;
  std::span<const SampleOccurrence> pending_entries_;
  std::uint32_t next_observation_ = 0;
};

}  // namespace

std::unique_ptr<Population> make_root_count_population(const SymbolPopulation& symbols,
                                                       std::int64_t sample_size) {
  return std::make_unique<RootCountPopulation>(symbols, sample_size, SamplingMethod::per_draw);
}

}  // namespace sotto
