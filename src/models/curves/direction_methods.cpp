// A rotated coordinate of y phi(t) is y g(t), where g is the series whose coefficients are that
// row of the rotation. These methods evaluate g.

#include <algorithm>
#include <cmath>

#include "models/curves/method.hpp"
#include "models/curves/series.hpp"
#include "models/curves/source.hpp"

namespace sotto::curves {
namespace {

/// No table of directions takes more memory than this.
constexpr double kMaxTableBytes = 1 << 30;
/// The values at a fixed design's points are read for each machine, so they must fit in the cache.
constexpr double kMaxDesignBytes = 1 << 24;

class DirectionMethod : public FeatureMethod {
 public:
  using FeatureMethod::FeatureMethod;

 protected:
  [[nodiscard]] double get_direction_count() const {
    return static_cast<double>(get_context().direction_count);
  }

  void compute_amplitudes(std::size_t direction, std::span<FloatRow> amplitudes) const {
    get_context().rotation.row(direction, amplitudes);
    for (std::size_t k = get_context().band.first; FloatRow& row : amplitudes) {
      const auto scale = static_cast<float>(get_basis_scale(k++));
      row = lanewise([=](float x) { return scale * x; }, row);
    }
  }
  /// Returns the cost of compute_amplitudes() for all directions.
  [[nodiscard]] double estimate_amplitude_cost() const {
    return get_direction_count() * get_band_width() *
           (kSumCost + (get_direction_count() + 1) / 2 * kReflectionCost);
  }
};

/// Evaluates each direction term by term.
class DirectionSeries : public DirectionMethod {
 public:
  using DirectionMethod::DirectionMethod;

  void prepare() override {
    const std::size_t count = get_context().band.count;
    amplitudes_.resize(get_context().direction_count * count);
    for (std::size_t i = 0; i < get_context().direction_count; ++i) {
      compute_amplitudes(i, {&amplitudes_[i * count], count});
    }
  }

  void add(const Observations& sample, std::int64_t first, const MachineOutput& output) override {
    FloatRow* values = values_.take(sample.points.size()).data();
    get_context().for_each_run(output.column, output.sums, [&](std::size_t index, auto sums) {
      for (DoubleRow& sum : sums) {
        kernels().sum_series(sample.points, get_context().band, amplitudes(index++), values);
        kernels().sum_products(sample, values, get_context().get_clip(),
                               get_context().make_output_span(output, {&sum, 1}, sample, first));
      }
    });
  }

  [[nodiscard]] bool reads_batches() const override { return get_context().is_batched(); }
  [[nodiscard]] Cost estimate_cost() const override {
    return {estimate_amplitude_cost(),
            get_feature_count() *
                (get_sample_size() * (estimate_recurrence_cost(get_band_width()) + kProductCost) +
                 kSumCost)};
  }
  [[nodiscard]] double estimate_bytes() const override {
    return get_direction_count() * get_band_width() * sizeof(FloatRow);
  }

 protected:
  [[nodiscard]] const FloatRow* amplitudes(std::size_t direction) const {
    return &amplitudes_[direction * get_context().band.count];
  }

 private:
  LargeVector<FloatRow> amplitudes_;
  Scratch<FloatRow> values_;
};

/// For short samples without a clip: sums each cosine over the sample before projecting.
class ShortDirections final : public DirectionSeries {
 public:
  using DirectionSeries::DirectionSeries;

  void add(const Observations& sample, std::int64_t first, const MachineOutput& output) override {
    kernels().read_short_samples(
        sample, get_context().band, amplitudes(0),
        get_context().make_output_span(output, output.sums, sample, first));
  }

  [[nodiscard]] Cost estimate_cost() const override {
    return {estimate_amplitude_cost(),
            get_sample_size() * estimate_short_recurrence_cost(get_band_width()) +
                get_feature_count() * (get_band_width() * kTermCost + kSumCost / 2)};
  }
};

/// Evaluates each direction from a spline table.
class DirectionTable final : public DirectionMethod {
 public:
  explicit DirectionTable(const ViewContext& context)
      : DirectionMethod(context), table_(context.band, context.levels, context.direction_count) {}

  void prepare() override {
    table_.fill([&](std::size_t direction) {
      const std::span amplitudes = floats_.take(get_context().band.count);
      compute_amplitudes(direction, amplitudes);
      return amplitudes;
    });
  }

