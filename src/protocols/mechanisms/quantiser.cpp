#include "protocols/mechanisms/quantiser.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "models/normal_distributions.hpp"
#include "sotto/random/samplers.hpp"
#include "stats/distributions.hpp"

namespace sotto {
namespace {

/// Writes each column's probability that a feature exceeds cut `index` to `probabilities`.
using CutTailFunction = std::function<void(int index, std::span<DoubleRow> probabilities)>;

/// Returns an empty function if the probabilities are unknown for `distribution`.
CutTailFunction make_cut_tail_function(const Quantiser& quantiser,
                                       const FeatureDistribution& distribution) {
  if (const auto* normal = dynamic_cast<const NormalDistribution*>(&distribution)) {
    return [=](int index, std::span<DoubleRow> probabilities) {
      for (std::size_t i = 0; i < probabilities.size(); ++i) {
        probabilities[i] = lanewise(
            [cut = quantiser.cut(index)](double mean) { return mean - cut; }, normal->means()[i]);
      }
      apply_normal_cdf(probabilities);
    };
  }
  const auto* norm = dynamic_cast<const ChiSquareDistribution*>(&distribution);
  if (norm == nullptr) return {};
  std::vector<double> tails(quantiser.levels - 1);
  for (int i = 0; i < quantiser.levels - 1; ++i) {
    tails[i] = compute_norm_tail(norm->degrees(), norm->noncentrality(), quantiser.cut(i));
  }
  return [=](int index, std::span<DoubleRow> probabilities) {
    std::ranges::fill(probabilities, DoubleRow::all(tails[index]));
  };
}

/// A total is the sum over the levels of the number of messages above each. That number is
/// binomial, given the number above the previous level.
class LevelCountSampler {
 public:
  LevelCountSampler(const Quantiser& quantiser, CutTailFunction probabilities)
      : quantiser_(quantiser), fill_probabilities_(std::move(probabilities)) {}

  void add_to(Stream& data, std::span<const double> contributor_counts,
              std::span<DoubleRow> totals) {
    const std::span counts = counts_.take(totals.size());
    const std::span conditional_probabilities = conditional_probabilities_.take(totals.size());
    std::ranges::transform(contributor_counts, counts.begin(), DoubleRow::all);
    previous_tails_.assign(totals.size(), DoubleRow::all(1));
    for (int index = 0; index < quantiser_.levels - 1; ++index) {
      fill_probabilities_(index, conditional_probabilities);
      for (std::size_t i = 0; i < totals.size(); ++i) {
        const DoubleRow above =
            lanewise([&](double p) { return quantiser_.compute_probability_above(index, p); },
                     conditional_probabilities[i]);
        conditional_probabilities[i] = lanewise(compute_conditional_probability, above,
                                                std::exchange(previous_tails_[i], above));
      }
      draw_binomials(data, counts, conditional_probabilities, conditional_probabilities);
      for (std::size_t i = 0; i < totals.size(); ++i)
        totals[i] += counts[i] = conditional_probabilities[i];
    }
  }

 private:
  static double compute_conditional_probability(double joint, double marginal) {
    return std::clamp(joint / std::max(marginal, 1e-300), 0.0, 1.0);
  }

  Quantiser quantiser_;
  CutTailFunction fill_probabilities_;
  Scratch<DoubleRow> counts_;
  Scratch<DoubleRow> conditional_probabilities_;
  std::vector<DoubleRow> previous_tails_;
};

// Adding and subtracting 1.5 * 2^52 rounds to an integer and, unlike ceil, is vectorised.
double compute_level(const Quantiser& q, double feature) {
  const double steps = (feature - q.first_cut) / q.step;
  const double nearest = steps + 0x1.8p52 - 0x1.8p52;
  return std::min(std::max(nearest + (nearest < steps ? 1.0 : 0.0), 0.0), q.levels - 1.0);
}

class QuantiserMechanism final : public Mechanism {
 public:
  explicit QuantiserMechanism(const Quantiser& quantiser) : quantiser_(quantiser) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const override {
    const auto level = [q = quantiser_](double feature) { return compute_level(q, feature); };
    for (DoubleRow& row : features) row = lanewise(level, row);
    if (!is_randomised()) return;
    Draws draws(noise);
    const double probability = quantiser_.get_random_level_probability();
    for (DoubleRow& row : features) {
      for (double& message : row) {
        if (draws.uniform() < probability) message = draws.below(quantiser_.levels);
      }
    }
  }

  [[nodiscard]] double work() const override { return is_randomised() ? 12 : 3; }
  [[nodiscard]] std::optional<double> largest_message() const override {
    return quantiser_.levels - 1;
  }
  // Whatever the sample, a level's probability lies between s / K and 1 - s + s / K.
  [[nodiscard]] Budget privacy(const View& view) const override {
    return {.epsilon = static_cast<double>(view.per_machine) *
                       std::log1p(quantiser_.levels * quantiser_.keep_odds)};
  }
  [[nodiscard]] std::vector<double> log_chances(double feature) const override {
    const double other = quantiser_.get_random_level_probability() / quantiser_.levels;
    std::vector<double> log_probabilities(quantiser_.levels, std::log(other));
    log_probabilities[std::lround(compute_level(quantiser_, feature))] =
        std::log1p(-other * (quantiser_.levels - 1));
    return log_probabilities;
  }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed(
        "quantiser", {{"level_count", quantiser_.levels},
                      {"first_cut", quantiser_.first_cut},
                      {"step", quantiser_.step},
                      {"random_level_probability", quantiser_.get_random_level_probability()}});
  }

  [[nodiscard]] std::optional<AggregateSampler> totals(
      FeatureDistribution& distribution, std::int64_t /*machine_count*/) const override {
    CutTailFunction probabilities = make_cut_tail_function(quantiser_, distribution);
    if (!probabilities) return {};
    const double counting_cost = 20.0 * (quantiser_.levels - 1);
    const double encoding_cost = distribution.work() + work();
    auto draw = [=, this, &distribution,
                 counts = LevelCountSampler(quantiser_, std::move(probabilities)),
                 scratch = Scratch<DoubleRow>()](TileStreams& streams, auto contributor_counts,
                                                 auto totals) mutable {
      std::ranges::fill(totals, DoubleRow{});
      if (std::ranges::max(contributor_counts) * encoding_cost > counting_cost) {
        return counts.add_to(streams.data, contributor_counts, totals);
      }
      // Few machines and many levels: the messages themselves are faster.
      for (std::size_t i = 0; i < totals.size(); ++i) {
        const std::span features = scratch.take(static_cast<std::size_t>(contributor_counts[i]));
        if (features.empty()) continue;
        distribution.draw(streams.data, i, features);
        encode(streams.noise, features);
        for (const DoubleRow& message : features) totals[i] += message;
      }
    };
    return AggregateSampler{draw,
                            [=](double contributor_count) {
                              return std::min(counting_cost, contributor_count * encoding_cost);
                            },
                            true};
  }

 private:
  [[nodiscard]] bool is_randomised() const { return quantiser_.keep_odds != kUnlimited; }

  Quantiser quantiser_;
};

}  // namespace

MechanismPointer make_quantiser_mechanism(const Quantiser& quantiser) {
  return std::make_shared<QuantiserMechanism>(quantiser);
}

double compute_norm_tail(double dimension, double noncentrality, double cut) {
  // The norm is at least the coordinate along the signal, which is within 9 of its mean.
  if (cut <= 0 || std::sqrt(noncentrality) > std::sqrt(cut) + 9) return 1;
  return noncentral_chi_square_tail(dimension, noncentrality, cut);
}

}  // namespace sotto
