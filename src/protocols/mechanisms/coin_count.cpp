#include "protocols/mechanisms/coin_count.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "models/normal_distributions.hpp"
#include "protocols/mechanisms/square_cdf.hpp"
#include "sotto/random/samplers.hpp"
#include "stats/cumulants.hpp"
#include "stats/distributions.hpp"
#include "stats/tabulated.hpp"

namespace sotto {
namespace {

using Moments = std::array<double, 4>;

/// The cumulants of one feature's success count minus half its trial count: given each sign of the
/// feature, and overall.
struct SuccessCumulants {
  Cumulants positive;
  Cumulants negative;
  Cumulants overall;
};

/// Computes SuccessCumulants for N(mean, 1) features, by quadrature over |feature|.
class SuccessQuadrature {
 public:
  explicit SuccessQuadrature(double trial_count)
      : saturated_moments_(compute_binomial_moments(trial_count, 0.5)) {
    using Rule = boost::math::quadrature::gauss<double, 20>;
    for (const double centre : {kIntegrationLimit / 4, 3 * kIntegrationLimit / 4}) {
      for (std::size_t i = 0; i < 2 * Rule::abscissa().size(); ++i) {
        const double z =
            centre + (i % 2 == 0 ? 1 : -1) * kIntegrationLimit / 4 * Rule::abscissa()[i / 2];
        nodes_.push_back(
            {z, kIntegrationLimit / 4 * Rule::weights()[i / 2],
             compute_binomial_moments(trial_count, std::erf(z / std::numbers::sqrt2) - 0.5)});
      }
    }
    centred_ = last_ = integrate(0);
  }

  /// Requires `mean` >= 0. Most signals have one nonzero magnitude, so the last result is cached.
  const SuccessCumulants& get_cumulants(double mean) {
    if (mean == 0) return centred_;
    if (mean != last_mean_) last_ = integrate(last_mean_ = mean);
    return last_;
  }

 private:
  /// Beyond this |feature|, every trial succeeds.
  static constexpr double kIntegrationLimit = 9;
  struct Node {
    double z;
    double weight;
    Moments moments;
  };

  /// Returns the raw moments of Binomial(`trial_count`, 1/2 + bias) - `trial_count` / 2.
  static Moments compute_binomial_moments(double trial_count, double bias) {
    const double pq = 0.25 - bias * bias;
    const double mean = trial_count * bias;
    const double variance = trial_count * pq;
    const double third = -2 * bias * variance;
    const double fourth = variance * (1 - 6 * pq) + 3 * variance * variance;
    return {mean, variance + mean * mean, third + mean * (3 * variance + mean * mean),
            fourth + mean * (4 * third + mean * (6 * variance + mean * mean))};
  }

  [[nodiscard]] SuccessCumulants integrate(double mean) const {
    Moments overall_moments{};
    const auto integrate_given_sign = [&](double centre) {
      Moments sum{};
      double mass = 1e-300;
      const auto add_terms = [&](const Moments& moments, double weight) {
        for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += weight * moments[k];
        mass += weight;
      };
      add_terms(saturated_moments_, normal_cdf(centre - kIntegrationLimit));
      for (const Node& node : nodes_)
        add_terms(node.moments, node.weight * normal_density(node.z - centre));
      for (std::size_t k = 0; k < sum.size(); ++k)
        overall_moments[k] += std::exchange(sum[k], sum[k] / mass);
      return Cumulants::from_moments(sum);
    };
    return {integrate_given_sign(mean), integrate_given_sign(-mean),
            Cumulants::from_moments(overall_moments)};
  }

  Moments saturated_moments_;
  std::vector<Node> nodes_;
  SuccessCumulants centred_;
  SuccessCumulants last_;
  double last_mean_ = 0;
};

/// Draws the success count of all machines from its cumulants, as the last total. Given a `signs`
/// sampler, the earlier totals count each column's positive features, and the success count is
/// conditional on them.
class SuccessTotalSampler {
 public:
  SuccessTotalSampler(NormalDistribution& distribution, double machine_count, double trial_count,
                      std::optional<AggregateSampler> signs)
      : distribution_(&distribution),
        machine_count_(machine_count),
        trial_count_(trial_count),
        signs_(std::move(signs)) {}

  void operator()(TileStreams& streams, std::span<const double> contributor_counts,
                  std::span<DoubleRow> totals) {
    if (!quadrature_) quadrature_.emplace(trial_count_);
    CumulantRows sums{};
    FeatureCounts pending;
    for_each_column_block(distribution_->columns(), [&](Window column_block) {
      distribution_->focus(column_block);
      const std::span positives = column_block.of(totals.first(totals.size() - 1));
      if (signs_ && !positives.empty())
        signs_->draw(streams, column_block.of(contributor_counts), positives);
      accumulate_columns(column_block.of(contributor_counts), positives, pending, sums);
    });
    distribution_->focus({});
    add_terms(pending, sums);
    FloatRow scores;
    draw_normals(streams.noise, {&scores, 1});
    const double max_count =
        machine_count_ * static_cast<double>(distribution_->columns()) * trial_count_;
    const auto draw_count = [max_count](double score, auto... cumulants) {
      Cumulants sum{cumulants...};
      // Sheppard's correction for the rounding that follows.
      sum.variance -= 1.0 / 12;
      return std::clamp(std::round(max_count / 2 + sum.quantile(score)), 0.0, max_count);
    };
    totals.back() = lanewise(draw_count, scores, sums[0], sums[1], sums[2], sums[3]);
  }

