// question = "power": the rejection rates at one setting, and the ROC curve.

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "study/design_records.hpp"
#include "study/questions/decision.hpp"
#include "study/questions/gaussian_size.hpp"
#include "study/questions/pilot_interval.hpp"
#include "study/questions/power_trial.hpp"
#include "study/questions/questions.hpp"

namespace sotto {
namespace {

class PowerEvaluator final : public CellEvaluator {
 public:
  PowerEvaluator(const Catalogue& catalogue, PowerTrial trial, StoppingRule stopping_rule)
      : trial_(std::move(trial)),
        gaussian_size_(GaussianSize::from_trial(catalogue, trial_)),
        pilot_interval_(PilotInterval::from_values(trial_.identity())),
        stopping_rule_(stopping_rule),
        repetition_count_(get_first_interim_size(stopping_rule)) {}

  [[nodiscard]] std::vector<WorkItem> needs() const override {
    std::vector<WorkItem> items = trial_.list_work_items(repetition_count_, Role::null);
    items.push_back(trial_.piece(Role::alternative, repetition_count_));
    items.append_range(list_limit_items());
    if (gaussian_size_) {
      for (WorkItem& item : gaussian_size_->list_threshold_items(repetition_count_)) {
        items.push_back(std::move(item));
      }
    }
    return items;
  }

  std::optional<Answer> advance(const SampleStore& samples) override {
    const CalibratedTest calibrated = trial_.calibrate(samples, repetition_count_);
    const auto& [statistics, test] = calibrated;
    Answer answer;
    Estimate power;
    {
      const SortedSample alternative =
          statistics.read(trial_.piece(Role::alternative, repetition_count_));
      power = test.estimate(alternative, trial_.alpha());
      if (!is_precise(power) && repetition_count_ < stopping_rule_.repetitions) {
        expected_repetitions_ = estimate_required_repetitions(power);
        repetition_count_ = get_next_interim_size(repetition_count_, stopping_rule_);
        return {};
      }
      for (int i = 0; i < kRocLevelCount; ++i)
        answer.roc.push_back(test.rate(alternative, get_roc_level(i)));
    }
    const Estimate size =
        test.estimate(statistics.read(trial_.piece(Role::null, repetition_count_)), trial_.alpha());
    std::vector<double> limit_powers;
    for (const WorkItem& item : list_limit_items()) {
      limit_powers.push_back(test.rate(statistics.read(item), trial_.alpha()));
    }
    Fields results = make_interval_fields(
        "power", pilot_interval_ ? pilot_interval_->widen_power(power, limit_powers) : power);
    for (auto& field : make_interval_fields("size", size)) results.push_back(std::move(field));
    results.emplace_back("threshold", test.threshold(trial_.alpha()));
    if (gaussian_size_) gaussian_size_->measure(samples, repetition_count_, results);
    if (pilot_interval_) {
      results.append_range(pilot_interval_->make_fields((power.high - power.low) / 2));
    }
    if (stopping_rule_.precision > 0 && !is_precise(power)) {
      results.emplace_back("note", "the precision needs more repetitions");
    }
    answer.fields = trial_.make_fields(repetition_count_, results);
    answer.fields.emplace_back("null_set", trial_.piece(Role::null, repetition_count_).set->key());
    for (const char* side = "low"; const WorkItem& item : list_limit_items()) {
      answer.fields.emplace_back(std::format("rho_{}_set", std::exchange(side, "high")),
                                 item.set->key());
    }
    answer.fields.emplace_back(kDecisionField,
                               describe_decision(calibrated, trial_.alpha()).get_json());
    return answer;
  }

  [[nodiscard]] std::shared_ptr<const SampleSet> get_design_set() const override {
    return trial_.piece(Role::null, 0).set;
  }

  [[nodiscard]] double estimate_later_cost() const override {
    if (repetition_count_ == stopping_rule_.repetitions) return 0;
    // Before the first interim analysis, assume a power near 1/2.
    const double expected =
        std::min<double>(expected_repetitions_.value_or(std::pow(stopping_rule_.precision, -2)),
                         stopping_rule_.repetitions);
    double cost = 0;
    for (const WorkItem& item : needs()) cost += item.set->work;
    return cost * std::max(1.0, expected - static_cast<double>(repetition_count_));
  }

 private:
  /// The alternatives at the confidence limits of a rho that comes from a pilot.
  [[nodiscard]] std::vector<WorkItem> list_limit_items() const {
    std::vector<WorkItem> items;
    if (!pilot_interval_) return items;
    for (const double rho : pilot_interval_->list_feasible_limits()) {
      items.push_back(trial_.copy_with_rho(rho).piece(Role::alternative, repetition_count_));
    }
    return items;
  }

  [[nodiscard]] bool is_precise(const Estimate& power) const {
    return power.high - power.low <= 2 * stopping_rule_.precision;
  }

  /// From n repetitions, the square of an interval's half-width is about a / n + (b / n)^2.
  [[nodiscard]] double estimate_required_repetitions(const Estimate& power) const {
    constexpr double kB = kIntervalScore * kIntervalScore / 2;
    const auto n = static_cast<double>(repetition_count_);
    const double a = std::max(0.0, n * std::pow((power.high - power.low) / 2, 2) - kB * kB / n);
    const double precision = stopping_rule_.precision;
    return kMeanOvershoot * (a + std::hypot(a, 2 * precision * kB)) / (2 * precision * precision);
  }

  PowerTrial trial_;
  std::optional<GaussianSize> gaussian_size_;
  std::optional<PilotInterval> pilot_interval_;
  StoppingRule stopping_rule_;
  std::int64_t repetition_count_;
  std::optional<double> expected_repetitions_;
};

PlannedCell plan_power(const Catalogue& catalogue, const CellValues& cell) {
  const Values values = cell({});
  PowerTrial trial(catalogue, values);
  PlannedCell planned{trial.identity(), trial.get_shown_values(), nullptr};
  planned.evaluator = std::make_unique<PowerEvaluator>(catalogue, std::move(trial),
                                                       StoppingRule::from_values(values));
  return planned;
}

}  // namespace

Question make_power_question() {
  Fields columns;
  for (const char* name :
       {"power", "power_low", "power_high", "size", "size_low", "size_high", "threshold"}) {
    columns.emplace_back(name, kNoNumber);
  }
  return {
      "power", "how often the test rejects, with and without the signal", {}, columns, plan_power};
}

}  // namespace sotto
