#include "sotto/models/plain_model.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <utility>

#include "models/error_context.hpp"

namespace sotto {
namespace {

/// Fills `observation`, which already has the size of `signal`.
using FillObservation =
    std::function<void(const Eigen::VectorXd& signal, Draws&, Eigen::VectorXd& observation)>;

/// The assumed cost of one value from a user's sampler, in normal draws.
constexpr double kPlainDrawCost = 40;
/// The keys that are valid only for Gaussian data: they whiten by a correlation matrix, or treat a
/// sample's mean as one observation.
constexpr std::array kGaussianKeys{"outcomes_file", "correlation_file", "privacy_unit"};

class PlainPopulation final : public Population {
 public:
  PlainPopulation(std::string extension_name, std::int64_t dimension, Estimand signal,
                  FillObservation fill)
      : extension_name_(std::move(extension_name)),
        dimension_(dimension),
        signal_(std::move(signal)),
        fill_(std::move(fill)) {}

  [[nodiscard]] std::int64_t dimension() const override { return dimension_; }
  [[nodiscard]] double work() const override { return kPlainDrawCost * dimension_; }
  [[nodiscard]] std::optional<Estimand> estimand(Parameters& /*parameters*/) const override {
    return signal_;
  }

  void begin(Stream& signal) override {
    const std::span rows = signal_rows_.take(dimension_);
    signal_.draw(signal, rows);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      signals_[lane] =
          Eigen::VectorXd::NullaryExpr(dimension_, [&](Eigen::Index i) { return rows[i][lane]; });
    }
    observation_.resize(dimension_);
  }

  void observe(Stream& data, std::span<FloatRow> rows) override {
    call_with_error_context(extension_name_, [&] {
      if (!std::exchange(is_checked_, true)) check_determinism(data);
      draw(data, rows);
    });
  }

 private:
  void draw(Stream& data, std::span<FloatRow> rows) {
    Draws draws(data);
    for (; !rows.empty(); rows = rows.subspan(dimension_)) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        fill_(signals_[lane], draws, observation_);
        for (std::int64_t i = 0; i < dimension_; ++i)
          rows[i][lane] = to_finite_float(observation_[i]);
      }
    }
  }

  void check_determinism(const Stream& data) {
    const auto draw_first_observations = [&] {
      Stream copy = data;
      std::vector<FloatRow> rows(dimension_);
      draw(copy, rows);
      return rows;
    };
    const std::vector<FloatRow> expected = draw_first_observations();
    if (draw_first_observations() != expected) throw std::logic_error(kNondeterminismMessage);
  }

  static float to_finite_float(double number) {
    if (std::abs(number) <= std::numeric_limits<float>::max()) return static_cast<float>(number);
    throw std::logic_error(std::format(
        "it drew {:g}; an observation must be a finite number in single precision", number));
  }

  std::string extension_name_;
  std::int64_t dimension_;
  Estimand signal_;
  FillObservation fill_;
  bool is_checked_ = false;
  Scratch<DoubleRow> signal_rows_;
  std::array<Eigen::VectorXd, kLanes> signals_;
  Eigen::VectorXd observation_;
};

/// Takes the dimension and the signal from `normal-means`, so that their keys mean the same.
Model make_plain_model(std::string name, std::string description, std::vector<std::string> keys,
                       std::function<FillObservation(Parameters&)> plan) {
  Model normal = normal_means();
  for (const std::string& key : normal.keys) {
    if (!std::ranges::contains(kGaussianKeys, key)) keys.push_back(key);
  }
  auto population = [extension_name = std::format("the model '{}'", name), plan = std::move(plan),
                     normal = std::move(normal)](Parameters& parameters, Hypothesis hypothesis) {
    if (parameters.has("outcomes_file") || parameters.has("correlation_file")) {
      throw Skip("outcomes in their own units need model = \"normal-means\"");
    }
    const std::unique_ptr<Population> means = normal.population(parameters, hypothesis);
    return std::make_unique<PlainPopulation>(extension_name, means->dimension(),
                                             means->estimand(parameters).value(), plan(parameters));
  };
  return {std::move(name), std::move(description), std::move(keys), std::move(population)};
}

}  // namespace

Model coordinate_model(std::string name, std::string description, std::vector<std::string> keys,
                       std::function<CoordinateSampler(Parameters&)> plan) {
  const auto plan_fill = [plan = std::move(plan)](Parameters& parameters) -> FillObservation {
    return [sampler = plan(parameters)](const auto& signal, Draws& draws, auto& observation) {
      for (Eigen::Index i = 0; i < signal.size(); ++i) observation[i] = sampler(signal[i], draws);
    };
  };
  return make_plain_model(std::move(name), std::move(description), std::move(keys), plan_fill);
}

Model vector_model(std::string name, std::string description, std::vector<std::string> keys,
                   std::function<VectorSampler(Parameters&)> plan) {
  const auto plan_fill = [plan = std::move(plan)](Parameters& parameters) -> FillObservation {
    return [sampler = plan(parameters)](const auto& signal, Draws& draws, auto& observation) {
      observation = sampler(signal, draws);
      if (observation.size() == signal.size()) return;
      throw std::logic_error(std::format("it drew {} numbers, but the dimension is {}",
                                         observation.size(), signal.size()));
    };
  };
  return make_plain_model(std::move(name), std::move(description), std::move(keys), plan_fill);
}

}  // namespace sotto
