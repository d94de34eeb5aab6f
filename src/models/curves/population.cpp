#include "models/curves/population.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "models/curves.hpp"
#include "models/curves/reader.hpp"
#include "models/curves/source.hpp"

namespace sotto {
namespace curves {
namespace {

/// The points of an entire sample are stored while its column blocks are observed.
constexpr std::int64_t kMaxBlockedSampleSize = 1 << 16;

/// The reference engine sums f term by term, unless that costs far more than `dimension`
/// coefficients.
bool should_tabulate(const CurveSpec& spec, std::int64_t dimension) {
  return spec.get_signal_band().count > 256 + 8 * dimension;
}

/// Returns the cost of one pair (t, y) and its `dimension` coefficients.
double estimate_observation_cost(const ObservationSampler& sampler, bool uses_table,
                                 std::int64_t dimension) {
  return 2 + sampler.estimate_cost(1, uses_table).unit_cost +
         kCosineCost * static_cast<double>(dimension);
}

void write_coefficients(const WordRow& point, const FloatRow& weight, Band band, FloatRow* rows) {
  kernels().compute_cosines(point, weight, band, rows);
  if (band.first == 0) rows[0] = weight;
}

/// One observation is the coefficients of a pair (t, y).
class BlockedCurvePopulation final : public ColumnBlockPopulation {
 public:
  BlockedCurvePopulation(const CurveSpec& spec, std::int64_t dimension, std::int64_t sample_size)
      : spec_(spec),
        dimension_(dimension),
        sample_size_(sample_size),
        is_tabulated_(should_tabulate(spec, dimension)),
        sampler_(spec) {}

  [[nodiscard]] std::int64_t dimension() const override { return dimension_; }
  void begin(Stream& signal) override { sampler_.begin(signal, dimension_); }

  void start(Stream& data, std::int64_t machine_count, Window observation_range) override {
    points_.clear();
    weights_.clear();
    const std::size_t observation_count =
        std::min<std::size_t>(observation_range.width, kChunkRows);
    for (std::int64_t remaining = machine_count; remaining > 0;) {
      const std::size_t batch_size =
          std::min<std::size_t>(remaining, kChunkRows / observation_count);
      for (std::int64_t offset = 0; offset < observation_range.width;
           offset += static_cast<std::int64_t>(observation_count)) {
        const SampleChunk chunk{
            sample_size_, observation_range.first + offset,
            std::min<std::size_t>(observation_count, observation_range.width - offset), batch_size};
        sampler_.draw(data, chunk, is_tabulated_);
        for (std::size_t machine = 0; machine < batch_size; ++machine) {
          const Observations sample = sampler_.get_observations(machine);
          points_.append_range(sample.points);
          weights_.append_range(std::span(sample.weights, chunk.observation_count));
        }
      }
      remaining -= static_cast<std::int64_t>(batch_size);
    }
  }

  void focus(Window block) override {
    band_ = spec_.get_band(block.first, block.width);
    next_observation_ = 0;
  }

  void observe(Stream& /*data*/, std::span<FloatRow> rows) override {
    for (; !rows.empty(); rows = rows.subspan(band_.count), ++next_observation_)
      write_coefficients(points_[next_observation_], weights_[next_observation_], band_,
                         rows.data());
  }

  [[nodiscard]] double work() const override {
    return estimate_observation_cost(sampler_, is_tabulated_, dimension_);
  }
  [[nodiscard]] double once_work() const override {
    return sampler_.estimate_cost(1, is_tabulated_).fixed_cost;
  }
  [[nodiscard]] double bytes() const override {
    return sampler_.estimate_bytes(sample_size_, is_tabulated_);
  }

