// Methods that work from the cosines of a window.

#include <algorithm>
#include <cmath>

#include "models/curves/method.hpp"

namespace sotto::curves {
namespace {

/// With more features per machine, the recurrence is faster than a fixed design's shared cosines.
constexpr std::int64_t kMaxDesignCosines = 32;
/// Up to these limits the rotation is stored as a matrix, because the reflections are sequentially
/// dependent.
constexpr std::size_t kMaxStoredDirections = 8;
constexpr std::size_t kMaxStoredWidth = 1024;
/// Above this sample size the pairwise method is never the cheapest, at any allowed dimension.
constexpr std::int64_t kMaxPairedSamples = 1 << 13;

/// Adds y phi_k(t) for the frequencies from `first` on.
void add_basis(const Observations& sample, std::uint32_t first, float clip, bool shares_points,
               std::span<DoubleRow> sums) {
  if (first == 0) {
    add_columns({sample.weights, sample.points.size()}, clip, sums.first(1));
    sums = sums.subspan(++first);
  }
  const Band band{first, static_cast<std::uint32_t>(sums.size())};
  (shares_points ? kernels().add_design_cosines : kernels().add_cosines)(sample, band, clip,
                                                                         sums.data());
}

double count_chunks(double sample_size) {
  return std::ceil(sample_size / kChunkRows);
}

/// Computes only the cosines that are assigned to the machine.
class AssignedCosines final : public FeatureMethod {
 public:
  using FeatureMethod::FeatureMethod;

  void add(const Observations& sample, std::int64_t first, const MachineOutput& output) override {
    if (first == 0) set_all(output.sums, 0);
    get_context().for_each_run(output.column, output.sums, [&](std::size_t index, auto sums) {
      const auto frequency = static_cast<std::uint32_t>(get_context().band.first + index);
      add_basis(sample, frequency, get_context().get_clip(), shares_points(), sums);
    });
  }

  /// A batch that is read in column blocks contains one machine.
  [[nodiscard]] bool reads_batches() const override { return get_context().uses_column_blocks(); }
  [[nodiscard]] Cost estimate_cost() const override {
    const View& view = get_context().view;
    double gap_count = 0;
    for (std::size_t i = 1; view.coordinate_indices && i < view.coordinate_indices->size(); ++i) {
      gap_count += view.get_coordinate(i) == view.get_coordinate(i - 1) + 1 ? 0 : 1;
    }
    const double run_count =
        1 + (get_feature_count() - 1) * gap_count / static_cast<double>(view.columns);
    const double unit_cost =
        shares_points() ? get_feature_count() * kProductCost
                        : run_count * estimate_recurrence_cost(get_feature_count() / run_count);
    return {0, get_sample_size() * unit_cost +
                   count_chunks(get_sample_size()) * get_feature_count() * kSumCost};
  }

 private:
  [[nodiscard]] bool shares_points() const {
    return get_context().has_fixed_design && get_context().view.per_machine <= kMaxDesignCosines;
  }
};

/// Computes the features from the sums for every frequency of the window.
class SpectrumMethod : public FeatureMethod {
 public:
  using FeatureMethod::FeatureMethod;

  void prepare() override {
    if (stores_directions())
      directions_.materialize(get_context().rotation, get_context().direction_count,
                              get_context().band.count);
  }
  void finish(std::span<const DoubleRow> spectrum, const MachineOutput& output) override {
    read(spectrum.subspan(get_context().band.first), output);
  }

  [[nodiscard]] Cost estimate_cost() const override {
    if (get_context().view.kind == View::Kind::coordinates)
      return {0, get_feature_count() * kSumCost};
    const auto direction_count = static_cast<double>(get_context().direction_count);
    const double reflections = get_band_width() * direction_count * kReflectionCost;
    if (direction_count == 0) return {0, get_band_width() * kProductCost};
    if (!stores_directions()) return {0, get_band_width() * kSumCost + reflections};
    return {(direction_count + 1) / 2 * reflections,
            (get_feature_count() + 4) / 2 * get_band_width() * kProductCost};
  }
  [[nodiscard]] double estimate_bytes() const override {
    return get_band_width() * sizeof(FloatRow) *
           static_cast<double>(
               stores_directions() ? std::max<std::size_t>(1, get_context().direction_count) : 1);
  }

 protected:
  void read(std::span<const DoubleRow> window, const MachineOutput& output) {
    const std::size_t count = get_context().band.count;
    if (get_context().view.kind == View::Kind::norm) {
      output.sums[0] = sum_of_squares(window.first(count), 0);
    } else if (get_context().view.kind == View::Kind::coordinates) {
      gather_features(window, output);
    } else if (stores_directions()) {
      get_context().for_each_run(output.column, output.sums, [&](std::size_t index, auto sums) {
        directions_.project(window.first(count), index, sums);
      });
    } else {
      const std::span vector = floats_.take(count);
      std::ranges::transform(window.first(count), vector.begin(), to_float);
      get_context().rotation.apply(vector);
      gather_features(vector, output);
    }
  }

