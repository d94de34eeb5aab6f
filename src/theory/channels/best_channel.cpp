#include <format>
#include <queue>

#include "sotto/core/error.hpp"
#include "theory/channels/searches.hpp"

namespace sotto {
namespace {

using channels::kInfinite;
using channels::LikelihoodRatioOrder;

bool needs_numerical_search(const ChannelConstraint& constraint) {
  return constraint.privacy && constraint.privacy->kind != LocalPrivacy::Kind::differential;
}

RunChannel optimize_for_term(const LikelihoodRatioOrder& ratio_order,
                             const ChannelConstraint& constraint,
                             const channels::DivergenceTerm& term) {
  const std::optional<LocalPrivacy>& privacy = constraint.privacy;
  if (privacy && constraint.outputs == 2 && ratio_order.get_class_count() > 1) {
    const channels::PrivateBit bit = find_best_private_bit(ratio_order, term, *privacy);
    return {ratio_order.assign_runs({0, bit.cut, ratio_order.get_class_count()}),
            {bit.keep[0], bit.keep[1]},
            {bit.other[0], bit.other[1]}};
  }
  const double odds = privacy ? channels::compute_flip_odds(privacy->budget) : 0;
  const channels::Cuts cuts = find_best_cuts(
      ratio_order, term, odds, constraint.outputs.value_or(ratio_order.get_class_count()));
  const std::size_t runs = cuts.size() - 1;
  const double keep_probability = 1 / (1 + odds * static_cast<double>(runs - 1));
  return {ratio_order.assign_runs(cuts), std::vector(runs, keep_probability),
          std::vector(runs, keep_probability * odds)};
}

/// A range of Chernoff orders, with the best exponent of any channel at its ends.
struct OrderRange {
  double low = 0;
  double high = 1;
  double at_low = kInfinite;
  double at_high = kInfinite;

  /// Each channel's exponent is concave in the order and non-negative at 0 and 1, which bounds it
  /// on the range.
  [[nodiscard]] double get_bound() const {
    return std::min(at_low * high / low, at_high * (1 - low) / (1 - high));
  }
  bool operator<(const OrderRange& other_range) const {
    return get_bound() < other_range.get_bound();
  }
};

/// Bisects the range of orders with the highest bound, up to a limit that depends on the problem
/// size. It then alternates between optimising the order for the channel and the channel for the
/// order.
BestChannel optimize_for_chernoff(const DistributionPair& pair,
                                  const LikelihoodRatioOrder& ratio_order,
                                  const ChannelConstraint& constraint) {
  BestChannel best{.channel = {}, .divergence = -1, .upper_bound = {}};
  const auto try_order = [&](double order) {
    RunChannel channel = optimize_for_term(ratio_order, constraint, {Divergence::chernoff, order});
    const DistributionPair outputs = channel.apply(pair);
    if (const double candidate = compute_divergence(outputs, Divergence::chernoff);
        candidate > best.divergence) {
      best = {std::move(channel), candidate, {}};
    }
    return compute_chernoff_exponent(outputs, order);
  };
  const std::size_t cost =
      pair.p.size() * std::min(constraint.outputs.value_or(16), ratio_order.get_class_count());
  const std::size_t max_iterations =
      std::clamp<std::size_t>(500'000 / cost, 5, needs_numerical_search(constraint) ? 15 : 500);
  std::priority_queue<OrderRange> ranges;
  ranges.emplace();
  for (std::size_t i = 0; i < max_iterations && ranges.top().get_bound() > best.divergence; ++i) {
    const OrderRange range = ranges.top();
    ranges.pop();
    const double middle = (range.low + range.high) / 2;
    const double exponent = try_order(middle);
    ranges.push({range.low, middle, range.at_low, exponent});
    ranges.push({middle, range.high, exponent, range.at_high});
  }
  for (double before = 0; best.divergence > before * (1 + 1e-12);) {
    before = best.divergence;
    try_order(std::clamp(find_chernoff_order(best.channel.apply(pair)), 1e-9, 1 - 1e-9));
  }
  const double bound =
      std::min(ranges.top().get_bound(), compute_divergence(pair, Divergence::chernoff));
  best.upper_bound = std::max(best.divergence, bound);
  return best;
}

}  // namespace

std::vector<double> RunChannel::apply(const std::vector<double>& distribution) const {
  std::vector<long double> runs(outputs());
  for (std::size_t i = 0; i < distribution.size(); ++i) runs[run_of_symbol[i]] += distribution[i];
  // The runs before and after an output are summed separately, to avoid cancellation.
  std::vector<double> output_distribution(outputs());
  long double flipped_mass = 0;
  for (std::size_t run = 0; run < outputs(); ++run) {
    output_distribution[run] = static_cast<double>(flipped_mass + keep[run] * runs[run]);
    flipped_mass += other[run] * runs[run];
  }
  flipped_mass = 0;
  for (std::size_t run = outputs(); run-- > 0;) {
    output_distribution[run] = static_cast<double>(output_distribution[run] + flipped_mass);
    flipped_mass += other[run] * runs[run];
  }
  return output_distribution;
}

void check_lengths(const DistributionPair& pair) {
  if (pair.p.size() != pair.q.size()) {
    throw InputError(std::format("p has {} values and q has {}; they must have the same length",
                                 pair.p.size(), pair.q.size()));
  }
  if (pair.p.empty() || pair.p.size() > kMaxChannelSymbols) {
    throw InputError(
        std::format("p and q have {} symbols; they must have from 1 to the limit of {}",
                    pair.p.size(), kMaxChannelSymbols));
  }
}

BestChannel find_best_channel(const DistributionPair& pair, const ChannelConstraint& constraint,
                              Divergence divergence) {
  check_lengths(pair);
  if (constraint.outputs.value_or(2) < 2) throw InputError("a channel needs at least 2 outputs");
  if (constraint.privacy && !constraint.privacy->is_pure() && constraint.outputs != 2) {
    throw InputError(
        "under (epsilon, delta), Renyi or zero-concentrated privacy, only the best channel with 2 "
        "outputs can be found");
  }
  const LikelihoodRatioOrder ratio_order(pair);
  BestChannel best;
  const bool unconstrained =
      !constraint.privacy &&
      constraint.outputs.value_or(ratio_order.get_class_count()) >= ratio_order.get_class_count();
  if (divergence == Divergence::chernoff && !unconstrained) {
    best = optimize_for_chernoff(pair, ratio_order, constraint);
  } else {
    best.channel = optimize_for_term(ratio_order, constraint, {divergence});
    best.divergence = compute_divergence(best.channel.apply(pair), divergence);
    best.upper_bound = best.divergence;
  }
  if (needs_numerical_search(constraint)) best.upper_bound.reset();
  return best;
}

RunChannel make_scheffe_channel(const DistributionPair& pair,
                                const std::optional<LocalPrivacy>& privacy, Divergence divergence) {
  check_lengths(pair);
  RunChannel bit{std::vector<std::size_t>(pair.p.size()), {1, 1}, {0, 0}};
  for (std::size_t i = 0; i < pair.p.size(); ++i)
    bit.run_of_symbol[i] = pair.p[i] * channels::kRatioTolerance >= pair.q[i] ? 1 : 0;
  if (!privacy) return bit;
  RunChannel noisy = find_best_channel(bit.apply(pair), {2, privacy}, divergence).channel;
  for (std::size_t& run : bit.run_of_symbol) run = noisy.run_of_symbol[run];
  noisy.run_of_symbol = std::move(bit.run_of_symbol);
  return noisy;
}

}  // namespace sotto