 private:
  /// Counts of the features whose means have the absolute values `magnitudes_`.
  struct FeatureCounts {
    /// The features whose transmitted sign equals the sign of their mean.
    DoubleRow agreeing_count{};
    double signed_count = 0;
    double feature_count = 0;
  };

  /// Adds the active column range to `pending`, which is flushed to `sums` when the magnitudes
  /// change.
  void accumulate_columns(std::span<const double> contributor_counts,
                          std::span<const DoubleRow> positives, FeatureCounts& pending,
                          CumulantRows& sums) {
    const std::span all_means = distribution_->means();
    for (std::size_t i = 0; i < all_means.size(); ++i) {
      const DoubleRow& means = all_means[i];
      const DoubleRow magnitudes = compute_magnitudes(means);
      if (!is_all(lanewise(std::minus(), magnitudes, magnitudes_), 0)) {
        add_terms(std::exchange(pending, {}), sums);
        set_magnitudes(magnitudes);
      }
      pending.feature_count += machine_count_;
      if (i >= positives.size()) continue;
      pending.signed_count += contributor_counts[i];
      const auto count_agreeing = [half = contributor_counts[i] / 2](double mean,
                                                                     double positive_count) {
        return half + std::copysign(1.0, mean) * (positive_count - half);
      };
      pending.agreeing_count += lanewise(count_agreeing, means, positives[i]);
    }
  }

  void add_terms(const FeatureCounts& counts, CumulantRows& sums) const {
    const auto combine_cumulants =
        [others = counts.feature_count - counts.signed_count, signs = counts.signed_count](
            double agreeing_count, double overall, double same_sign, double opposite_sign) {
          return others * overall + agreeing_count * same_sign +
                 (signs - agreeing_count) * opposite_sign;
        };
    for (std::size_t k = 0; k < sums.size(); ++k)
      sums[k] += lanewise(combine_cumulants, counts.agreeing_count, overall_[k], positive_[k],
                          negative_[k]);
  }

  void set_magnitudes(const DoubleRow& magnitudes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const SuccessCumulants& successes = quadrature_->get_cumulants(magnitudes[lane]);
      overall_.set(lane, successes.overall);
      positive_.set(lane, successes.positive);
      negative_.set(lane, successes.negative);
    }
    magnitudes_ = magnitudes;
  }

  NormalDistribution* distribution_;
  double machine_count_;
  double trial_count_;
  std::optional<AggregateSampler> signs_;
  std::optional<SuccessQuadrature> quadrature_;
  /// The absolute means for which the rows below hold each lane's SuccessCumulants.
  DoubleRow magnitudes_ = DoubleRow::all(-1);
  CumulantRows overall_{};
  CumulantRows positive_{};
  CumulantRows negative_{};
};

/// The cost of the success count per coordinate, in normal draws.
constexpr double kSuccessCountCost = 8;

/// Returns `distribution` if it is normal and the cumulant expansion is accurate; otherwise null.
NormalDistribution* get_expandable_normal(FeatureDistribution& distribution,
                                          std::int64_t machine_count) {
  auto* normal = dynamic_cast<NormalDistribution*>(&distribution);
  // With fewer terms the expansion is too coarse, and drawing each one is about as quick.
  const bool has_enough_terms =
      normal != nullptr && machine_count >= 32 && machine_count * normal->columns() >= 4096;
  return has_enough_terms ? normal : nullptr;
}

class BinomialCount final : public Mechanism {
 public:
  explicit BinomialCount(double trial_count) : trial_count_(trial_count) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const override {
    for (DoubleRow& row : features) row = lanewise([](double z) { return z * z; }, row);
    square_cdf_.apply(features);
    if (trials_.size() < features.size()) trials_.resize(features.size(), trial_count_);
    draw_binomials(noise, trials_, features);
  }
  [[nodiscard]] double work() const override { return 16; }
  [[nodiscard]] std::optional<double> largest_message() const override { return trial_count_; }
  [[nodiscard]] bool adds_messages() const override { return true; }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("coin_count", {{"trial_count", trial_count_}});
  }

  [[nodiscard]] std::optional<AggregateSampler> totals(FeatureDistribution& distribution,
                                                       std::int64_t machine_count) const override {
    NormalDistribution* normal = get_expandable_normal(distribution, machine_count);
    if (normal == nullptr) return {};
    return AggregateSampler{SuccessTotalSampler(*normal, machine_count, trial_count_, {}),
                            [](double /*contributor_count*/) { return kSuccessCountCost; }};
  }

 private:
  double trial_count_;
  TabulatedScore square_cdf_ = make_square_cdf_table();
  mutable std::vector<double> trials_;
};

}  // namespace

MechanismPointer make_binomial_count(double trial_count) {
  return std::make_shared<BinomialCount>(trial_count);
}

std::optional<AggregateSampler> make_signs_and_count_sampler(FeatureDistribution& distribution,
                                                             std::int64_t machine_count,
                                                             double trial_count,
                                                             std::int64_t sign_column_count) {
  NormalDistribution* normal = get_expandable_normal(distribution, machine_count);
  const std::optional<AggregateSampler> signs = sign_bit()->totals(distribution, machine_count);
  if (normal == nullptr || !signs) return {};
  const double count_cost =
      2 * kSuccessCountCost * static_cast<double>(normal->columns()) / sign_column_count;
  return AggregateSampler{
      SuccessTotalSampler(*normal, machine_count, trial_count, signs),
      [=](double contributor_count) { return signs->work(contributor_count) + count_cost; }};
}

}  // namespace sotto
