#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "study/questions/power_trial.hpp"

namespace sotto {

/// The size of a test under a model's null when its threshold is calibrated on Gaussian data.
class GaussianSize {
 public:
  /// Empty unless the model of `trial` has a Gaussian counterpart.
  static std::optional<GaussianSize> from_trial(const Catalogue& catalogue,
                                                const PowerTrial& trial);

  /// The sets that calibrate the Gaussian threshold; list_work_items() adds the trial's own null.
  [[nodiscard]] std::vector<WorkItem> list_threshold_items(std::int64_t repetition_count) const {
    return gaussian_.list_calibration_items(repetition_count);
  }
  [[nodiscard]] std::vector<WorkItem> list_work_items(std::int64_t repetition_count) const {
    std::vector<WorkItem> items = list_threshold_items(repetition_count);
    items.push_back({null_, {0, repetition_count}});
    return items;
  }
  /// Appends to `results` the field `gaussian_size` with its interval, and the keys of the
  /// calibration sets.
  void measure(const SampleStore& samples, std::int64_t repetition_count, Fields& results) const;

 private:
  GaussianSize(PowerTrial gaussian, std::shared_ptr<const SampleSet> null)
      : gaussian_(std::move(gaussian)), null_(std::move(null)) {}

  PowerTrial gaussian_;
  std::shared_ptr<const SampleSet> null_;
};

}  // namespace sotto
