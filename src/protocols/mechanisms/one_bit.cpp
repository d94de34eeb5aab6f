// Mechanisms that send one bit for each feature.

#include <algorithm>
#include <utility>

#include "models/normal_distributions.hpp"
#include "models/product_bernoulli.hpp"
#include "sotto/protocols/mechanism.hpp"
#include "sotto/random/samplers.hpp"
#include "stats/distributions.hpp"
#include "stats/tabulated.hpp"

namespace sotto {
namespace {

/// Derives both aggregate samplers from the probability that a column's bit is 1.
class OneBit : public Mechanism {
 public:
  [[nodiscard]] std::optional<double> largest_message() const final { return 1; }

  [[nodiscard]] std::optional<AggregateSampler> transcripts(
      FeatureDistribution& distribution) const final {
    ProbabilityFiller fill = make_probability_filler(distribution);
    if (!fill) return {};
    const auto draw = [fill](TileStreams& streams, auto contributor_counts, auto totals) {
      fill(totals);
      count_biased_bits(streams.data, contributor_counts, totals);
    };
    return AggregateSampler{
        draw, [](double contributor_count) { return 8 + contributor_count / 16; }, true};
  }

  [[nodiscard]] std::optional<AggregateSampler> totals(FeatureDistribution& distribution,
                                                       std::int64_t /*machine_count*/) const final {
    ProbabilityFiller fill = make_probability_filler(distribution);
    if (!fill) return {};
    const auto draw = [fill](TileStreams& streams, auto contributor_counts, auto totals) {
      fill(totals);
      draw_binomials(streams.data, contributor_counts, totals);
    };
    return AggregateSampler{draw, [](double /*contributor_count*/) { return 7; }, true};
  }

 protected:
  using ProbabilityFiller = std::function<void(std::span<DoubleRow>)>;
  /// Returns an empty function if the probabilities are unknown for `distribution`.
  [[nodiscard]] virtual ProbabilityFiller make_probability_filler(
      FeatureDistribution& distribution) const = 0;

  static ProbabilityFiller make_constant_filler(double probability) {
    return [=](std::span<DoubleRow> rows) { set_all(rows, probability); };
  }
};

class SignBit final : public OneBit {
 public:
  void encode(Stream& /*noise*/, std::span<DoubleRow> features) const override {
    mark_positive(features);
  }
  [[nodiscard]] bool sends_signs() const override { return true; }
  [[nodiscard]] Description describe() const override { return Description::make_typed("sign"); }

 private:
  [[nodiscard]] ProbabilityFiller make_probability_filler(
      FeatureDistribution& distribution) const override {
    if (const auto* sign_probabilities = dynamic_cast<const SignProbabilities*>(&distribution)) {
      return std::bind_front(&SignProbabilities::compute_positive_probabilities,
                             sign_probabilities);
    }
    const auto* normal = dynamic_cast<const NormalDistribution*>(&distribution);
    if (normal == nullptr) return {};
    if (normal->is_centred()) return make_constant_filler(0.5);
    return [=](std::span<DoubleRow> rows) {
      std::ranges::copy(normal->means().first(rows.size()), rows.begin());
      apply_normal_cdf(rows);
    };
  }
};

class ChiSquareBernoulli final : public OneBit {
 public:
  explicit ChiSquareBernoulli(double dimension)
      : dimension_(dimension),
        cdf_(dimension, [=](double x) { return chi_square_cdf(dimension, x); }) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const override {
    cdf_.apply(features);
    for (DoubleRow& row : features) count_biased_bits(noise, 1, row, row);
  }
  [[nodiscard]] double work() const override { return 8; }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("chi_square_coin", {{"degrees", dimension_}});
  }

 private:
  [[nodiscard]] ProbabilityFiller make_probability_filler(
      FeatureDistribution& distribution) const override {
    const auto* norm = dynamic_cast<const ChiSquareDistribution*>(&distribution);
    if (norm == nullptr || norm->degrees() != dimension_) return {};
    return make_constant_filler(
        probability_of_exceeding_central(dimension_, norm->noncentrality()));
  }

  double dimension_;
  TabulatedScore cdf_;
};

}  // namespace

MechanismPointer sign_bit() {
  return std::make_shared<SignBit>();
}

MechanismPointer make_chi_square_bernoulli(std::int64_t dimension) {
  return std::make_shared<ChiSquareBernoulli>(dimension);
}

}  // namespace sotto
