// The two baselines: all the data, and one machine's.

#include <algorithm>
#include <cmath>

#include "protocols/catalogue/discrete.hpp"
#include "protocols/catalogue/families.hpp"
#include "sotto/protocols/by_column.hpp"
#include "sotto/protocols/mix.hpp"
#include "sotto/protocols/statistics.hpp"

namespace sotto {
namespace {

Design plan_pooled(const Setting& setting) {
  const Channel mean{View::dealt(setting.dimension, setting.dimension), make_identity_mechanism()};
  const Mix mix(setting, {},
                [&](const Site& site) { return Contribution{mean, {std::sqrt(site.samples)}}; });
  Design design = mix.design(mix.squares());
  design.normal_null = make_chi_square_rule(setting.dimension);
  if (setting.estimates) {
    const double scale = 1 / (setting.machines() * std::sqrt(setting.samples()));
    const ColumnEstimator estimator{[=](std::int64_t /*first_column*/, auto totals, auto estimate) {
      std::ranges::transform(totals, estimate.begin(), [=](const DoubleRow& row) {
        return lanewise([=](double total) { return scale * total; }, row);
      });
    }};
    design.estimator = {
        estimator, [=] { return Description::make_typed("scaled_totals", {{"scale", scale}}); }};
  }
  return design;
}

Design plan_single_machine(const Setting& setting) {
  setting.parameters.get_untracked("machines");
  const std::int64_t max_sample_size =
      setting.listed.empty() ? setting.samples() : setting.sites().back().samples;
  const Group group{1, max_sample_size, {}, {{View::norm(), make_identity_mechanism()}}};
  return {{group}, {the_total()}, make_chi_square_rule(setting.dimension)};
}

}  // namespace

std::vector<Protocol> make_unconstrained_protocols() {
  return {{"pooled",
           "the chi-square test or the mean of all the data, with no constraint",
           {},
           plan_pooled,
           plan_pooled_symbols},
          {"single-machine",
           "the chi-square test on the largest machine's data",
           {},
           plan_single_machine}};
}

}  // namespace sotto
