// Root-transformed counts of a sample that is far smaller than the alphabet. A view's features are
// computed once for an empty sample, and then corrected for each observed symbol.

#include <algorithm>
#include <optional>
#include <utility>

#include "models/curves/cost.hpp"
#include "models/root_counts.hpp"
#include "models/rotation.hpp"
#include "sotto/random/categorical.hpp"

namespace sotto {
namespace {

class SparseViewReader {
 public:
  SparseViewReader(const View& view, std::int64_t dimension)
      : view_(view), dimension_(dimension), rotation_(view.get_coordinate_end(), dimension) {}

  void begin(const RootTransform& transform, const Stream& shared) {
    transform_ = &transform;
    if (view_.kind == View::Kind::norm && empty_sample_.empty()) {
      double squares = 0;
      for (std::int64_t x = 0; x < dimension_; ++x) squares += compute_squared_coordinate(x, 0);
      empty_sample_ = {DoubleRow::all(squares)};
    }
    if (view_.kind != View::Kind::rotated) return;
    rotation_.draw(shared);
    empty_sample_.assign(rotation_.get_state_row_count(), {});
    for_each_column_block(dimension_, [&](Window block) {
      const std::span rows = floats_.take(block.width);
      transform.write_zero_counts(block.first, rows);
      rotation_.focus(block);
      rotation_.add(rows, empty_sample_);
    });
  }

  void read(std::int64_t machine, std::span<const OutcomeCount> occurrences) {
    const std::int64_t first = machine * view_.per_machine % view_.columns;
    features_.resize(view_.per_machine);
    if (view_.kind == View::Kind::norm) return read_norm(occurrences);
    view_.kind == View::Kind::rotated ? read_rotated(first, occurrences)
                                      : read_coordinates(first, occurrences);
    scale_and_clamp(features_, 1, -view_.clip, view_.clip);
  }

  std::span<DoubleRow> get_features() { return features_; }

  [[nodiscard]] double work(double machine_count, double sample_size) const {
    const double cost_per_machine = sample_size * 4 + static_cast<double>(view_.per_machine);
    if (view_.kind != View::Kind::rotated) return machine_count * cost_per_machine;
    const auto rows = static_cast<double>(view_.get_coordinate_end());
    return rotation_.work(1) +
           machine_count * (cost_per_machine + rows * (4 * sample_size + rows / 2));
  }
  [[nodiscard]] double bytes() const {
    return view_.kind == View::Kind::rotated ? rotation_.bytes() : 0;
  }

 private:
  [[nodiscard]] double compute_squared_coordinate(std::size_t symbol, double count) const {
    const double root = transform_->compute_coordinate(symbol, count);
    return root * root;
  }

  void read_norm(std::span<const OutcomeCount> occurrences) {
    DoubleRow change{};
    for (const auto& [symbol, lane, count] : occurrences)
      change[lane] +=
          compute_squared_coordinate(symbol, count) - compute_squared_coordinate(symbol, 0);
    features_[0] = change += empty_sample_[0];
  }

  void read_coordinates(std::int64_t first, std::span<const OutcomeCount> occurrences) {
    for (std::int64_t column = first; DoubleRow& feature : features_) {
      feature.fill(transform_->compute_coordinate(column, 0));
      if (++column == view_.columns) column = 0;
    }
    for (const auto& [symbol, lane, count] : occurrences) {
      const std::int64_t feature_index = symbol - first + (symbol < first ? view_.columns : 0);
      if (symbol < view_.columns && feature_index < view_.per_machine)
        features_[feature_index][lane] = transform_->compute_coordinate(symbol, count);
    }
  }

  void read_rotated(std::int64_t first, std::span<const OutcomeCount> occurrences) {
    state_ = empty_sample_;
    for (const auto& [symbol, lane, count] : occurrences)
      rotation_.add_entry(
          symbol, lane,
          transform_->compute_coordinate(symbol, count) - transform_->compute_coordinate(symbol, 0),
          state_);
    const std::span rotated = rotation_.finish(state_);
    for (DoubleRow& feature : features_)
      feature = rotated[view_.get_coordinate(first++ % view_.columns)];
  }

