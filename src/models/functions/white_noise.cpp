// Paths dX = f dt + dW. Their coefficients in an orthonormal basis are normal means.

#include <cmath>
#include <utility>

#include "models/functions.hpp"
#include "models/normal_distributions.hpp"

namespace sotto {
namespace {

class WhiteNoise final : public FunctionPopulation {
 public:
  explicit WhiteNoise(FunctionSignal signal) : signal_(std::move(signal)) {}

  void begin(Stream& signal) override {
    if (!coefficients_) coefficients_ = make_window_population({});
    coefficients_->begin(signal);
  }
  void observe(Stream& data, std::span<FloatRow> rows) override {
    coefficients_->observe(data, rows);
  }

  [[nodiscard]] std::unique_ptr<FeatureDistribution> law(const View& view,
                                                         std::int64_t sample_size) const override {
    return make_window_population(view.window)->law(view, sample_size);
  }
  [[nodiscard]] std::unique_ptr<Population> averaged(std::int64_t sample_size) const override {
    return make_white_noise_population(signal_.scaled(std::sqrt(sample_size)), dimension());
  }
  [[nodiscard]] std::unique_ptr<ColumnBlockPopulation> in_strips(
      std::int64_t sample_size) const override {
    return make_window_population({})->in_strips(sample_size);
  }
  [[nodiscard]] bool is_standard_normal() const override { return signal_.length() == 0; }
  [[nodiscard]] Description describe_observation() const override {
    return Description::make_typed(
        "white_noise", {{"first_frequency", get_first_frequency(CosineBasis::with_constant)}});
  }

 private:
  [[nodiscard]] std::unique_ptr<Population> make_window_population(Window window) const {
    return make_normal_population(signal_.slice({window.first, window.resolve_width(dimension())}));
  }

  FunctionSignal signal_;
  std::unique_ptr<Population> coefficients_;
};

}  // namespace

std::unique_ptr<Population> make_white_noise_population(FunctionSignal signal,
                                                        std::int64_t dimension) {
  auto population = std::make_unique<WhiteNoise>(std::move(signal));
  population->truncate(dimension);
  return population;
}

Model white_noise() {
  return {"white-noise", "each machine has n paths dX = f dt + dW on [0, 1]; the null is f = 0",
          get_function_model_keys(), [](Parameters& parameters, Hypothesis hypothesis) {
            return std::make_unique<WhiteNoise>(
                read_function_signal(CosineBasis::with_constant, parameters, hypothesis));
          }};
}

}  // namespace sotto
