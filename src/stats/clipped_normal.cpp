#include "stats/clipped_normal.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "sotto/random/samplers.hpp"
#include "stats/distributions.hpp"

namespace sotto {
namespace {

/// The upper bound of get_min_expansion_terms(), which suffices for any log-concave distribution.
constexpr double kMaxExpansionThreshold = 256;

/// Returns the term count from which the expansion is cheaper than drawing each term, and a sum
/// almost always has enough unclipped terms for it.
double compute_break_even_terms(const ClippedNormal& distribution) {
  // The cost of one expansion, in normal draws.
  constexpr double kExpansionCost = 64;
  const double min_terms = distribution.get_min_expansion_terms();
  return std::max(kExpansionCost,
                  (min_terms + 3 * std::sqrt(min_terms)) / distribution.probability_inside);
}

}  // namespace

ClippedNormal::ClippedNormal(double mean_before_clipping, double limit)
    : mean(mean_before_clipping),
      clip(limit),
      probability_below(normal_cdf(-clip - mean)),
      probability_inside(normal_cdf(clip - mean) - probability_below) {
  if (probability_inside <= 0) return;
  if (clip < 0.01) {
    // The recurrence below cancels here, where the distribution is a slightly tilted uniform. Its
    // cumulants are the derivatives, at `mean`, of the untilted distribution's generating function.
    const double variance = clip * clip / 3 * (1 - 2 * clip * clip / 15);
    const double fourth = -1.2 * variance * variance;
    inside = {mean * (variance + mean * mean * fourth / 6), variance + mean * mean * fourth / 2,
              mean * fourth, fourth};
    return;
  }
  // Integrating by parts: E X^k = (k - 1) E X^(k-2) + [a^(k-1) phi(a) - b^(k-1) phi(b)] / mass.
  const double a = -clip - mean;
  const double b = clip - mean;
  const double at_a = normal_density(a) / probability_inside;
  const double at_b = normal_density(b) / probability_inside;
  const double m1 = at_a - at_b;
  const double m2 = 1 + a * at_a - b * at_b;
  inside = Cumulants::from_moments(
      {m1, m2, 2 * m1 + a * a * at_a - b * b * at_b, 3 * m2 + a * a * a * at_a - b * b * b * at_b});
  inside.mean += mean;
}

double ClippedNormal::draw_inside(Draws& draws) const {
  return std::clamp(
      mean + normal_quantile(probability_below + draws.uniform() * probability_inside), -clip,
      clip);
}

// The expansion's error falls as k^(-3/2) with the odd cumulants, and as k^(-2) without them. This
// linear bound exceeds the minimum k on a grid of clips and means, where tests invert the exact
// distribution.
double ClippedNormal::get_min_expansion_terms() const {
  const double skewness = std::abs(inside.third) / (inside.variance * std::sqrt(inside.variance));
  // With this argument order, a NaN skewness (no mass inside) gives the upper bound.
  return std::min(kMaxExpansionThreshold, 32 + std::floor(160 * skewness));
}

ClippedSums::ClippedSums(double clip)
    : centred_(0, clip), centred_break_even_(compute_break_even_terms(centred_)) {}

bool ClippedSums::is_long_sum(double term_count) const {
  return term_count >= 32 * kMaxExpansionThreshold ||
         term_count * centred_.probability_inside >= 1.25 * kMaxExpansionThreshold;
}

bool ClippedSums::pays(double term_count) const {
  return is_long_sum(term_count) || term_count >= centred_break_even_;
}

bool ClippedSums::pays(double term_count, const DoubleRow& means) {
  if (is_long_sum(term_count)) return true;
  // Computing a distribution for each lane costs more than a short sum.
  const DoubleRow magnitudes = compute_magnitudes(means);
  if (!is_all(magnitudes, magnitudes[0]) || !pays(term_count)) return false;
  set_magnitudes(magnitudes);
  return term_count >= first_lane_break_even_;
}

void ClippedSums::set_magnitudes(const DoubleRow& magnitudes) {
  if (is_all(lanewise(std::minus(), magnitudes, magnitudes_), 0)) return;
  std::optional<ClippedNormal> distribution;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (!distribution || distribution->mean != magnitudes[lane])
      distribution.emplace(magnitudes[lane], centred_.clip);
    distributions_[lane] = distribution;
    probabilities_inside_[lane] = distribution->probability_inside;
    lower_clip_probabilities_[lane] =
        std::min(0.5, distribution->probability_below /
                          std::max(1 - distribution->probability_inside, 1e-300));
    cumulants_.set(lane, distribution->inside);
    min_expansion_terms_[lane] = distribution->get_min_expansion_terms();
  }
  first_lane_break_even_ = compute_break_even_terms(distributions_[0].value());
  max_required_terms_ = std::ranges::max(min_expansion_terms_);
  magnitudes_ = magnitudes;
}

DoubleRow ClippedSums::draw(Stream& stream, double term_count, const DoubleRow& means) {
  set_magnitudes(compute_magnitudes(means));
  FloatRow scores;
  draw_normals(stream, {&scores, 1});
  const auto draw_count = [&](const DoubleRow& trials, const DoubleRow& probabilities) {
    DoubleRow count;
    draw_binomials(stream, {&trials, 1}, {&probabilities, 1}, {&count, 1});
    return count;
  };
  const DoubleRow inside = draw_count(DoubleRow::all(term_count), probabilities_inside_);
  const DoubleRow clipped = lanewise([=](double count) { return term_count - count; }, inside);
  const DoubleRow below = draw_count(clipped, lower_clip_probabilities_);
  const auto expand_sum = [](double count, double score, auto... cumulants) {
    return Cumulants{count * cumulants...}.quantile(score);
  };
  DoubleRow sums = lanewise(expand_sum, inside, lanewise([](double z) { return z; }, scores),
                            cumulants_[0], cumulants_[1], cumulants_[2], cumulants_[3]);
  Draws draws(stream);
  const bool may_need_fallback =
      term_count < max_required_terms_ ||
      !are_integers_up_to({&clipped, 1}, term_count - max_required_terms_);
  for (std::size_t lane = 0; may_need_fallback && lane < kLanes; ++lane) {
    if (inside[lane] >= min_expansion_terms_[lane]) continue;
    sums[lane] = 0;
    for (int i = 0; i < inside[lane]; ++i)
      sums[lane] += distributions_[lane].value().draw_inside(draws);
  }
  const auto compute_total = [clip = centred_.clip](double clipped_count, double below_count,
                                                    double sum, double mean) {
    return (clip * (clipped_count - 2 * below_count) + sum) * std::copysign(1.0, mean);
  };
  return lanewise(compute_total, clipped, below, sums, means);
}

}  // namespace sotto
