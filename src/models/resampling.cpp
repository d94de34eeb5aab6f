#include "models/resampling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

namespace sotto {
namespace {

/// Draws sums of the features of the columns that `picker` has selected.
class ColumnSums {
 public:
  ColumnSums(Resampling resampling, RowPicker rows, const View& view, std::int64_t sample_size)
      : observation(std::move(resampling)),
        picker(std::move(rows)),
        clip_(view.clip),
        sample_size_(static_cast<double>(sample_size)),
        scale_(view.scale(sample_size)) {}

  /// Fills `sums` with vectors of `means.size()` rows, each the sum of the features of
  /// `machine_count` machines.
  void draw(Stream& data, double machine_count, std::span<const DoubleRow> means,
            std::span<DoubleRow> sums) {
    const double count = machine_count * sample_size_;
    if (clip_ == kUnlimited) return draw_unclipped(data, count, means, sums);
    std::ranges::fill(sums, DoubleRow{});
    if (!uses_row_counts(count)) return add_clipped(data, count, means, sums);
    for (; !sums.empty(); sums = sums.subspan(means.size())) add_counted(data, count, means, sums);
  }

  [[nodiscard]] double work(double machine_count, double column_count) const {
    const double count = machine_count * sample_size_;
    if (clip_ == kUnlimited || uses_row_counts(count)) {
      return column_count + picker.work(count * observation.term_count);
    }
    return column_count + count * picker.work(observation.term_count);
  }

  Resampling observation;
  RowPicker picker;

 private:
  [[nodiscard]] bool uses_row_counts(double count) const {
    return observation.term_count == 1 && picker.counts(count);
  }

  void draw_unclipped(Stream& data, double count, std::span<const DoubleRow> means,
                      std::span<DoubleRow> sums) {
    const std::span rows = rows_.take(sums.size());
    // The shifts stay 0: the means are added in double precision.
    picker.draw(data, count * observation.term_count, observation.get_scale(),
                shifts_.take(means.size()), rows);
    const auto to_feature = [scale = scale_, count](double sum, double mean) {
      return scale * (sum + count * mean);
    };
    for (std::size_t first = 0; first < sums.size(); first += means.size()) {
      for (std::size_t i = 0; i < means.size(); ++i) {
        sums[first + i] = lanewise(to_feature, rows[first + i], means[i]);
      }
    }
  }

  void add_clipped(Stream& data, double count, std::span<const DoubleRow> means,
                   std::span<DoubleRow> sums) {
    const std::span shifts = shifts_.take(means.size());
    std::ranges::transform(means, shifts.begin(), to_float);
    const std::size_t chunk_size = std::max<std::size_t>(2, kChunkRows / sums.size());
    for (auto remaining = static_cast<std::size_t>(count); remaining > 0;
         remaining -= std::min(chunk_size, remaining)) {
      const std::span rows = rows_.take(std::min(chunk_size, remaining) * sums.size());
      picker.draw(data, observation.term_count, observation.get_scale(), shifts, rows);
      add_columns(rows, static_cast<float>(clip_), sums);
    }
  }

  void add_counted(Stream& data, double count, std::span<const DoubleRow> means,
                   std::span<DoubleRow> sums) const {
    picker.count(data, count, [&](std::span<const float> row, const DoubleRow& row_counts) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        const auto term = [x = row[i], clip = clip_](double mean, double row_count) {
          return row_count * std::min(std::max(x + mean, -clip), clip);
        };
        sums[i] += lanewise(term, means[i], row_counts);
      }
    });
  }

  double clip_;
  double sample_size_;
  double scale_;
  Scratch<FloatRow> rows_;
  Scratch<FloatRow> shifts_;
};

class ColumnDistribution final : public SummableDistribution {
 public:
  ColumnDistribution(const Resampling& observation, const View& view, std::int64_t sample_size)
      : pilot_(observation.pilot),
        view_(view),
        sums_(observation, observation.make_picker(pilot_->by_column, 1), view, sample_size) {}

  void begin(Stream& signal) override {
    if (source_ != this) return;
    means_.resize(pilot_->dimension());
    distribution_indices_ = sums_.observation.draw_shift(signal, means_);
  }

