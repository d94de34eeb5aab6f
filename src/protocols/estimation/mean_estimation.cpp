#include "protocols/mean_estimation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "models/product_bernoulli.hpp"
#include "protocols/estimation/parts.hpp"
#include "protocols/noise_gain.hpp"
#include "sotto/models/counterpart.hpp"
#include "sotto/protocols/by_column.hpp"
#include "stats/memoized_function.hpp"

namespace sotto {
namespace estimation {
namespace {

using Plan = std::function<Design(const Setting&)>;
using EstimationPlan = std::function<Design(const Setting&, DataModel)>;

/// Uses the transcripts of the plan `test`, and divides each total by gain * n * m_i.
EstimationPlan make_noisy_mean_plan(Plan test) {
  return [test = std::move(test)](const Setting& setting, DataModel /*data*/) {
    // These two reads throw Skip if the machines are unequal.
    const auto sample_size = static_cast<double>(setting.samples());
    setting.parameters.real("epsilon");
    const Group group = test(setting).groups.front();
    const Channel& channel = group.channels.front();
    const double scale = compute_noise_gain(channel) * sample_size;
    const Inversion inversion{
        [scale](double total, double contributor_count) {
          return total / (scale * contributor_count);
        },
        [scale] { return Description::make_typed("linear", {{"divisor", scale}}); }};
    return make_estimation_design(setting, channel, group.budget, inversion,
                                  {channel.view.clip, "clip"});
  };
}

template <class Function>
Estimator make_elementwise_estimator(const Function& function) {
  return [=](std::span<const DoubleRow> totals, std::span<DoubleRow> estimate) {
    for (std::size_t i = 0; i < estimate.size(); ++i)
      estimate[i] = lanewise(std::cref(function), totals[i]);
  };
}

/// Applies `inversion` to columns with `contributor_count` machines each. If `are_counts`, the
/// totals take few values, so the results are memoised.
Estimator make_inversion_estimator(const Inversion& inversion, double contributor_count,
                                   bool are_counts) {
  if (contributor_count == 0)
    return make_elementwise_estimator([](double /*total*/) { return 0.0; });
  const auto invert = [=](double total) { return inversion(total, contributor_count); };
  return are_counts ? make_elementwise_estimator(
                          MemoizedFunction(invert, 6 * std::sqrt(contributor_count)))
                    : make_elementwise_estimator(invert);
}

/// Makes `protocol` use the plan `estimate` when an estimator is requested.
void add_estimator(Protocol& protocol, EstimationPlan estimate) {
  protocol.plan = [test = protocol.plan, estimate = std::move(estimate)](const Setting& setting) {
    if (!setting.estimates) return test(setting);
    // A model with a Gaussian counterpart uses the counterpart's estimator, whose risk is then
    // measured on the actual data.
    const std::string model =
        gaussian_counterpart(setting.parameters.reads()).value_or(setting.parameters.name("model"));
    if (model == "normal-means") return estimate(setting, DataModel::normal);
    return model == "product-bernoulli" ? estimate(setting, DataModel::bernoulli) : test(setting);
  };
}

}  // namespace

Design make_estimation_design(const Setting& setting, const Channel& channel, Budget budget,
                              const Inversion& inversion, CoordinateLimit limit) {
  Design design{{Group{setting.machines(), setting.samples(), budget, {channel}}}, {}};
  // The first columns have one contributor more than the rest.
  const View& view = channel.view;
  const std::int64_t machine_count = setting.machines();
  const auto base_count =
      static_cast<double>(view.count_contributors(view.columns - 1, machine_count));
  const bool are_counts = channel.mechanism->largest_message().has_value();
  const std::int64_t remainder_column_count = view.count_remainder_columns(machine_count);
  ColumnEstimator estimator{
      [remainder_column_count,
       estimate_remainder = make_inversion_estimator(inversion, base_count + 1, are_counts),
       estimate_base = make_inversion_estimator(inversion, base_count, are_counts)](
          std::int64_t first, std::span<const DoubleRow> totals, std::span<DoubleRow> estimate) {
        const std::size_t split =
            std::clamp<std::int64_t>(remainder_column_count - first, 0, std::ssize(totals));
        estimate_remainder(totals.first(split), estimate.first(split));
        estimate_base(totals.subspan(split), estimate.subspan(split));
      },
      std::move(limit)};
  const auto describe = [=, column_count = view.columns] {
    const std::array counts{static_cast<double>(remainder_column_count),
                            static_cast<double>(column_count - remainder_column_count)};
    const Description machine_counts =
        remainder_column_count == 0
            ? base_count
            : Description::make_runs(std::array{base_count + 1, base_count}, counts);
    return Description::make_typed(
        "by_column", {{"machine_counts", machine_counts}, {"inversion", inversion.describe()}});
  };
  design.estimator = {std::move(estimator), describe};
  return design;
}

}  // namespace estimation

void add_mean_estimation(Catalogue& catalogue) {
  catalogue.models.push_back(product_bernoulli());
  for (Protocol& protocol : catalogue.protocols) {
    if (protocol.name == "coordinate-signs") {
      estimation::add_estimator(protocol, estimation::plan_sign_estimator);
    } else if (protocol.name == "coordinate-laplace" || protocol.name == "coordinate-gaussian") {
      estimation::add_estimator(protocol, estimation::make_noisy_mean_plan(protocol.plan));
    } else if (protocol.name == "tuned-private") {
      estimation::add_estimator(protocol, estimation::plan_tuned_private_estimator);
      protocol.keys.emplace_back("signal_bound");
    }
  }
}

}  // namespace sotto