  void add(const Observations& sample, std::int64_t first, const MachineOutput& output) override {
    const SplineEntries& entries = table_.entries();
    if (get_context().direction_count == 1) {
      FloatRow* values = floats_.take(sample.points.size()).data();
      kernels().evaluate_spline(sample.points, entries.get_lane_entries(0), entries.layout(),
                                values);
      return kernels().sum_products(
          sample, values, get_context().get_clip(),
          get_context().make_output_span(output, output.sums, sample, first));
    }
    get_context().for_each_run(output.column, output.sums, [&](std::size_t index, auto sums) {
      while (!sums.empty()) {
        const std::size_t count = std::min(4 - index % 4, sums.size());
        kernels().sum_splines(
            sample, entries.get_lane_entries(0, index / 4), entries.layout(),
            get_context().get_clip(), index % 4,
            get_context().make_output_span(output, sums.first(count), sample, first));
        index += count;
        sums = sums.subspan(count);
      }
    });
  }

  [[nodiscard]] bool reads_batches() const override { return get_context().is_batched(); }
  [[nodiscard]] Cost estimate_cost() const override {
    const double unit_cost = get_context().direction_count == 1
                                 ? kLookupCost + kProductCost
                                 : std::ceil(get_feature_count() / 4) * kSplinesCost;
    return {estimate_amplitude_cost() + table_.estimate_cost(),
            get_sample_size() * unit_cost + get_feature_count() * kSumCost};
  }
  [[nodiscard]] double estimate_bytes() const override { return table_.estimate_bytes(); }

 private:
  SplineTable table_;
  Scratch<FloatRow> floats_;
};

/// Evaluates each direction once at the points of a fixed design, which all machines share.
class DesignDirections final : public DirectionMethod {
 public:
  explicit DesignDirections(const ViewContext& context)
      : DirectionMethod(context), series_(context.band, context.levels) {}

  void prepare() override {
    const std::int64_t n = get_context().sample_size;
    points_.reserve(n);
    while (std::ssize(points_) < n) points_.push_back(compute_design_point(std::ssize(points_), n));
    values_.resize(get_context().direction_count * n);
    for (std::size_t i = 0; i < get_context().direction_count; ++i) {
      compute_amplitudes(i, series_.amplitudes());
      series_.evaluate(points_, is_tabulated(), &values_[i * n]);
    }
  }

  void add(const Observations& sample, std::int64_t first, const MachineOutput& output) override {
    get_context().for_each_run(output.column, output.sums, [&](std::size_t index, auto sums) {
      for (DoubleRow& sum : sums) {
        const FloatRow* values = &values_[index++ * get_context().sample_size + first];
        kernels().sum_products(sample, values, get_context().get_clip(),
                               get_context().make_output_span(output, {&sum, 1}, sample, first));
      }
    });
  }

  [[nodiscard]] Cost estimate_cost() const override {
    return {estimate_amplitude_cost() +
                get_direction_count() *
                    series_.estimate_cost(is_tabulated()).compute_total(get_sample_size()),
            get_feature_count() * (get_sample_size() * kProductCost + kSumCost)};
  }
  [[nodiscard]] double estimate_bytes() const override {
    return (get_direction_count() + 1) * get_sample_size() * sizeof(FloatRow) +
           series_.estimate_bytes(is_tabulated());
  }

 private:
  [[nodiscard]] bool is_tabulated() const { return series_.is_table_cheaper(get_sample_size()); }

  Series series_;
  LargeVector<WordRow> points_;
  LargeVector<FloatRow> values_;
};

}  // namespace

FeatureMethods make_direction_methods(const ViewContext& context) {
  FeatureMethods methods;
  methods.push_back(std::make_unique<DirectionSeries>(context));
  const auto add_if_fits = [&](std::unique_ptr<FeatureMethod> method, double max_bytes) {
    if (method->estimate_bytes() <= max_bytes) methods.push_back(std::move(method));
  };
  add_if_fits(std::make_unique<DirectionTable>(context), kMaxTableBytes);
  if (context.is_short() && !context.view.coordinate_indices)
    methods.push_back(std::make_unique<ShortDirections>(context));
  if (context.has_fixed_design)
    add_if_fits(std::make_unique<DesignDirections>(context), kMaxDesignBytes);
  return methods;
}

}  // namespace sotto::curves
