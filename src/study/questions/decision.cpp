#include "study/questions/decision.hpp"

#include <cmath>
#include <vector>

namespace sotto {

Description describe_decision(const CalibratedTest& test, double alpha) {
  const PortableRule rule = test.calibration.make_portable_rule(alpha);
  // Where values were rounded, everything that rounds to a critical value ties with it.
  const auto compute_margin = [error = test.statistics.get_rounding_error()](double value) {
    return std::isfinite(value) ? error * std::abs(value) : 0;
  };
  Description decision = Description::make_object(
      {{"threshold", rule.threshold},
       {"tie_probability", rule.tie_probability},
       {"tie_tolerance", rule.tie_tolerance + compute_margin(rule.threshold)},
       {"calibration_size", test.calibration.get_sample_size()}});
  if (const std::optional<MinPCombiner>& combiner = test.statistics.get_combiner()) {
    // The statistic is -count / size, where count is the least of the components' counts of null
    // values that are at least as large as their own.
    const std::int64_t count = std::llround(-rule.threshold * combiner->get_sample_size());
    const auto describe_critical_values = [&](std::int64_t rank) {
      std::vector<double> values = combiner->find_critical_values(rank);
      for (double& value : values) value += compute_margin(value);
      return Description::make_array(values);
    };
    decision.add({{"critical_values", describe_critical_values(count)},
                  {"tie_critical_values", describe_critical_values(count + 1)}});
  }
  return decision;
}

}  // namespace sotto
