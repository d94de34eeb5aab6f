// Tests with b bits from each machine: section 3.1.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "protocols/catalogue/families.hpp"
#include "protocols/mechanisms/coin_count.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/mix.hpp"
#include "sotto/protocols/statistics.hpp"
#include "stats/squared_binomial_sum.hpp"

namespace sotto {
namespace {

Design plan_coin_vote(const Setting& setting) {
  const Channel bernoulli_channel{View::norm(), make_chi_square_bernoulli(setting.dimension)};
  const Budget budget{setting.parameters.get_untracked("bits").value_or(1)};
  const Mix mix(setting, {}, [&](const Site& site) {
    return Contribution{bernoulli_channel, {static_cast<double>(site.samples), 0.25, 0.5}, budget};
  });
  Design design = mix.design(mix.distance());
  design.assumed_moments = {mix.get_assumed_moments(0)};
  if (mix.has_equal_weights())
    design.normal_null = make_symmetric_binomial_rule(setting.machines());
  return design;
}

/// The signs of as many coordinates as `bits` allows.
Contribution make_sign_contribution(const Setting& setting, const Site& site, View::Kind kind,
                                    double bits) {
  const std::int64_t count = std::min(static_cast<std::int64_t>(bits), setting.dimension);
  const View view = kind == View::Kind::rotated ? View::rotated(count) : setting.dealt(count);
  return {{view, sign_bit()}, {std::sqrt(site.samples), 0.25, 0.5}, {site.budget}};
}

Design plan_rotated_signs(const Setting& setting) {
  const Mix mix(setting, "bits", [&](const Site& site) {
    return make_sign_contribution(setting, site, View::Kind::rotated, site.budget);
  });
  if (!mix.has_single_group()) return mix.design(mix.squares());
  Design design = mix.design(squares_about(0.5 * setting.machines()));
  design.normal_null =
      make_squared_binomial_rule({{design.groups[0].channels[0].view.columns, setting.machines()}});
  return design;
}

Design plan_coordinate_signs(const Setting& setting) {
  const Mix mix(setting, "bits", [&](const Site& site) {
    return make_sign_contribution(setting, site, View::Kind::coordinates, site.budget);
  });
  Design design = mix.design(mix.squares());
  if (mix.has_single_group()) {
    design.normal_null =
        make_normalised_squares_rule(design.groups[0].channels[0].view, setting.machines());
  }
  return design;
}

/// Returns the maximum trial count per coordinate for which the success count over all `dimension`
/// coordinates fits in `bits`.
double get_max_trial_count(double bits, std::int64_t dimension) {
  const double alphabet_size = std::exp2(std::min(std::floor(bits), 64.0));
  return std::min(std::floor(alphabet_size / static_cast<double>(dimension + 1)), 0x1p20);
}

/// Sends a success count in `bit_fraction` of each machine's bits, from the machines that have
/// enough.
Mix make_binomial_mix(const Setting& setting, double bit_fraction) {
  const std::int64_t d = setting.dimension;
  std::map<double, MechanismPointer> mechanisms;
  const auto make_contribution = [&](const Site& site) -> Contribution {
    const double trial_count = get_max_trial_count(bit_fraction * site.budget, d);
    if (trial_count < 1) return {};
    MechanismPointer& mechanism = mechanisms[trial_count];
    if (!mechanism) mechanism = make_binomial_count(trial_count);
    // Under the null the success probability is uniform, and so is the success count.
    return {{View::dealt(d, d), mechanism},
            {trial_count * site.samples, trial_count * (trial_count + 2) / 12, trial_count / 2},
            {site.budget}};
  };
  return {setting, "bits", make_contribution};
}

Design plan_coin_count(const Setting& setting) {
  const std::int64_t d = setting.dimension;
  if (get_max_trial_count(std::ranges::min(setting.sites("bits"), {}, &Site::budget).budget, d) <
      1) {
    throw Skip(
        std::format("needs at least {} bits in dimension {}", std::ceil(std::log2(d + 1)), d));
  }
  const Mix mix = make_binomial_mix(setting, 1);
  return mix.design(mix.distance());
}

Design plan_signs_and_count(const Setting& setting) {
  const auto get_trial_count = [&](double bits) {
    return get_max_trial_count(bits / 2, setting.dimension);
  };
  const Mix sign_mix(setting, "bits", [&](const Site& site) {
    const double bits = get_trial_count(site.budget) < 1 ? site.budget : site.budget / 2;
    return make_sign_contribution(setting, site, View::Kind::coordinates, bits);
  });
  Design design = sign_mix.design(sign_mix.squares());
  if (get_trial_count(std::ranges::max(setting.sites("bits"), {}, &Site::budget).budget) < 1)
    return design;
  const Mix count_mix = make_binomial_mix(setting, 0.5);
  count_mix.add_to(design, count_mix.distance());
  for (Group& group : design.groups) {
    // The success count depends on every coordinate, and the signs must use the leading columns.
    const View& view = group.channels[0].view;
    if (group.channels.size() == 1 || (view.coordinate_indices && view.columns < setting.dimension))
      continue;
    group.make_joint_sampler =
        [trial_count = get_trial_count(group.budget.bits), m = group.machines,
         sign_column_count = view.columns](FeatureDistribution& distribution) {
          return make_signs_and_count_sampler(distribution, m, trial_count, sign_column_count);
        };
  }
  return design;
}

}  // namespace

std::vector<Protocol> make_bit_protocols() {
  return {
      {"coin-vote", "one coin, biased by the sample's chi-square value", {"bits"}, plan_coin_vote},
      {"rotated-signs",
       "the signs of b coordinates after a shared rotation",
       {"bits"},
       plan_rotated_signs},
      {"coordinate-signs", "the signs of b dealt coordinates", {"bits"}, plan_coordinate_signs},
      {"coin-count",
       "a count of coins, biased by each coordinate's size",
       {"bits"},
       plan_coin_count},
      {"signs-and-count",
       "coordinate-signs and coin-count on half the bits each",
       {"bits"},
       plan_signs_and_count}};
}

}  // namespace sotto