 private:
  CurveSpec spec_;
  std::int64_t dimension_;
  std::int64_t sample_size_;
  bool is_tabulated_;
  ObservationSampler sampler_;
  std::vector<WordRow> points_;
  std::vector<FloatRow> weights_;
  Band band_;
  std::size_t next_observation_ = 0;
};

/// One observation is the Z of `pairs_per_observation` pairs (t, y). That number is 1 unless
/// privacy is user-level.
class CurvePopulation final : public FunctionPopulation {
 public:
  CurvePopulation(CurveSpec spec, std::int64_t pairs_per_observation)
      : spec_(std::move(spec)), pairs_per_observation_(pairs_per_observation), sampler_(spec_) {}

  [[nodiscard]] std::int64_t get_max_coefficients(std::int64_t sample_size) const override {
    return is_fixed() ? pairs_per_observation_ * sample_size
                      : FunctionPopulation::get_max_coefficients(sample_size);
  }

  void set_sample_size(std::int64_t sample_size) override { sample_size_ = sample_size; }
  [[nodiscard]] bool is_standardized() const override { return true; }
  void begin(Stream& signal) override { sampler_.begin(signal, dimension()); }

  /// Fills `rows` with one machine's entire sample.
  void observe(Stream& data, std::span<FloatRow> rows) override {
    set_sample_size(std::ssize(rows) / dimension());
    observe_samples(data, 0, 1, rows);
  }

  void observe_samples(Stream& data, std::int64_t first, std::size_t machine_count,
                       std::span<FloatRow> rows) override {
    const auto d = static_cast<std::size_t>(dimension());
    if (pairs_per_observation_ == 1)
      return observe_pairs(
          data, {sample_size_, first, rows.size() / d / machine_count, machine_count}, rows);
    for (std::size_t i = 0; i < rows.size() / d; ++i) {
      const std::int64_t observation = first + static_cast<std::int64_t>(i / machine_count);
      observe_batch(data, sample_size_ * pairs_per_observation_,
                    observation * pairs_per_observation_, rows.subspan(i * d, d));
    }
  }

  [[nodiscard]] double work() const override {
    return static_cast<double>(pairs_per_observation_) *
           estimate_observation_cost(sampler_, is_tabulated(), dimension());
  }

  // The cosines below n are orthonormal on a fixed design, so unless f has higher ones, Z is that
  // of white noise.
  [[nodiscard]] std::unique_ptr<FeatureDistribution> law(const View& view,
                                                         std::int64_t sample_size) const override {
    const bool reads_only_z = !view.clips() || sample_size == 1;
    if (!is_fixed() || !reads_only_z ||
        spec_.signal.get_coordinate_end() > pairs_per_observation_ * sample_size)
      return nullptr;
    return make_white_noise_population(spec_.signal.scaled(std::sqrt(pairs_per_observation_)),
                                       dimension())
        ->law(view, sample_size);
  }

  [[nodiscard]] std::unique_ptr<SampleReader> reader(std::span<const View> views,
                                                     std::int64_t sample_size) override {
    if (pairs_per_observation_ == 1) {
      return make_curve_reader(spec_, dimension(), views, sample_size, Clipping::each_observation);
    }
    if (sample_size > 1) return nullptr;
    return make_curve_reader(spec_, dimension(), views, pairs_per_observation_,
                             Clipping::whole_sample);
  }

  [[nodiscard]] std::unique_ptr<Population> averaged(std::int64_t sample_size) const override {
    auto means = std::make_unique<CurvePopulation>(spec_, pairs_per_observation_ * sample_size);
    means->truncate(dimension());
    return means;
  }

  [[nodiscard]] std::unique_ptr<ColumnBlockPopulation> in_strips(
      std::int64_t sample_size) const override {
    if (pairs_per_observation_ > 1 || sample_size > kMaxBlockedSampleSize) return nullptr;
    return std::make_unique<BlockedCurvePopulation>(spec_, dimension(), sample_size);
  }

