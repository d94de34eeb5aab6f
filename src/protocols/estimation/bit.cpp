#include <algorithm>
#include <cmath>
#include <utility>

#include "models/normal_distributions.hpp"
#include "protocols/estimation/parts.hpp"
#include "sotto/random/samplers.hpp"
#include "stats/memoized_function.hpp"

namespace sotto::estimation {
namespace {

class BernoulliMechanism final : public Mechanism {
 public:
  explicit BernoulliMechanism(BernoulliEncoding bit)
      : bit_(std::move(bit)), probability_given_mean_(bit_.probability_given_mean) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const override {
    for (DoubleRow& row : features) {
      count_biased_bits(noise, 1, lanewise(std::cref(bit_.probability_given_feature), row), row);
    }
  }

  [[nodiscard]] double work() const override { return 12; }
  [[nodiscard]] std::optional<double> largest_message() const override { return 1; }
  [[nodiscard]] Budget privacy(const View& view) const override {
    return {.epsilon = static_cast<double>(view.per_machine) * bit_.epsilon};
  }
  [[nodiscard]] std::vector<double> log_chances(double feature) const override {
    const double success_probability = bit_.probability_given_feature(feature);
    return {std::log1p(-success_probability), std::log(success_probability)};
  }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("bernoulli",
                                   {{"probability", bit_.probability_given_feature.describe()}});
  }

  [[nodiscard]] std::optional<AggregateSampler> totals(
      FeatureDistribution& distribution, std::int64_t /*machine_count*/) const override {
    const auto* signal = dynamic_cast<const SignalDistribution*>(&distribution);
    if (signal == nullptr) return {};
    const auto draw = [this, signal](TileStreams& streams, auto contributor_counts, auto totals) {
      for (std::size_t i = 0; i < totals.size(); ++i)
        totals[i] = probability_given_mean_(signal->means()[i]);
      draw_binomials(streams.data, contributor_counts, totals);
    };
    return AggregateSampler{draw, [](double /*contributor_count*/) { return 60; }, true};
  }

 private:
  BernoulliEncoding bit_;
  MemoizedFunction probability_given_mean_;
};

}  // namespace

MechanismPointer make_bernoulli_mechanism(BernoulliEncoding bit) {
  return std::make_shared<BernoulliMechanism>(std::move(bit));
}

}  // namespace sotto::estimation
