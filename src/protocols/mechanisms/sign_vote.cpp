#include "protocols/mechanisms/sign_vote.hpp"

#include <algorithm>
#include <cmath>

#include "models/normal_distributions.hpp"
#include "sotto/random/samplers.hpp"
#include "stats/distributions.hpp"
#include "stats/memoized_function.hpp"
#include "stats/tabulated.hpp"

namespace sotto {
namespace {

class SignVoteMechanism final : public Mechanism {
 public:
  explicit SignVoteMechanism(const SignVote& vote)
      : vote_(vote),
        conditional_bias_(std::bind_front(&SignVote::compute_conditional_bias, vote)),
        slope_(1, [vote](double square) {
          return vote.compute_bias(std::sqrt(square / vote.samples)) / std::sqrt(square);
        }) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const override {
    const auto probability = [this](double sum) { return compute_success_probability(sum); };
    for (DoubleRow& row : features) count_biased_bits(noise, 1, lanewise(probability, row), row);
  }

  [[nodiscard]] double work() const override { return 20; }
  [[nodiscard]] std::optional<double> largest_message() const override { return 1; }
  [[nodiscard]] Budget privacy(const View& view) const override {
    const double sensitivity = std::ceil(view.clip / SignVote::kClip);
    return {.epsilon = static_cast<double>(view.per_machine) * sensitivity * vote_.epsilon};
  }
  [[nodiscard]] std::vector<double> log_chances(double sum) const override {
    return {std::log1p(-compute_success_probability(sum)),
            std::log(compute_success_probability(sum))};
  }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("sign_vote", {{"sample_size", vote_.samples},
                                                 {"clip", SignVote::kClip},
                                                 {"epsilon", vote_.epsilon},
                                                 {"min_probability", SignVote::kMinProbability}});
  }

  [[nodiscard]] std::optional<AggregateSampler> totals(
      FeatureDistribution& distribution, std::int64_t /*machine_count*/) const override {
    const auto* clipped = dynamic_cast<const ClippedSumDistribution*>(&distribution);
    if (clipped == nullptr) return {};
    const auto draw = [this, clipped](TileStreams& streams, auto contributor_counts, auto totals) {
      for (std::size_t i = 0; i < totals.size(); ++i)
        totals[i] = compute_probabilities(clipped->means()[i]);
      draw_binomials(streams.data, contributor_counts, totals);
    };
    return AggregateSampler{draw, [](double /*contributor_count*/) { return 12; }, true};
  }

 private:
  [[nodiscard]] double compute_success_probability(double sum) const {
    return 0.5 + conditional_bias_(std::floor((sum / SignVote::kClip + vote_.samples + 1) / 2));
  }

  [[nodiscard]] DoubleRow compute_probabilities(const DoubleRow& means) const {
    // Below this square the slope is constant to within a millionth.
    static constexpr double kLinearRegionLimit = 0x1p-20;
    const DoubleRow shifts =
        lanewise([root = std::sqrt(vote_.samples)](double mean) { return root * mean; }, means);
    DoubleRow slopes =
        lanewise([](double x) { return std::max(x * x, kLinearRegionLimit); }, shifts);
    slope_.apply({&slopes, 1});
    return lanewise([](double x, double slope) { return std::clamp(0.5 + x * slope, 0.0, 1.0); },
                    shifts, slopes);
  }

  SignVote vote_;
  MemoizedFunction conditional_bias_;
  /// bias / x as a function of x^2, where x = sqrt(samples) * mean: a tiny bias keeps its digits.
  TabulatedScore slope_;
};

}  // namespace

double SignVote::compute_conditional_bias(double positive_count) const {
  const double margin = positive_count - samples / 2;
  const double integer_margin = std::floor(std::abs(margin));
  const double base_flip_probability =
      integer_margin == std::abs(margin) ? 0.5 : 1 / (1 + std::exp(epsilon));
  return std::copysign(
      0.5 - std::max(base_flip_probability * std::exp(-epsilon * integer_margin), kMinProbability),
      margin);
}

// The binomial's terms, outwards from its mode until they vanish.
double SignVote::compute_bias(double mean) const {
  const double odds = normal_cdf(-std::abs(mean)) / normal_cdf(std::abs(mean));
  const double mode = std::floor((samples + 1) * odds / (1 + odds));
  double mass = 1;
  double sum = compute_conditional_bias(samples - mode);
  for (const double side : {1.0, -1.0}) {
    double term = 1;
    for (double minority_count = mode; term > 1e-17;) {
      if (minority_count + side < 0 || minority_count + side > samples) break;
      term *= side > 0 ? odds * (samples - minority_count) / (minority_count + 1)
                       : minority_count / (odds * (samples - minority_count + 1));
      minority_count += side;
      mass += term;
      sum += term * compute_conditional_bias(samples - minority_count);
    }
  }
  return (mean < 0 ? -sum : sum) / mass;
}

MechanismPointer make_sign_vote(const SignVote& vote) {
  return std::make_shared<SignVoteMechanism>(vote);
}

}  // namespace sotto
