// Tests on one real number from each trial: chapter 4.

#include <cmath>
#include <utility>

#include "protocols/catalogue/families.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/mix.hpp"
#include "sotto/protocols/statistics.hpp"
#include "stats/p_value.hpp"

namespace sotto {
namespace {

using PValueScore = DescribedFunction<double(PValue)>;

Channel make_p_value_channel(const Setting& setting, const PValueScore& score,
                             Merge merge = Merge::sum) {
  const double d = setting.dimension;
  const auto score_norm = [=](double x) { return score(PValue::from_chi_square(d, x)); };
  const auto describe = [=] {
    return Description::make_typed("p_value_score", {{"degrees", d}, {"score", score.describe()}});
  };
  return {View::norm(), make_norm_score(setting.dimension, {score_norm, describe}, merge)};
}

ScalarFunction make_affine_function(double slope, double intercept) {
  return {[=](double x) { return slope * x + intercept; },
          [=] {
            return Description::make_typed("affine", {{"slope", slope}, {"intercept", intercept}});
          }};
}

/// -exp((x - shift) / divisor).
ScalarFunction make_negative_exponential(double shift, double divisor) {
  return {[=](double x) { return -std::exp((x - shift) / divisor); },
          [=] {
            return Description::make_typed("negative_exponential",
                                           {{"shift", shift}, {"divisor", divisor}});
          }};
}

/// Trials that each send a score of |Z|^2, whose mean moves in proportion to their size.
Mix make_norm_mix(const Setting& setting, const Channel& channel) {
  return {setting, {}, [&](const Site& site) {
            return Contribution{channel, {static_cast<double>(site.samples)}};
          }};
}

/// Trials that each send a score of one coordinate of Z.
Mix make_coordinate_mix(const Setting& setting, const Channel& channel) {
  return {setting, {}, [&](const Site& site) {
            return Contribution{channel, {std::sqrt(site.samples)}};
          }};
}

/// Returns a plan that sums `score` of the trials' p-values. `make_null_rule` takes the number of
/// trials, and is valid for equal weights.
auto make_score_sum_plan(const PValueScore& score,
                         RuleForLevel (*make_null_rule)(double) = nullptr) {
  return [=](const Setting& setting) {
    const Mix mix = make_norm_mix(setting, make_p_value_channel(setting, score));
    Design design = mix.design(the_total());
    if (make_null_rule != nullptr && mix.has_equal_weights()) {
      design.normal_null = make_null_rule(setting.machines());
    }
    return design;
  };
}

Design plan_stouffer(const Setting& setting) {
  const Mix mix = make_norm_mix(
      setting, make_p_value_channel(setting, {stouffer_score, make_describer("stouffer")}));
  Design design = mix.design(the_total());
  design.normal_null = normal_null(mix.variance());
  return design;
}

Design plan_chi_square_sum(const Setting& setting) {
  const Mix mix = make_norm_mix(setting, {View::norm(), make_identity_mechanism()});
  Design design = mix.design(the_total());
  if (mix.has_equal_weights()) {
    design.normal_null = make_chi_square_rule(setting.machines() * setting.dimension);
  }
  return design;
}

Design make_unweighted_design(const Setting& setting, const Channel& channel, Statistic statistic) {
  return Mix(setting, channel).design(std::move(statistic));
}

Design make_min_p_design(const Setting& setting) {
  const double d = setting.dimension;
  const ScalarFunction negative_p_value{
      [=](double max_norm) { return -chi_square_tail(d, max_norm); },
      [=] { return Description::make_typed("negative_p_value", {{"degrees", d}}); }};
  return make_unweighted_design(setting, {View::norm(), make_identity_mechanism(Merge::maximum)},
                                make_function_of_total(negative_p_value));
}

Design plan_tippett(const Setting& setting) {
  Design design = make_min_p_design(setting);
  design.normal_null = [m = setting.machines()](double level) {
    return RejectionRule{std::expm1(std::log1p(-level) / m)};
  };
  return design;
}

Design plan_bonferroni(const Setting& setting) {
  Design design = make_min_p_design(setting);
  design.fixed_threshold = [m = setting.machines()](double level) {
    return RejectionRule{-level / m, 1};
  };
  return design;
}

Design plan_generalised_mean(const Setting& setting) {
  const double r = setting.parameters.real("mean_power", -1);
  const double m = setting.machines();
  if (std::abs(r) < 1e-6) {
    // The limit at 0; so near it, the general form would lose every digit.
    return make_unweighted_design(
        setting, make_p_value_channel(setting, {fisher_score, make_describer("fisher")}),
        make_function_of_total(make_negative_exponential(0, -m)));
  }
  const PValueScore log_power{[=](PValue p) { return r * p.log_p; },
                              [=] { return Description::make_typed("log_power", {{"power", r}}); }};
  return make_unweighted_design(setting,
                                make_p_value_channel(setting, log_power, Merge::log_sum_exp),
                                make_function_of_total(make_negative_exponential(std::log(m), r)));
}

/// ln E = slope * |Z|^2 - offset.
std::pair<double, double> get_log_e_coefficients(const Setting& setting) {
  const double d = setting.dimension;
  const double g = setting.parameters.real("prior_variance", 1 / std::sqrt(d * setting.machines()));
  return {g / (2 * (1 + g)), d / 2 * std::log1p(g)};
}

/// Rejects when the statistic, the logarithm of an e-value, reaches ln(1 / level).
Design add_markov_threshold(Design design) {
  design.fixed_threshold = [](double level) { return RejectionRule{-std::log(level), 1}; };
  return design;
}

Design plan_e_product(const Setting& setting) {
  const auto [slope, offset] = get_log_e_coefficients(setting);
  const ScalarFunction log_product = make_affine_function(slope, -(setting.machines() * offset));
  return add_markov_threshold(make_unweighted_design(
      setting, {View::norm(), make_identity_mechanism()}, make_function_of_total(log_product)));
}

Design plan_e_mean(const Setting& setting) {
  const auto [slope, offset] = get_log_e_coefficients(setting);
  const ScalarFunction score = make_affine_function(slope, -offset);
  const ScalarFunction log_mean = make_affine_function(1, -std::log(setting.machines()));
  return add_markov_threshold(make_unweighted_design(
      setting, {View::norm(), make_norm_score(setting.dimension, score, Merge::log_sum_exp)},
      make_function_of_total(log_mean)));
}

Mix make_directional_mix(const Setting& setting, MechanismPointer mechanism) {
  if (setting.machines() < setting.dimension) throw Skip("needs a machine for each dimension");
  return make_coordinate_mix(setting, {View::dealt(setting.dimension, 1), std::move(mechanism)});
}

Design plan_directional_stouffer(const Setting& setting) {
  const Mix mix = make_directional_mix(setting, make_identity_mechanism());
  Design design = mix.design(mix.squares());
  if (mix.has_equal_column_weights()) design.normal_null = make_chi_square_rule(setting.dimension);
  return design;
}

Design plan_directional_edgington(const Setting& setting) {
  const Mix mix = make_directional_mix(setting, make_centred_normal_cdf());
  return mix.design(mix.squares());
}

Design plan_rotated_stouffer(const Setting& setting) {
  const Mix mix = make_coordinate_mix(setting, {View::rotated(1), make_identity_mechanism()});
  Design design = mix.design(mix.distance());
  design.normal_null = make_absolute_normal_rule(mix.variance());
  return design;
}

}  // namespace

std::vector<Protocol> make_meta_analysis_protocols() {
  const auto make_gamma_rule = [](double m) { return make_chi_square_rule(2 * m, 0.5); };
  const auto make_negative_gamma_rule = [](double m) { return make_chi_square_rule(2 * m, -0.5); };
  return {
      {"chi-square-sum", "the sum of the trials' chi-square values", {}, plan_chi_square_sum},
      {"fisher",
       "the sum of -ln p",
       {},
       make_score_sum_plan({fisher_score, make_describer("fisher")}, make_gamma_rule)},
      {"pearson",
       "the sum of ln(1 - p)",
       {},
       make_score_sum_plan({pearson_score, make_describer("pearson")}, make_negative_gamma_rule)},
      {"mudholkar-george",
       "the sum of ln((1 - p) / p)",
       {},
       make_score_sum_plan({mudholkar_george_score, make_describer("mudholkar_george")})},
      {"edgington",
       "the sum of the p-values",
       {},
       make_score_sum_plan({edgington_score, make_describer("edgington")})},
      {"stouffer", "the sum of the p-values' normal scores", {}, plan_stouffer},
      {"tippett", "the smallest p-value", {}, plan_tippett},
      {"bonferroni", "the smallest p-value against alpha / m, not calibrated", {}, plan_bonferroni},
      {"generalised-mean", "a power mean of the p-values", {"mean_power"}, plan_generalised_mean},
      {"e-product",
       "the product of e-values against 1 / alpha, not calibrated",
       {"prior_variance"},
       plan_e_product},
      {"e-mean",
       "the mean of e-values against 1 / alpha, not calibrated",
       {"prior_variance"},
       plan_e_mean},
      {"directional-stouffer",
       "the z-score of one dealt coordinate",
       {},
       plan_directional_stouffer},
      {"directional-edgington",
       "the one-sided p-value of one dealt coordinate",
       {},
       plan_directional_edgington},
      {"rotated-stouffer", "the z-score along one shared direction", {}, plan_rotated_stouffer}};
}

}  // namespace sotto