 private:
  [[nodiscard]] bool stores_directions() const {
    return get_context().direction_count <= kMaxStoredDirections &&
           get_context().band.count <= kMaxStoredWidth;
  }

  template <class Rows>
  void gather_features(Rows rows, const MachineOutput& output) const {
    get_context().for_each_run(output.column, output.sums, [&](std::size_t index, auto sums) {
      for (DoubleRow& sum : sums) sum = lanewise([](double x) { return x; }, rows[index++]);
    });
  }

  RotationMatrix directions_;
  Scratch<FloatRow> floats_;
};

/// A SpectrumMethod that computes the sums itself, from every cosine of every observation.
class WindowCosines final : public SpectrumMethod {
 public:
  using SpectrumMethod::SpectrumMethod;

  void add(const Observations& sample, std::int64_t first,
           const MachineOutput& /*output*/) override {
    sums_.resize(get_context().band.count);
    if (first == 0) zero<DoubleRow>(sums_);
    add_basis(sample, get_context().band.first, get_context().get_clip(), false, sums_);
  }
  void finish(std::span<const DoubleRow> /*spectrum*/, const MachineOutput& output) override {
    read(sums_, output);
  }

  [[nodiscard]] Cost estimate_cost() const override {
    const auto [fixed_cost, unit_cost] = SpectrumMethod::estimate_cost();
    return {fixed_cost, unit_cost + get_sample_size() * estimate_recurrence_cost(get_band_width()) +
                            count_chunks(get_sample_size()) * get_band_width() * kSumCost};
  }
  [[nodiscard]] double estimate_bytes() const override {
    return SpectrumMethod::estimate_bytes() + get_band_width() * sizeof(DoubleRow);
  }

 private:
  LargeVector<DoubleRow> sums_;
};

/// Computes the norm of short samples from every cosine of every observation.
class ShortNorm final : public FeatureMethod {
 public:
  using FeatureMethod::FeatureMethod;

  void add(const Observations& sample, std::int64_t first, const MachineOutput& output) override {
    kernels().read_short_samples(
        sample, get_context().band, nullptr,
        get_context().make_output_span(output, output.sums, sample, first));
  }

  [[nodiscard]] bool reads_batches() const override { return true; }
  [[nodiscard]] Cost estimate_cost() const override {
    return {0, get_sample_size() * estimate_short_recurrence_cost(get_band_width()) +
                   get_band_width() * kProductCost};
  }
};

/// Computes the norm from the Dirichlet kernel of each pair of observations, at a cost that is
/// independent of the band's width.
class PairwiseNorm final : public FeatureMethod {
 public:
  using FeatureMethod::FeatureMethod;

  void add(const Observations& sample, std::int64_t first,
           const MachineOutput& /*output*/) override {
    terms_.resize(get_context().sample_size);
    kernels().compute_pair_terms(sample, get_context().band, &terms_[first]);
  }

  void finish(std::span<const DoubleRow> /*spectrum*/, const MachineOutput& output) override {
    // The fast formula has an error of 1e-7 / gap^2, and the sum has the standard deviation n
    // sqrt(2 width).
    const auto near_threshold =
        static_cast<float>(0.1 / std::sqrt(get_sample_size() * std::sqrt(2 * get_band_width())));
    set_all(output.sums, 0);
    kernels().sum_pairs(terms_, get_context().band, near_threshold, output.sums[0]);
    if (get_context().band.first > 0) return;
    // The kernel counts the constant twice.
    DoubleRow constant{};
    for (const PairTerms& term : terms_)
      constant += lanewise([](double y) { return y; }, term.weight);
    output.sums[0] += lanewise([](double x) { return -x * x; }, constant);
  }

  [[nodiscard]] Cost estimate_cost() const override {
    return {0, get_sample_size() * (14 * kCosineCost + (get_sample_size() - 1) / 2 * kPairCost)};
  }
  [[nodiscard]] double estimate_bytes() const override {
    return get_sample_size() * sizeof(PairTerms);
  }

 private:
  std::vector<PairTerms> terms_;
};

}  // namespace

FeatureMethods make_sample_methods(const ViewContext& context) {
  const View& view = context.view;
  FeatureMethods methods =
      view.kind == View::Kind::rotated ? make_direction_methods(context) : FeatureMethods();
  if (view.kind == View::Kind::coordinates) {
    methods.push_back(std::make_unique<AssignedCosines>(context));
  } else if (!view.clips()) {
    methods.push_back(std::make_unique<WindowCosines>(context));
  }
  if (view.kind == View::Kind::norm && context.sample_size <= kMaxPairedSamples) {
    methods.push_back(std::make_unique<PairwiseNorm>(context));
  }
  if (view.kind == View::Kind::norm && context.is_short())
    methods.push_back(std::make_unique<ShortNorm>(context));
  return methods;
}

std::unique_ptr<FeatureMethod> make_spectrum_method(const ViewContext& context) {
  return std::make_unique<SpectrumMethod>(context);
}

}  // namespace sotto::curves
