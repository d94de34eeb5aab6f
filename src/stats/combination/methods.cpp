#include <algorithm>
#include <cmath>
#include <limits>

#include "sotto/core/error.hpp"
#include "stats/combination.hpp"
#include "stats/combination/sums.hpp"

namespace sotto {
namespace {

using sums::Real;

/// For ln p below this, 1 - p rounds to 1.
constexpr double kLogNegligibleProbability = -100;

double get_trial_count(const Trials& trials) {
  return static_cast<double>(trials.logs.size());
}

Real get_weight(const Trials& trials, std::size_t trial) {
  return trials.weights.empty() ? 1 : trials.weights[trial];
}

template <class Term>
Real sum_over_trials(const Trials& trials, Term term) {
  Real sum = 0;
  for (std::size_t j = 0; j < trials.logs.size(); ++j)
    sum += term(get_weight(trials, j), trials.logs[j]);
  return sum;
}

Real sum_weights(const Trials& trials) {
  return sum_over_trials(trials, [](Real w, double /*log*/) { return w; });
}

Real sum_scores(const Trials& trials, double (*score)(PValue)) {
  const Real total =
      sum_over_trials(trials, [=](Real w, double log) { return w * score(PValue::from_log(log)); });
  if (std::isnan(total)) {
    throw InputError("it is undefined when one p-value is exactly 0 and another exactly 1");
  }
  return total;
}

/// The logarithm of the weighted power mean, for a power other than 0.
Real log_power_mean(const Trials& trials, double power) {
  const Real log_dominant =
      power > 0 ? std::ranges::max(trials.logs) : std::ranges::min(trials.logs);
  if (std::isinf(log_dominant)) return log_dominant;
  const Real sum = sum_over_trials(
      trials, [=](Real w, double log) { return w * std::exp(power * (log - log_dominant)); });
  return log_dominant + std::log(sum / sum_weights(trials)) / power;
}

/// Returns the result for an infinite `statistic`, whose p-value is 0 or 1.
Combined make_infinite_result(double statistic) {
  return {statistic, statistic > 0 ? -statistic : 0};
}

Combined combine_fisher(const Trials& trials) {
  const auto x = static_cast<double>(2 * sum_scores(trials, fisher_score));
  if (std::isinf(x)) return make_infinite_result(x);
  return {x, log_chi_square_tail(2 * get_trial_count(trials), x)};
}

Combined combine_pearson(const Trials& trials) {
  const double m = get_trial_count(trials);
  const auto x = static_cast<double>(2 * sum_scores(trials, pearson_score));
  if (std::isinf(x)) return make_infinite_result(x);
  if (std::ranges::max(trials.logs) > kLogNegligibleProbability)
    return {x, log_chi_square_cdf(2 * m, -x)};
  return {x, sums::log_power_mean_cdf(m, 1, log_power_mean(trials, 1))};
}

Combined combine_mudholkar_george(const Trials& trials) {
  const auto x = static_cast<double>(sum_scores(trials, mudholkar_george_score));
  if (std::isinf(x)) return make_infinite_result(x);
  return {x, sums::log_logistic_tail(get_trial_count(trials), x)};
}

Combined combine_edgington(const Trials& trials) {
  return {static_cast<double>(-sum_scores(trials, edgington_score)),
          sums::log_power_mean_cdf(get_trial_count(trials), 1, log_power_mean(trials, 1))};
}

Combined combine_stouffer(const Trials& trials) {
  const Real variance = sum_over_trials(trials, [](Real w, double /*log*/) { return w * w; });
  const auto z = static_cast<double>(sum_scores(trials, stouffer_score) / std::sqrt(variance));
  return std::isinf(z) ? make_infinite_result(z) : Combined{z, log_normal_tail(z)};
}

Combined combine_tippett(const Trials& trials) {
  const double m = get_trial_count(trials);
  const PValue minimum = PValue::from_log(std::ranges::min(trials.logs));
  return {std::exp(minimum.log_p),
          minimum.log_p < kLogNegligibleProbability
              ? minimum.log_p + std::log(m)
              : PValue::from_log(m * minimum.log_complement).log_complement};
}

Combined combine_bonferroni(const Trials& trials) {
  const Real mean_weight = sum_weights(trials) / get_trial_count(trials);
  double minimum = std::numeric_limits<double>::infinity();
  for (std::size_t j = 0; j < trials.logs.size(); ++j) {
    const auto log_relative_weight =
        static_cast<double>(std::log(get_weight(trials, j) / mean_weight));
    minimum = std::min(minimum, trials.logs[j] - log_relative_weight);
  }
  return {std::exp(minimum), std::min(0.0, minimum + std::log(get_trial_count(trials)))};
}

Combined combine_generalised_mean(const Trials& trials) {
  const double m = get_trial_count(trials);
  if (trials.mean_power == 0) {
    const Combined geometric = combine_fisher(trials);
    return {std::exp(-geometric.statistic / (2 * m)), geometric.log_p};
  }
  const Real log_mean = log_power_mean(trials, trials.mean_power);
  return {static_cast<double>(std::exp(log_mean)),
          sums::log_power_mean_cdf(m, trials.mean_power, log_mean)};
}

/// Markov's inequality makes 1 / E a p-value.
Combined convert_e_value(Real log_e) {
  const auto log = static_cast<double>(log_e);
  return {std::exp(log), std::min(0.0, -log)};
}

Combined combine_e_product(const Trials& trials) {
  return convert_e_value(sum_over_trials(trials, [](Real /*w*/, double log) { return log; }));
}

Combined combine_e_mean(const Trials& trials) {
  return convert_e_value(log_power_mean(trials, 1));
}

}  // namespace

const std::vector<Combination>& combinations() {
  static const std::vector<Combination> all{
      {.name = "fisher", .combine = combine_fisher},
      {.name = "pearson", .combine = combine_pearson},
      {.name = "mudholkar-george", .combine = combine_mudholkar_george},
      {.name = "edgington", .combine = combine_edgington},
      {.name = "stouffer", .combine = combine_stouffer, .takes_weights = true},
      {.name = "tippett", .combine = combine_tippett},
      {.name = "bonferroni", .combine = combine_bonferroni, .takes_weights = true},
      {.name = "generalised-mean", .combine = combine_generalised_mean},
      {.name = "e-product", .combine = combine_e_product, .takes_e_values = true},
      {.name = "e-mean", .combine = combine_e_mean, .takes_weights = true, .takes_e_values = true}};
  return all;
}

}  // namespace sotto
