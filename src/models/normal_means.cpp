#include <algorithm>
#include <cmath>

#include "io/csv.hpp"
#include "models/normal_distributions.hpp"
#include "models/outcomes.hpp"
#include "models/signal_population.hpp"
#include "sotto/core/error.hpp"
#include "sotto/models/model.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

/// Observations N(f, I).
class NormalPopulation final : public SignalPopulation {
 public:
  using SignalPopulation::SignalPopulation;

  [[nodiscard]] std::unique_ptr<FeatureDistribution> law(const View& view,
                                                         std::int64_t sample_size) const override {
    const auto n = static_cast<double>(sample_size);
    if (view.kind == View::Kind::norm) {
      return std::make_unique<ChiSquareDistribution>(dimension(),
                                                     n * signal().length() * signal().length());
    }
    const Signal view_signal = view.kind == View::Kind::rotated ? signal().rotated() : signal();
    if (view.clips())
      return std::make_unique<ClippedSumDistribution>(view_signal, view.columns, sample_size,
                                                      view.clip);
    return std::make_unique<NormalDistribution>(view_signal.scaled(std::sqrt(n)), view.columns);
  }

  [[nodiscard]] std::unique_ptr<Population> averaged(std::int64_t sample_size) const override {
    return std::make_unique<NormalPopulation>(signal().scaled(std::sqrt(sample_size)));
  }

  [[nodiscard]] std::unique_ptr<ColumnBlockPopulation> in_strips(
      std::int64_t /*sample_size*/) const override {
    return std::make_unique<NormalPopulation>(signal());
  }

  [[nodiscard]] bool is_standard_normal() const override { return signal().length() == 0; }

 private:
  void prepare(std::span<DoubleRow> means) override {
    means_.resize(means.size());
    std::ranges::transform(means, means_.begin(), to_float);
  }
  void observe_prepared(Stream& data, std::span<FloatRow> rows) override {
    draw_normals(data, means_, rows);
  }

  LargeVector<FloatRow> means_;
};

/// The dimension that an input file implies, if any.
std::optional<std::int64_t> find_dimension_in_files(const Parameters& parameters) {
  if (const Effect* effect = get_whitened_effect(parameters.given()))
    return std::ssize(effect->vector);
  if (parameters.has("dimension") || !parameters.has("signal_file")) return {};
  const std::int64_t length =
      std::ssize(read_numbers(std::get<InputFile>(parameters.given().at("signal_file"))));
  if (length > kMaxDimension) {
    throw KeyError("signal_file", "the file has more numbers than the largest dimension, " +
                                      std::to_string(kMaxDimension));
  }
  return length;
}

std::unique_ptr<Population> make_normal_means_population(Parameters& parameters,
                                                         Hypothesis hypothesis) {
  const std::int64_t dimension = parameters.count("dimension", find_dimension_in_files(parameters));
  return make_normal_population(hypothesis == Hypothesis::null ? Signal(dimension)
                                                               : Signal(dimension, parameters));
}

}  // namespace

std::unique_ptr<Population> make_normal_population(const Signal& signal) {
  return std::make_unique<NormalPopulation>(signal);
}

Model normal_means() {
  return {"normal-means",
          "each machine has n observations from N(f, I_d); the null is f = 0",
          {"dimension", "rho", "alternative", "nonzeros", "signal_file", "outcomes_file",
           "correlation_file", "machines_file", "weights", "privacy_unit"},
          make_normal_means_population};
}

}  // namespace sotto
