#include "models/product_bernoulli.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "models/normal_distributions.hpp"
#include "models/signal_population.hpp"
#include "sotto/core/error.hpp"
#include "sotto/random/samplers.hpp"
#include "stats/majority.hpp"
#include "stats/memoized_function.hpp"

namespace sotto {
namespace {

/// Replaces each mean of a random sign in `rows` by the probability of +1.
void convert_means_to_probabilities(std::span<DoubleRow> rows) {
  for (DoubleRow& row : rows) row = lanewise([](double mean) { return 1 + mean; }, row);
  scale_and_clamp(rows, 0.5, 0, 1);
}

/// Features that are `scale` times a sum of `sample_size` signs, whose means are the signal.
class SignSumDistribution final : public SignalDistribution, public SignProbabilities {
 public:
  SignSumDistribution(Signal signal, std::int64_t column_count, double sample_size, double scale)
      : SignalDistribution(std::move(signal), column_count),
        sample_size_(sample_size),
        scale_(scale),
        majority_(std::bind_front(&Majority::probability, Majority(sample_size))) {}

  bool focus(Window block) override { return set_mean_range(block); }

  void compute_positive_probabilities(std::span<DoubleRow> probabilities) const override {
    for (std::size_t i = 0; i < probabilities.size(); ++i) probabilities[i] = majority_(means()[i]);
  }

  void draw(Stream& data, std::size_t column, std::span<DoubleRow> features) override {
    const std::span term_counts = term_counts_.take(features.size());
    std::ranges::fill(term_counts, DoubleRow::all(sample_size_));
    DoubleRow probabilities = means()[column];
    convert_means_to_probabilities({&probabilities, 1});
    std::ranges::fill(features, probabilities);
    sum_signs(data, term_counts, features);
  }

  void draw_sums(Stream& data, std::span<const double> contributor_counts,
                 std::span<DoubleRow> sums) override {
    const std::span term_counts = term_counts_.take(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      term_counts[i] = DoubleRow::all(contributor_counts[i] * sample_size_);
      sums[i] = means()[i];
    }
    convert_means_to_probabilities(sums);
    sum_signs(data, term_counts, sums);
  }

  [[nodiscard]] double work() const override { return 8; }
  [[nodiscard]] double estimate_sum_cost(double /*contributor_count*/) const override { return 8; }

 private:
  /// Replaces each probability of +1 in `rows` by a sum of `term_counts` random signs.
  void sum_signs(Stream& data, std::span<const DoubleRow> term_counts,
                 std::span<DoubleRow> rows) const {
    draw_binomials(data, term_counts, rows, rows);
    const auto sum = [scale = scale_](double positive_count, double term_count) {
      return scale * (2 * positive_count - term_count);
    };
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = lanewise(sum, rows[i], term_counts[i]);
  }

  double sample_size_;
  double scale_;
  MemoizedFunction majority_;
  Scratch<DoubleRow> term_counts_;
};

class BernoulliPopulation final : public SignalPopulation {
 public:
  [[nodiscard]] bool is_standardized() const override { return true; }
  using SignalPopulation::SignalPopulation;

  // A norm or a rotation of signs has no simple distribution.
  [[nodiscard]] std::unique_ptr<FeatureDistribution> law(const View& view,
                                                         std::int64_t sample_size) const override {
    if (view.kind != View::Kind::coordinates) return nullptr;
    const auto n = static_cast<double>(sample_size);
    return std::make_unique<SignSumDistribution>(
        signal(), view.columns, n, view.clips() ? std::min(view.clip, 1.0) : 1 / std::sqrt(n));
  }

  [[nodiscard]] std::unique_ptr<ColumnBlockPopulation> in_strips(
      std::int64_t /*sample_size*/) const override {
    return std::make_unique<BernoulliPopulation>(signal());
  }

 private:
  void prepare(std::span<DoubleRow> means) override {
    probabilities_ = means;
    convert_means_to_probabilities(probabilities_);
  }

  void observe_prepared(Stream& data, std::span<FloatRow> rows) override {
    const std::span words = words_.take(rows.size());
    data.fill(words);
    // +1 if word + 1/2 is below 2^32 times the probability, in a form that the compiler vectorises.
    const auto sign = [](std::uint32_t word, double probability) {
      const double point = static_cast<std::int32_t>(word ^ 0x80000000U) + (0x1p31 + 0.5);
      return -std::copysign(1.0F, static_cast<float>(point - probability * 0x1p32));
    };
    for (std::size_t i = 0, column = 0; i < rows.size(); ++i) {
      rows[i] = lanewise(sign, words[i], probabilities_[column]);
      if (++column == probabilities_.size()) column = 0;
    }
  }

  std::span<DoubleRow> probabilities_;
  Scratch<WordRow> words_;
};

/// Returns the maximum magnitude of a coordinate of `signal`. It varies between draws only for the
/// `sphere` alternative.
double compute_max_coordinate(const Signal& signal, const Parameters& parameters) {
  if (parameters.reads().at("alternative") == Value("sphere")) return signal.length();
  std::vector<DoubleRow> coordinates(signal.dimension());
  Stream stream({}, Purpose::signal);
  signal.draw(stream, coordinates);
  double max_coordinate = 0;
  for (const DoubleRow& row : coordinates)
    max_coordinate = std::max(max_coordinate, std::abs(row[0]));
  return max_coordinate;
}

std::unique_ptr<Population> make_bernoulli_population(Parameters& parameters,
                                                      Hypothesis hypothesis) {
  if (parameters.has("outcomes_file")) throw Skip("outcomes_file describes normal data");
  const std::int64_t dimension =
      normal_means().population(parameters, Hypothesis::null)->dimension();
  if (hypothesis == Hypothesis::null) {
    return std::make_unique<BernoulliPopulation>(Signal(dimension));
  }
  const Signal signal(dimension, parameters);
  if (signal.length() > 1) {
    // A computed rho has 12 digits.
    if (const double max_coordinate = compute_max_coordinate(signal, parameters);
        max_coordinate > 1 + 1e-11) {
      throw Skip(std::format("rho gives a coordinate the mean {:g}, but a sign's is at most 1",
                             max_coordinate));
    }
  }
  return std::make_unique<BernoulliPopulation>(signal);
}

}  // namespace

Model product_bernoulli() {
  return {
      "product-bernoulli",
      "each machine has n vectors of d independent signs with mean f; the null is f = 0",
      {"dimension", "rho", "alternative", "nonzeros", "signal_file", "machines_file", "weights"},
      make_bernoulli_population};
}

}  // namespace sotto
