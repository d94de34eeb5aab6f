#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/answer.hpp"
#include "engine/sample_set.hpp"
#include "sotto/protocols/catalogue.hpp"
#include "stats/calibration.hpp"
#include "stats/min_p_combiner.hpp"
#include "study/questions/theory_problem.hpp"

namespace sotto {

/// Reads any sample set of one design as values of its test statistic.
class StatisticReader {
 public:
  /// `combiner` joins the component statistics of a test that has several. `rounds_values` restores
  /// the ties between values that different math libraries computed.
  StatisticReader(const SampleStore& samples, std::optional<MinPCombiner> combiner,
                  bool rounds_values)
      : store_(&samples), combiner_(std::move(combiner)), rounds_values_(rounds_values) {}

  [[nodiscard]] SortedSample read(const WorkItem& item) const;
  [[nodiscard]] const std::optional<MinPCombiner>& get_combiner() const { return combiner_; }
  /// The largest relative change that reading makes to a stored value.
  [[nodiscard]] double get_rounding_error() const { return rounds_values_ ? 0x1p-29 : 0; }

 private:
  const SampleStore* store_;
  std::optional<MinPCombiner> combiner_;
  bool rounds_values_;
};

struct CalibratedTest {
  StatisticReader statistics;
  Calibration calibration;
};

/// A test at one setting of all its parameters, with the sample sets that calibrate and measure it.
class PowerTrial {
 public:
  /// Throws Skip if the setting cannot exist.
  PowerTrial(const Catalogue& catalogue, const Values& values);

  /// The parameters that were read, with `alpha` and the selected engine.
  [[nodiscard]] const Values& identity() const { return identity_; }
  /// identity(), plus the keys that were only validated.
  [[nodiscard]] Values get_shown_values() const;
  [[nodiscard]] double alpha() const { return alpha_; }
  /// Whether the protocol has a threshold of its own, so that its size need not be alpha.
  [[nodiscard]] bool has_fixed_threshold() const { return has_fixed_threshold_; }
  [[nodiscard]] const TheoryProblem& get_theory_problem() const { return theory_problem_; }

  /// The same test against a signal of norm `rho`, which must be feasible in the model.
  [[nodiscard]] PowerTrial copy_with_rho(double rho) const;

  /// The work items that calibrate() reads.
  [[nodiscard]] std::vector<WorkItem> list_calibration_items(std::int64_t repetition_count) const;
  /// The calibration items, plus the item with the role `measured`.
  [[nodiscard]] std::vector<WorkItem> list_work_items(std::int64_t repetition_count,
                                                      Role measured) const;
  [[nodiscard]] WorkItem piece(Role role, std::int64_t repetition_count) const;

  [[nodiscard]] CalibratedTest calibrate(const SampleStore& samples,
                                         std::int64_t repetition_count) const;

  /// `status`, `engine` and `repetitions`, then `results`, the budget spent and the design.
  [[nodiscard]] Fields make_summary_fields(std::int64_t repetition_count,
                                           const Fields& results) const;
  /// The summary fields, then the keys of the sets.
  [[nodiscard]] Fields make_fields(std::int64_t repetition_count, const Fields& results) const;

 private:
  [[nodiscard]] std::vector<Role> list_calibration_roles() const;
  [[nodiscard]] double get_min_exceedance_count() const;

  std::shared_ptr<const SampleSet> null_;
  std::shared_ptr<const SampleSet> alternative_;
  Values identity_;
  Values untracked_reads_;
  double alpha_;
  RuleForLevel known_rule_;
  bool has_fixed_threshold_ = false;
  Budget spent_;
  std::string description_;
  /// Whether the design is a surrogate for a protocol, and cannot be deployed.
  bool is_surrogate_ = false;
  TheoryProblem theory_problem_;
};

/// The fields `name`, `name`_low and `name`_high, from `estimate`.
Fields make_interval_fields(const std::string& name, const Estimate& estimate);

}  // namespace sotto
