// A planned design as JSON, in the schema of docs/design-export.md.

#include <vector>

#include "engine/loss.hpp"
#include "engine/simulator.hpp"
#include "engine/simulator/standardization.hpp"
#include "protocols/design_description.hpp"

namespace sotto {

Description Simulator::describe_design() const {
  const Population& observed = unreduced_population_ ? *unreduced_population_ : *population_;
  Description design = Description::make_object(
      {{"dimension", dimension()}, {"observation", observed.describe_observation()}});
  if (unreduced_population_) {
    design.add({{"sample_reduction",
                 observed.describe_reduction().add({{"sample_size", unreduced_sample_size_}})}});
  }
  design.add({{"groups", describe_groups(design_)}, {"total_count", set_.totals}});
  if (loss_) {
    design.add({{"estimator", design_.estimator.describe()}});
    if (const auto& project = loss_->get_estimand().project) {
      design.add({{"projection", project.describe()}});
    }
  } else {
    if (const Standardizer* standardizer = get_standardizer()) {
      design.add({{"standardization", standardizer->describe()}});
    }
    std::vector<Description> statistics;
    statistics.reserve(design_.parts.size());
    for (const Statistic& statistic : design_.parts) statistics.push_back(statistic.describe());
    design.add({{"statistics", Description::make_array(statistics)}});
  }
  design.add({{"has_custom_code", design.has_custom_code()}});
  return design;
}

}  // namespace sotto
