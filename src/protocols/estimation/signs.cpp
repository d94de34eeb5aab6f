// coordinate-signs as an estimator: the mean at which the probability of a positive sign equals its
// observed frequency.

#include <algorithm>
#include <cmath>
#include <format>

#include "protocols/estimation/parts.hpp"
#include "stats/distributions.hpp"
#include "stats/majority.hpp"

namespace sotto::estimation {
namespace {

double estimate_success_probability(double success_count, double contributor_count) {
  return (success_count + 0.5) / (contributor_count + 1);
}

Inversion make_probit_inversion(double sample_size) {
  return {[root = std::sqrt(sample_size)](double success_count, double contributor_count) {
            return normal_quantile(estimate_success_probability(success_count, contributor_count)) /
                   root;
          },
          [=] { return Description::make_typed("probit", {{"sample_size", sample_size}}); }};
}

Inversion make_majority_inversion(double sample_size) {
  return {[majority = Majority(sample_size)](double success_count, double contributor_count) {
            return majority.mean(estimate_success_probability(success_count, contributor_count));
          },
          [=] { return Description::make_typed("majority", {{"sample_size", sample_size}}); }};
}

}  // namespace

Design plan_sign_estimator(const Setting& setting, DataModel data) {
  const std::int64_t bits = setting.parameters.count("bits");
  const View view = setting.dealt(std::min(bits, setting.dimension));
  const Budget budget{static_cast<double>(bits)};
  const auto sample_size = static_cast<double>(setting.samples());
  const Inversion inversion = data == DataModel::normal ? make_probit_inversion(sample_size)
                                                        : make_majority_inversion(sample_size);
  Design design = make_estimation_design(setting, {view, sign_bit()}, budget, inversion);
  // No key raises this limit: it is part of the estimator, whose risk is measured as it is.
  const auto contributor_count =
      static_cast<double>(view.count_contributors(0, setting.machines()));
  design.description =
      std::format("signs limit each estimate to [{:.3g}, {:.3g}]", inversion(0, contributor_count),
                  inversion(contributor_count, contributor_count));
  return design;
}

}  // namespace sotto::estimation
