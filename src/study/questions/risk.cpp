// question = "risk": an estimator's mean loss.

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/simulator.hpp"
#include "study/questions/mean_loss.hpp"
#include "study/questions/power_trial.hpp"
#include "study/questions/questions.hpp"
#include "study/questions/risk_bound.hpp"

namespace sotto {
namespace {

class RiskEvaluator final : public CellEvaluator {
 public:
  RiskEvaluator(const Simulator& simulator, StoppingRule stopping_rule)
      : set_(std::make_shared<const SampleSet>(simulator.set())),
        budget_fields_(
            make_budget_fields(simulator.design().spent(), simulator.design().description)),
        lower_bound_(compute_risk_lower_bound(simulator.design(), set_->values)),
        stopping_rule_(stopping_rule),
        repetition_count_(get_first_interim_size(stopping_rule)) {}

  [[nodiscard]] std::vector<WorkItem> needs() const override {
    return {{set_, {0, repetition_count_}}};
  }

  std::optional<Answer> advance(const SampleStore& samples) override {
    const Estimate risk = estimate_mean_loss(samples.read(set_->key(), {0, repetition_count_}));
    const bool is_precise = risk.high - risk.low <= 2 * stopping_rule_.precision * risk.value;
    if (!is_precise && repetition_count_ < stopping_rule_.repetitions) {
      const double width_ratio =
          (risk.high - risk.low) / (2 * stopping_rule_.precision * risk.value);
      expected_repetitions_ =
          kMeanOvershoot * static_cast<double>(repetition_count_) * width_ratio * width_ratio;
      repetition_count_ = get_next_interim_size(repetition_count_, stopping_rule_);
      return {};
    }
    Fields fields{{"status", "ok"},
                  {"engine", set_->values.at("engine")},
                  {"repetitions", static_cast<double>(repetition_count_)}};
    for (auto& field : make_interval_fields("risk", risk)) fields.push_back(std::move(field));
    fields.emplace_back("lower_bound", lower_bound_);
    if (std::isinf(risk.high)) {
      fields.emplace_back("note", "an upper limit needs more repetitions or a smaller loss_power");
    } else if (stopping_rule_.precision > 0 && !is_precise) {
      fields.emplace_back("note", "the precision needs more repetitions");
    }
    fields.append_range(budget_fields_);
    fields.append_range(make_data_fields(set_->values));
    fields.emplace_back("loss_set", set_->key());
    return Answer{std::move(fields)};
  }

  [[nodiscard]] std::shared_ptr<const SampleSet> get_design_set() const override { return set_; }

  [[nodiscard]] double estimate_later_cost() const override {
    if (repetition_count_ == stopping_rule_.repetitions) return 0;
    // Before the first interim analysis, assume a loss whose standard deviation is half its mean.
    const double expected =
        std::min<double>(expected_repetitions_.value_or(std::pow(stopping_rule_.precision, -2)),
                         stopping_rule_.repetitions);
    return set_->work * std::max(1.0, expected - static_cast<double>(repetition_count_));
  }

 private:
  std::shared_ptr<const SampleSet> set_;
  Fields budget_fields_;
  double lower_bound_;
  StoppingRule stopping_rule_;
  std::int64_t repetition_count_;
  std::optional<double> expected_repetitions_;
};

PlannedCell plan_risk(const Catalogue& catalogue, const CellValues& cell) {
  const Values values = cell({});
  Parameters parameters(values);
  const Simulator simulator(catalogue, parameters, Role::loss);
  PlannedCell planned{simulator.set().values, simulator.set().values, nullptr};
  planned.shown.insert(parameters.get_untracked_reads().begin(),
                       parameters.get_untracked_reads().end());
  planned.evaluator = std::make_unique<RiskEvaluator>(simulator, StoppingRule::from_values(values));
  return planned;
}

}  // namespace

Question make_risk_question() {
  Fields columns = make_interval_fields("risk", {kNoNumber, kNoNumber, kNoNumber});
  columns.emplace_back("lower_bound", kNoNumber);
  return {"risk",
          "how far an estimate is from the truth, on average",
          {{.name = "loss_power",
            .description = "the p of the loss, which is the sum of |estimate - truth|^p",
            .range = {1, 10},
            .fallback = 2.0},
           {.name = "projection",
            .kind = Key::Kind::choice,
            .description = "whether the estimate of a distribution is made one; by default simplex",
            .choices = {"simplex", "none"}}},
          columns,
          plan_risk};
}

}  // namespace sotto