  View view_;
  std::int64_t dimension_;
  BlockedRotation rotation_;
  const RootTransform* transform_ = nullptr;
  /// The squared norm, or the rotation state, of a sample with no symbols.
  std::vector<DoubleRow> empty_sample_;
  std::vector<DoubleRow> state_;
  std::vector<DoubleRow> features_;
  Scratch<FloatRow> floats_;
};

class SparseRootReader final : public SampleReader {
 public:
  SparseRootReader(SymbolPopulation symbols, double sample_size, std::span<const View> views)
      : symbols_(std::move(symbols)), sample_size_(sample_size) {
    for (const View& view : views) views_.emplace_back(view, symbols_.dimension());
    for (const SamplingMethod method : {SamplingMethod::aggregate, SamplingMethod::per_draw}) {
      SamplingStrategy& strategy =
          strategies_.emplace_back(make_count_sampler(symbols_.dimension(), method));
      strategy.cost = {symbols_.is_fixed() ? 0 : strategy.sampler->estimate_preparation_cost(),
                       strategy.sampler->estimate_sparse_cost(sample_size_)};
    }
  }

  void begin(Stream& signal, const Stream& shared) override {
    if (!transform_ || !symbols_.is_fixed()) {
      symbols_.begin(signal);
      for (SamplingStrategy& strategy : strategies_) strategy.is_prepared = false;
    }
    if (!transform_) transform_.emplace(*symbols_.null(), sample_size_);
    for (SparseViewReader& view : views_) view.begin(*transform_, shared);
  }

  [[nodiscard]] std::size_t get_batch_size() const override { return 1; }

  // The total number of machines is unknown here, so the strategy assumes that this one is the
  // last.
  void draw(Stream& data, std::int64_t first, std::size_t /*count*/) override {
    SamplingStrategy& strategy = strategies_[select_strategy(static_cast<double>(first + 1))];
    if (!std::exchange(strategy.is_prepared, true))
      strategy.sampler->prepare(symbols_.probabilities());
    strategy.sampler->count_sparse(data, sample_size_, occurrences_);
    for (SparseViewReader& view : views_) view.read(first, occurrences_);
  }

  std::span<DoubleRow> readings(std::size_t view) override { return views_[view].get_features(); }

  [[nodiscard]] double work(std::int64_t machine_count) const override {
    const auto m = static_cast<double>(machine_count);
    double sum = strategies_[select_strategy(m)].cost.compute_total(m);
    for (const SparseViewReader& view : views_) sum += view.work(m, sample_size_);
    return sum;
  }
  [[nodiscard]] double bytes() const override {
    double sum = 4.0 * sizeof(DoubleRow) * static_cast<double>(symbols_.dimension());
    for (const SparseViewReader& view : views_) sum += view.bytes();
    return sum;
  }

 private:
  struct SamplingStrategy {
    std::unique_ptr<CategoricalSampler> sampler;
    curves::Cost cost{};
    bool is_prepared = false;
  };

  [[nodiscard]] std::size_t select_strategy(double machine_count) const {
    return strategies_[0].cost.compute_total(machine_count) <
                   strategies_[1].cost.compute_total(machine_count)
               ? 0
               : 1;
  }

  SymbolPopulation symbols_;
  double sample_size_;
  std::vector<SparseViewReader> views_;
  std::vector<SamplingStrategy> strategies_;
  std::optional<RootTransform> transform_;
  std::vector<OutcomeCount> occurrences_;
};

}  // namespace

std::unique_ptr<SampleReader> make_sparse_root_reader(const SymbolPopulation& symbols,
                                                      double sample_size,
                                                      std::span<const View> views) {
  const auto is_supported = [d = symbols.dimension()](const View& view) {
    if (view.kind == View::Kind::norm) return !view.clips();
    if (view.kind == View::Kind::coordinates)
      return view.reads_consecutive_coordinates() && 4 * view.per_machine <= d;
    return Rotation::fits(view, d) &&
           BlockedRotation::pays(view.get_coordinate_end(), d, kUnlimited);
  };
  if (!std::ranges::all_of(views, is_supported)) return nullptr;
  return std::make_unique<SparseRootReader>(symbols, sample_size, views);
}

}  // namespace sotto