  [[nodiscard]] Description describe_observation() const override {
    const bool is_density = spec_.scheme == Scheme::density;
    Description description =
        Description::make_typed(is_density ? "density" : "regression",
                                {{"first_frequency", spec_.get_band(0, dimension()).first}});
    if (!is_density) description.add({{"points", is_fixed() ? "fixed" : "random"}});
    return description;
  }

 private:
  [[nodiscard]] bool is_fixed() const { return spec_.scheme == Scheme::fixed_design; }
  [[nodiscard]] bool is_tabulated() const { return should_tabulate(spec_, dimension()); }

  /// Fills `rows` in order of observation index, and then of machine.
  void observe_pairs(Stream& data, const SampleChunk& chunk, std::span<FloatRow> rows) {
    const Band band = spec_.get_band(0, dimension());
    sampler_.draw(data, chunk, is_tabulated());
    for (std::size_t machine = 0; machine < chunk.machine_count; ++machine) {
      const Observations sample = sampler_.get_observations(machine);
      for (std::size_t i = 0; i < chunk.observation_count; ++i) {
        write_coefficients(sample.points[i], sample.weights[i], band,
                           &rows[(i * chunk.machine_count + machine) * band.count]);
      }
    }
  }

  void observe_batch(Stream& data, std::int64_t pair_count, std::int64_t first,
                     std::span<FloatRow> z) {
    const auto observation_count =
        static_cast<std::int64_t>(std::max<std::size_t>(4, kChunkRows / z.size()));
    const std::span sums = sums_.take(z.size());
    std::ranges::fill(sums, DoubleRow{});
    for (std::int64_t offset = 0; offset < pairs_per_observation_; offset += observation_count) {
      const auto count =
          static_cast<std::size_t>(std::min(observation_count, pairs_per_observation_ - offset));
      const std::span rows = rows_.take(count * z.size());
      observe_pairs(data, {pair_count, first + offset, count}, rows);
      add_columns(rows, static_cast<float>(kUnlimited), sums);
    }
    const auto scaled = [scale = 1 / std::sqrt(pairs_per_observation_)](double sum) {
      return scale * sum;
    };
    for (std::size_t k = 0; k < z.size(); ++k) z[k] = to_float(lanewise(scaled, sums[k]));
  }

  CurveSpec spec_;
  std::int64_t pairs_per_observation_;
  ObservationSampler sampler_;
  std::int64_t sample_size_ = 1;
  Scratch<FloatRow> rows_;
  Scratch<DoubleRow> sums_;
};

std::unique_ptr<Population> read_curve_population(Scheme scheme, Parameters& parameters,
                                                  Hypothesis hypothesis) {
  return make_curve_population(
      {scheme, read_function_signal(get_basis(scheme), parameters, hypothesis)});
}

}  // namespace

std::unique_ptr<FunctionPopulation> make_curve_population(const CurveSpec& spec) {
  spec.validate();
  return std::make_unique<CurvePopulation>(spec, 1);
}

}  // namespace curves

Model regression() {
  std::vector<std::string> keys = get_function_model_keys();
  keys.emplace_back("design");
  return {"regression", "each machine has n values f(t) + N(0, 1) on [0, 1]; the null is f = 0",
          keys, [](Parameters& parameters, Hypothesis hypothesis) {
            using enum curves::Scheme;
            const bool is_fixed = parameters.name("design", "fixed") == "fixed";
            return curves::read_curve_population(is_fixed ? fixed_design : random_design,
                                                 parameters, hypothesis);
          }};
}

Model density() {
  return {"density", "each machine has n draws from the density 1 + f on [0, 1]; the null is f = 0",
          get_function_model_keys(), [](Parameters& parameters, Hypothesis hypothesis) {
            return curves::read_curve_population(curves::Scheme::density, parameters, hypothesis);
          }};
}

Key make_design_key() {
  return {.name = "design",
          .kind = Key::Kind::choice,
          .description = "a regression's points; by default fixed at (i + 1/2) / n, else uniform",
          .choices = {"fixed", "random"}};
}

}  // namespace sotto
