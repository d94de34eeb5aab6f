#include "study/questions/gaussian_size.hpp"

#include <string>
#include <utility>

#include "sotto/core/error.hpp"
#include "sotto/models/counterpart.hpp"

namespace sotto {

std::optional<GaussianSize> GaussianSize::from_trial(const Catalogue& catalogue,
                                                     const PowerTrial& trial) {
  std::shared_ptr<const SampleSet> null = trial.piece(Role::null, 0).set;
  const std::optional<std::string> counterpart = gaussian_counterpart(null->values);
  if (!counterpart) return {};

  // The null's reads hold every default resolved, and so give the same design again.
  Values values = null->values;
  for (const std::string& key : catalogue.model(format_value(values.at("model"))).keys) {
    const bool is_file = values.contains(key) && std::holds_alternative<InputFile>(values.at(key));
    if (is_file && key != "machines_file") values.erase(key);
  }
  values["model"] = *counterpart;
  values["engine"] = "auto";
  values["alpha"] = trial.alpha();
  values["rho"] = 0.0;
  PowerTrial gaussian(catalogue, values);
  if (gaussian.piece(Role::null, 0).set->width != null->width) {
    throw Skip("it has a different number of component statistics on model = \"" + *counterpart +
               "\", the Gaussian counterpart");
  }
  return GaussianSize(std::move(gaussian), std::move(null));
}

void GaussianSize::measure(const SampleStore& samples, std::int64_t repetition_count,
                           Fields& results) const {
  const auto [statistics, test] = gaussian_.calibrate(samples, repetition_count);
  const Estimate size =
      test.estimate(statistics.read({null_, {0, repetition_count}}), gaussian_.alpha());
  for (auto& field : make_interval_fields("gaussian_size", size))
    results.push_back(std::move(field));
  for (const WorkItem& item : list_threshold_items(repetition_count)) {
    results.emplace_back("gaussian_" + std::string(get_role_name(item.set->role)) + "_set",
                         item.set->key());
  }
}

}  // namespace sotto
