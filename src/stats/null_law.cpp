#include "sotto/stats/null_law.hpp"

#include <algorithm>
#include <cmath>

#include "stats/distributions.hpp"

namespace sotto {

RuleForLevel make_chi_square_rule(double degrees, double scale) {
  return [=](double level) {
    return RejectionRule{scale * (scale > 0 ? chi_square_upper_quantile(degrees, level)
                                            : chi_square_quantile(degrees, level))};
  };
}

RuleForLevel normal_null(double variance) {
  return [=](double level) { return RejectionRule{-std::sqrt(variance) * normal_quantile(level)}; };
}

RuleForLevel make_absolute_normal_rule(double variance) {
  return [one_sided = normal_null(variance)](double level) { return one_sided(level / 2); };
}

RuleForLevel make_symmetric_binomial_rule(double trial_count) {
  return [=](double level) {
    const double min_count = std::ceil(trial_count / 2);
    // The two-sided probability of a count more extreme than `success_count`.
    const auto compute_tail = [&](double success_count) {
      return success_count < min_count ? 1 : 2 * symmetric_binomial_sf(trial_count, success_count);
    };
    const double guess = (trial_count - std::sqrt(trial_count) * normal_quantile(level / 2)) / 2;
    double success_count = std::clamp(std::round(guess), min_count, trial_count);
    while (compute_tail(success_count) > level) success_count += 1;
    while (compute_tail(success_count - 1) <= level) success_count -= 1;
    const double mass = compute_tail(success_count - 1) - compute_tail(success_count);
    return RejectionRule{success_count - trial_count / 2,
                         (level - compute_tail(success_count)) / mass};
  };
}

}  // namespace sotto