  bool follow(const FeatureDistribution& source, const View& /*view*/) override {
    source_ = dynamic_cast<const ColumnDistribution*>(&source);
    return source_ != nullptr;
  }

  void draw(Stream& data, std::size_t column, std::span<DoubleRow> features) override {
    draw_column_sums(data, column, 1, features);
  }

  void draw_sums(Stream& data, std::span<const double> contributor_counts,
                 std::span<DoubleRow> sums) override {
    for (std::size_t column = 0; column < sums.size(); ++column) {
      draw_column_sums(data, column, contributor_counts[column], sums.subspan(column, 1));
    }
  }

  [[nodiscard]] double work() const override { return sums_.work(1, 1); }
  [[nodiscard]] double estimate_sum_cost(double contributor_count) const override {
    return sums_.work(contributor_count, 1);
  }

 private:
  void draw_column_sums(Stream& data, std::size_t column, double machine_count,
                        std::span<DoubleRow> sums) {
    const std::size_t coordinate = view_.get_coordinate(column);
    sums_.picker.set_table(&pilot_->by_column[coordinate * pilot_->row_count]);
    sums_.picker.select_distributions(source_->distribution_indices_);
    sums_.draw(data, machine_count, {&source_->means_[coordinate], 1}, sums);
  }

  const Pilot* pilot_;
  View view_;
  ColumnSums sums_;
  /// The distribution that draws the signal.
  const ColumnDistribution* source_ = this;
  WordRow distribution_indices_{};
  LargeVector<DoubleRow> means_;
};

class RowSumDistribution final : public SummableDistribution {
 public:
  RowSumDistribution(const Resampling& observation, const View& view, std::int64_t sample_size)
      : sums_(observation,
              observation.make_picker(observation.pilot->by_row, observation.pilot->dimension()),
              view, sample_size),
        columns_(view.columns) {
    for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i] = view.get_coordinate(i);
    sums_.picker.choose(columns_);
  }

  void begin(Stream& signal) override {
    const std::span shifts = all_shifts_.take(sums_.observation.pilot->dimension());
    sums_.picker.select_distributions(sums_.observation.draw_shift(signal, shifts));
    shifts_.resize(columns_.size());
    std::ranges::transform(columns_, shifts_.begin(), [&](std::size_t i) { return shifts[i]; });
  }

  void draw(Stream& /*data*/, std::size_t /*column*/, std::span<DoubleRow> /*features*/) override {
    throw std::logic_error(
        "RowSumDistribution::draw cannot draw one column: the columns are dependent");
  }
  void draw_sums(Stream& data, std::span<const double> machine_counts,
                 std::span<DoubleRow> sums) override {
    sums_.draw(data, machine_counts[0], shifts_, sums);
  }

  [[nodiscard]] double work() const override { return estimate_sum_cost(1); }
  [[nodiscard]] double estimate_sum_cost(double machine_count) const override {
    const auto column_count = static_cast<double>(columns_.size());
    return sums_.work(machine_count, column_count) / column_count;
  }

 private:
  ColumnSums sums_;
  std::vector<std::size_t> columns_;
  Scratch<DoubleRow> all_shifts_;
  LargeVector<DoubleRow> shifts_;
};

class ColumnReader final : public SampleReader {
 public:
  ColumnReader(const Resampling& observation, const View& view, std::int64_t sample_size)
      : pilot_(observation.pilot),
        view_(view),
        sums_(observation, observation.make_picker(pilot_->by_row, pilot_->dimension()), view,
              sample_size),
        columns_(view.per_machine) {
    std::ranges::iota(columns_, 0);
    sums_.picker.choose(columns_);
    cost_per_machine_ = sums_.work(1, static_cast<double>(columns_.size()));
  }

  void begin(Stream& signal, const Stream& /*shared*/) override {
    means_.resize(pilot_->dimension());
    sums_.picker.select_distributions(sums_.observation.draw_shift(signal, means_));
  }

  [[nodiscard]] std::size_t get_batch_size() const override {
    return std::max<std::size_t>(1, kChunkRows / 4 / columns_.size());
  }

