#include "models/resample.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "models/outcomes.hpp"
#include "models/resample_alternative.hpp"
#include "models/resampling.hpp"
#include "sotto/models/counterpart.hpp"

namespace sotto {
namespace {

class ResampledPopulation final : public Population {
 public:
  explicit ResampledPopulation(Resampling observation)
      : observation_(std::move(observation)),
        picker_(observation_.make_picker(observation_.pilot->by_row,
                                         observation_.pilot->dimension())) {}

  [[nodiscard]] std::int64_t dimension() const override { return observation_.signal.dimension(); }
  [[nodiscard]] bool is_standardized() const override { return true; }

  void begin(Stream& signal) override {
    const std::span coordinates = coordinates_.take(dimension());
    picker_.select_distributions(observation_.draw_shift(signal, coordinates));
    means_.resize(coordinates.size());
    std::ranges::transform(coordinates, means_.begin(), to_float);
  }

  void observe(Stream& data, std::span<FloatRow> rows) override {
    picker_.draw(data, observation_.term_count, observation_.get_scale(), means_, rows);
  }
  [[nodiscard]] double work() const override { return picker_.work(observation_.term_count); }

  [[nodiscard]] std::unique_ptr<FeatureDistribution> law(const View& view,
                                                         std::int64_t sample_size) const override {
    // Whitened columns are not independent, and so neither are two features of one machine.
    if (view.kind != View::Kind::coordinates || view.per_machine > 1) return nullptr;
    return make_column_distribution(observation_, view, sample_size);
  }

  [[nodiscard]] std::unique_ptr<SummableDistribution> make_joint_sum_law(
      const View& view, std::int64_t sample_size, std::int64_t machine_count) const override {
    // For a small `row_count`, the joint sum is no cheaper than summing machine by machine.
    const double row_count = static_cast<double>(machine_count) * static_cast<double>(sample_size) *
                             observation_.term_count;
    if (view.kind != View::Kind::coordinates || !picker_.counts(row_count)) return nullptr;
    if (view.clips() && observation_.term_count > 1) return nullptr;
    return make_row_sum_distribution(observation_, view, sample_size);
  }

  [[nodiscard]] std::unique_ptr<SampleReader> reader(std::span<const View> views,
                                                     std::int64_t sample_size) override {
    if (views.size() > 1 || views[0].kind != View::Kind::coordinates) return nullptr;
    return make_column_reader(observation_, views[0], sample_size);
  }

  [[nodiscard]] std::unique_ptr<Population> averaged(std::int64_t sample_size) const override {
    return std::make_unique<ResampledPopulation>(observation_.averaged(sample_size));
  }

  [[nodiscard]] std::optional<Estimand> estimand(Parameters& /*parameters*/) const override {
    return Estimand{std::bind_front(&Resampling::draw_signal, observation_)};
  }

  [[nodiscard]] Description describe_observation() const override {
    return observation_.pilot->describe();
  }

 private:
  Resampling observation_;
  RowPicker picker_;
  Scratch<DoubleRow> coordinates_;
  LargeVector<FloatRow> means_;
};

std::unique_ptr<Population> make_resampled_population(Parameters& parameters,
                                                      Hypothesis hypothesis) {
  const Pilot& pilot = read_data_file(parameters);
  const std::int64_t dimension = parameters.count("dimension", pilot.dimension());
  name_gaussian_counterpart(parameters, "normal-means");
  return std::make_unique<ResampledPopulation>(hypothesis == Hypothesis::null
                                                   ? Resampling{&pilot, Signal(dimension)}
                                                   : read_alternative(parameters));
}

}  // namespace

Model resample() {
  return {"resample",
          "each machine draws n rows of your own table, centred and whitened",
          {"data_file", "dimension", "rho", "alternative", "nonzeros", "signal_file",
           "outcomes_file", "reweight", "machines_file", "weights", "privacy_unit"},
          make_resampled_population};
}

Key make_data_file_key() {
  return {.name = "data_file",
          .kind = Key::Kind::file,
          .description =
              "for model = resample, a table with an observation in each row: CSV, "
              "FILE.h5 or FILE.h5:/path"};
}

Key make_reweight_key() {
  return {.name = "reweight",
          .kind = Key::Kind::choice,
          .description =
              "the columns of data_file that get the signal by reweighting rows, not by a shift; "
              "by default auto, the discrete and bounded ones",
          .choices = {"auto", "all", "none"}};
}

}  // namespace sotto
