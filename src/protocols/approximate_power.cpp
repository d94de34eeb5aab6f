#include "protocols/approximate_power.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sotto/protocols/symbols.hpp"
#include "sotto/theory/privacy.hpp"
#include "stats/distributions.hpp"

namespace sotto {
namespace {

/// Returns the approximate fraction of a symbol's information that a report of `group` retains.
double estimate_symbol_efficiency(const Group& group, double dimension) {
  const bool shares_randomness = group.symbols->view->shared_rows() > 0;
  const Budget budget = get_budget(group);
  const double signal = std::pow(std::sinh(budget.epsilon / 2), 2);
  const double output_count =
      std::min({std::exp2(budget.bits) - 1, std::max(1.0, signal), dimension});
  const double retained_fraction = std::pow(std::tanh(budget.epsilon / 2), 2);
  return retained_fraction *
         (shares_randomness ? std::sqrt(output_count / dimension) : output_count / dimension);
}

/// Returns the approximate fraction of a feature's information that a message of `channel` retains.
double estimate_message_efficiency(const Channel& channel, double sample_size) {
  const Budget spent = channel.spent();
  const auto message_count = static_cast<double>(channel.view.per_machine);
  const double level_count = channel.mechanism->largest_message().value_or(kUnlimited) + 1;
  // A sign keeps 2 / pi, and the loss falls with the square of the levels.
  const double quantiser_efficiency =
      1 - (1 - 2 / std::numbers::pi) * 4 / (level_count * level_count);
  if (spent.epsilon == kUnlimited) return quantiser_efficiency;
  if (!channel.view.clips())
    return quantiser_efficiency * std::pow(std::tanh(spent.epsilon / message_count / 2), 2);
  // The variance of the noise, for a sensitivity of 1. A vote's is half of Laplace's.
  const double noise =
      spent.delta > 0
          ? message_count / std::pow(compute_gaussian_ratio(spent.epsilon, spent.delta), 2)
          : (level_count == 2 ? 1 : 2) * std::pow(message_count / spent.epsilon, 2);
  // Clipping retains this fraction of a small shift, and about this variance.
  const double clip = channel.view.clip;
  const double retained_fraction = 2 * normal_cdf(clip) - 1;
  const double variance = clip * clip / std::hypot(1, clip * clip);
  return retained_fraction * retained_fraction /
         (variance / quantiser_efficiency + 4 * clip * clip * noise / sample_size);
}

}  // namespace

Budget get_budget(const Group& group) {
  const bool is_declared = group.budget.bits != kUnlimited || group.budget.epsilon != kUnlimited;
  if (is_declared) return group.budget;
  const Budget spent = group.spent();
  return spent.epsilon == kUnlimited ? spent : Budget{kUnlimited, spent.epsilon, spent.delta};
}

ApproximatePower::ApproximatePower(const Design& design, std::int64_t dimension, Window window) {
  const auto d = static_cast<double>(window.resolve_width(dimension));
  for (const Group& group : design.groups) {
    const auto machine_count = static_cast<double>(group.machines);
    const auto sample_size = static_cast<double>(group.samples);
    if (group.channels.empty()) {
      degrees = d;
      information += machine_count * sample_size *
                     (group.symbols ? estimate_symbol_efficiency(group, d) : 1 / d);
      continue;
    }
    const auto channel = std::ranges::find(group.channels, window,
                                           [](const Channel& other) { return other.view.window; });
    if (channel == group.channels.end()) continue;
    const View& view = channel->view;
    const auto column_count = static_cast<double>(view.columns);
    double efficiency = estimate_message_efficiency(*channel, sample_size);
    if (view.kind == View::Kind::norm || channel->mechanism->adds_messages()) {
      degrees += machine_count * d;
      // A squared length shifts by the noncentrality, and a coordinate by its root.
      efficiency = std::sqrt(efficiency);
    } else {
      degrees =
          std::min(column_count, degrees + machine_count * static_cast<double>(view.per_machine));
      efficiency *= static_cast<double>(view.per_machine) / d;
    }
    // A few random directions may be nearly orthogonal to the signal.
    if (view.kind == View::Kind::rotated) {
      efficiency /= 1 + 6 * (1 - column_count / d) / std::pow(column_count, 1.5);
      steepness = 1 / (1 + 3 * (1 - column_count / d) / column_count);
    }
    if (view.kind == View::Kind::norm && channel->mechanism->merge() == Merge::maximum) {
      maximum_term_count += machine_count;
    }
    information += machine_count * sample_size * efficiency;
  }
}

double ApproximatePower::boundary(double alpha, double power) const {
  const double shift = normal_quantile(power) - normal_quantile(alpha);
  const double noncentrality = shift * (std::sqrt(2 * degrees) + 0.75 * shift);
  if (maximum_term_count <= 1) return noncentrality / information;
  // Some machine must pass Bonferroni's threshold by itself.
  const double dimension = degrees / maximum_term_count;
  const double threshold = chi_square_upper_quantile(dimension, alpha / maximum_term_count);
  const double probability = -std::expm1(std::log1p(-power) / maximum_term_count);
  double low = 0;
  double high = threshold + noncentrality / std::sqrt(maximum_term_count);
  for (int step = 0; step < 14; ++step) {
    const double middle = (low + high) / 2;
    (noncentral_chi_square_tail(dimension, middle, threshold) < probability ? low : high) = middle;
  }
  return high * maximum_term_count / information;
}

}  // namespace sotto