  void draw(Stream& data, std::int64_t first, std::size_t count) override {
    const std::size_t feature_count = columns_.size();
    features_ = feature_buffer_.take(count * feature_count);
    // Machines that all read the same columns are drawn together.
    const std::size_t batch_size = view_.per_machine == view_.columns ? count : 1;
    auto column = static_cast<std::size_t>(first * view_.per_machine % view_.columns);
    const std::span means = machine_means_.take(feature_count);
    for (std::size_t machine = 0; machine < count; machine += batch_size) {
      for (std::size_t t = 0; t < feature_count; ++t) {
        columns_[t] = view_.get_coordinate(column);
        means[t] = means_[columns_[t]];
        if (std::cmp_equal(++column, view_.columns)) column = 0;
      }
      sums_.picker.choose(columns_);
      sums_.draw(data, 1, means,
                 features_.subspan(machine * feature_count, batch_size * feature_count));
    }
  }

  std::span<DoubleRow> readings(std::size_t /*view*/) override { return features_; }

  [[nodiscard]] double work(std::int64_t machine_count) const override {
    return static_cast<double>(pilot_->dimension()) +
           static_cast<double>(machine_count) * cost_per_machine_;
  }
  [[nodiscard]] double bytes() const override {
    return static_cast<double>((pilot_->dimension() + 4 * columns_.size() + kChunkRows) *
                               sizeof(DoubleRow));
  }

 private:
  const Pilot* pilot_;
  View view_;
  ColumnSums sums_;
  /// The coordinates that the current machine reads.
  std::vector<std::size_t> columns_;
  double cost_per_machine_ = 0;
  LargeVector<DoubleRow> means_;
  Scratch<DoubleRow> machine_means_;
  Scratch<DoubleRow> feature_buffer_;
  std::span<DoubleRow> features_;
};

/// Draws one of `vectors` uniformly for each lane, writes it times `factor` to `coordinates`, and
/// returns the indices.
WordRow draw_listed_vector(Stream& stream, const std::vector<double>& vectors, double factor,
                           std::span<DoubleRow> coordinates) {
  const std::size_t dimension = coordinates.size();
  Draws draws(stream);
  WordRow indices;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    indices[lane] = draws.below(static_cast<std::uint32_t>(vectors.size() / dimension));
    for (std::size_t i = 0; i < dimension; ++i) {
      coordinates[i][lane] = factor * vectors[indices[lane] * dimension + i];
    }
  }
  return indices;
}

}  // namespace

float Resampling::get_scale() const {
  return static_cast<float>(1 / std::sqrt(term_count));
}

Resampling Resampling::averaged(std::int64_t sample_size) const {
  const auto n = static_cast<double>(sample_size);
  return {pilot, signal.scaled(std::sqrt(n)), in_file_order, term_count * n, reweighting};
}

void Resampling::draw_signal(Stream& stream, std::span<DoubleRow> coordinates) const {
  if (reweighting) {
    draw_listed_vector(stream, reweighting->signals, std::sqrt(term_count), coordinates);
    return;
  }
  signal.draw(stream, coordinates);
  if (!in_file_order) return;
  const std::vector<DoubleRow> drawn(coordinates.begin(), coordinates.end());
  for (std::size_t i = 0; i < drawn.size(); ++i) coordinates[i] = drawn[pilot->column_indices[i]];
}

WordRow Resampling::draw_shift(Stream& stream, std::span<DoubleRow> coordinates) const {
  if (reweighting) {
    return draw_listed_vector(stream, reweighting->shifts, std::sqrt(term_count), coordinates);
  }
  draw_signal(stream, coordinates);
  return {};
}

RowPicker Resampling::make_picker(const std::vector<float>& table, std::size_t width) const {
  return {table.data(), pilot->row_count, width, reweighting ? &reweighting->weights : nullptr};
}

std::unique_ptr<FeatureDistribution> make_column_distribution(const Resampling& observation,
                                                              const View& view,
                                                              std::int64_t sample_size) {
  return std::make_unique<ColumnDistribution>(observation, view, sample_size);
}

std::unique_ptr<SampleReader> make_column_reader(const Resampling& observation, const View& view,
                                                 std::int64_t sample_size) {
  return std::make_unique<ColumnReader>(observation, view, sample_size);
}

std::unique_ptr<SummableDistribution> make_row_sum_distribution(const Resampling& observation,
                                                                const View& view,
                                                                std::int64_t sample_size) {
  return std::make_unique<RowSumDistribution>(observation, view, sample_size);
}

}  // namespace sotto
