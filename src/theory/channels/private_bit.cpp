#include <boost/math/tools/minima.hpp>
#include <cstdint>
#include <deque>

#include "theory/channels/searches.hpp"

namespace sotto::channels {
namespace {

/// The boundary's grid has the centres sinh(i step), which reach 100 on either side of 0.
constexpr int kBoundaryPoints = 212;
constexpr double kBoundaryStep = 0.025;

/// Finds the best cut to precede the binary channel `bit`, by branch and bound.
PrivateBit optimize_cut(const LikelihoodRatioOrder& ratio_order, const DivergenceTerm& term,
                        PrivateBit bit) {
  const auto value = [&](Mass below, Mass above) {
    return term(bit.keep[0] * below + bit.other[1] * above) +
           term(bit.other[0] * below + bit.keep[1] * above);
  };
  const auto try_cut = [&](std::size_t cut) {
    if (const double candidate =
            value(ratio_order.get_mass_below(cut), ratio_order.get_mass_above(cut));
        candidate > bit.value) {
      bit.value = candidate;
      bit.cut = cut;
    }
  };
  // Bounds the value of any cut between `first` and `end`. The value is convex on the triangle
  // formed by those two cuts and the split of the classes between them into parts with their
  // minimum and maximum ratios.
  const auto bound_value = [&](std::size_t first, std::size_t end) {
    const Mass all = ratio_order.get_mass_between(first, end);
    const double min_ratio = ratio_order.get_ratio(first);
    const double high_q = std::clamp(
        (all.p - min_ratio * all.q) / (ratio_order.get_ratio(end - 1) - min_ratio), 0.0, all.q);
    const double low_p = std::min(min_ratio * (all.q - high_q), all.p);
    return value(ratio_order.get_mass_below(first) + Mass{low_p, all.q - high_q},
                 ratio_order.get_mass_above(end) + Mass{all.p - low_p, high_q});
  };
  try_cut(1);
  try_cut(ratio_order.get_class_count() - 1);
  std::deque<std::pair<std::size_t, std::size_t>> pending{{1, ratio_order.get_class_count() - 1}};
  for (; !pending.empty(); pending.pop_front()) {
    const auto [first, end] = pending.front();
    if (end - first < 2 || bound_value(first, end) <= bit.value) continue;
    const std::size_t middle = (first + end) / 2;
    try_cut(middle);
    pending.emplace_back(first, middle);
    pending.emplace_back(middle, end);
  }
  return bit;
}

/// The corners of the (epsilon, delta)-private binary channels.
std::vector<PrivateBit> list_corner_channels(const LocalPrivacy& privacy) {
  const double odds = compute_flip_odds(privacy.budget);
  const double delta = privacy.delta;
  const double keep_probability = (1 + delta * odds) / (1 + odds);
  const double flip_probability = (1 - delta) * odds / (1 + odds);
  return {
      {.keep = {keep_probability, keep_probability}, .other = {flip_probability, flip_probability}},
      {.keep = {1, delta}, .other = {0, 1 - delta}},
      {.keep = {delta, 1}, .other = {1 - delta, 0}}};
}

/// Searches a grid along the boundary of the private channels, refining each local maximum by
/// Brent's method.
PrivateBit search_boundary(const LikelihoodRatioOrder& ratio_order, const DivergenceTerm& term,
                           const LocalPrivacy& privacy) {
  PrivateBit best;
  const auto loss = [&](double grid_position) {
    const PrivateBit bit =
        optimize_cut(ratio_order, term,
                     make_boundary_channel(privacy, std::sinh(grid_position * kBoundaryStep)));
    if (bit.value > best.value) best = bit;
    return -bit.value;
  };
  loss(0);  // Of channels that tie, the symmetric one is kept.
  if (privacy.budget == 0) return best;
  std::vector<double> losses;
  for (int i = -kBoundaryPoints; i <= kBoundaryPoints; ++i) losses.push_back(loss(i));
  for (std::size_t i = 1; i + 1 < losses.size(); ++i) {
    const bool peak = losses[i] < losses[i - 1] && losses[i] <= losses[i + 1];
    if (!peak || -losses[i] < best.value / 2 || std::isinf(best.value)) continue;
    const double grid_position = static_cast<double>(i) - kBoundaryPoints;
    for (const double side : {grid_position - 1, grid_position}) {
      std::uintmax_t max_iterations = 60;
      boost::math::tools::brent_find_minima(loss, side, side + 1, 26, max_iterations);
    }
  }
  return best;
}

}  // namespace

PrivateBit find_best_private_bit(const LikelihoodRatioOrder& ratio_order,
                                 const DivergenceTerm& term, const LocalPrivacy& privacy) {
  if (privacy.kind != LocalPrivacy::Kind::differential)
    return search_boundary(ratio_order, term, privacy);
  PrivateBit best;
  for (const PrivateBit& corner : list_corner_channels(privacy)) {
    const PrivateBit bit = optimize_cut(ratio_order, term, corner);
    if (bit.value > best.value) best = bit;
  }
  return best;
}

}  // namespace sotto::channels
