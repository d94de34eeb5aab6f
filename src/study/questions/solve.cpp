// question = "solve": the smallest value of one key at which the test has the target power.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>
#include <utility>

#include "sotto/core/error.hpp"
#include "study/design_records.hpp"
#include "study/questions/decision.hpp"
#include "study/questions/gaussian_size.hpp"
#include "study/questions/pilot_interval.hpp"
#include "study/questions/questions.hpp"
#include "study/questions/search_variable.hpp"

namespace sotto {
namespace {

/// A simulated threshold makes a power's standard error about this many times as large.
constexpr double kThresholdErrorFactor = 1.6;

/// The typical cost of the two searches at the confidence limits of rho, relative to the first.
constexpr double kLimitSearchCostFraction = 0.7;
/// Their relative precision, per unit of ln rho between the limit and the estimate.
constexpr double kLimitSearchPrecision = 0.3;

/// Thrown to suspend the search at the first evaluation points that have not been measured.
struct MissingMeasurements {
  std::vector<EvaluationPoint> points;
};

std::string format_solution_value(double value) {
  return value == std::trunc(value) && value < 1e9 ? format_number(value)
                                                   : std::format("{:.4g}", value);
}

/// A fixed threshold may reach the target by false rejections. Such a value is no solution.
void reject_excess_size(const Estimate& size, double alpha, Fields& fields) {
  // Two half-widths are 3.9 standard errors, so that a valid test is almost never rejected.
  if (std::lerp(size.value, size.low, 2) <= alpha) return;
  fields.front().second = std::format(
      "unreachable: where the power reaches the target, the fixed threshold has size {:.3g}, "
      "above alpha = {:g}; use a calibrated protocol",
      size.value, alpha);
  for (auto& [name, value] : fields) {
    if (name.starts_with("solution")) value = kNoNumber;
  }
}

/// The search is a pure function of its measurements, so each step runs it again from the start on
/// those made so far, until it asks for more or ends. If rho comes from a pilot, further searches
/// at its confidence limits follow.
class SolveEvaluator final : public CellEvaluator {
 public:
  SolveEvaluator(const Catalogue& catalogue, SearchVariable variable, PowerRootProblem problem,
                 Values shown)
      : catalogue_(&catalogue),
        variable_(std::move(variable)),
        problem_(std::move(problem)),
        requested_precision_(problem_.precision),
        shown_(std::move(shown)) {
    problem_.work = [this](double value) { return variable_.estimate_cost(value); };
    problem_.measure = [this](const std::vector<EvaluationPoint>& points) {
      return get_measured_powers(points);
    };
    if (variable_.key().name != "rho") {
      pilot_interval_ = PilotInterval::from_values(variable_.get_trial(problem_.start)->identity());
    }
    continue_searches();
  }
  SolveEvaluator(const SolveEvaluator&) = delete;
  SolveEvaluator& operator=(const SolveEvaluator&) = delete;

  [[nodiscard]] std::vector<WorkItem> needs() const override {
    if (final_step_) return final_step_->list_final_items();
    std::vector<WorkItem> items;
    for (const auto& [point, trial] : pending_points_) {
      for (WorkItem& item : trial.list_work_items(point.repetitions, Role::alternative)) {
        items.push_back(std::move(item));
      }
    }
    return items;
  }

  std::optional<Answer> advance(const SampleStore& samples) override {
    if (final_step_) return final_step_->finish(samples);
    for (const auto& [point, trial] : pending_points_) {
      const auto [statistics, test] = trial.calibrate(samples, point.repetitions);
      const WorkItem alternative = trial.piece(Role::alternative, point.repetitions);
      powers_[point] = test.estimate(statistics.read(alternative), trial.alpha());
    }
    if (!continue_searches()) return {};
    const PowerRoot& boundary = boundaries_.front();
    Answer result = make_answer(boundary);
    if (!boundary.solution) return result;
    const PowerTrial& trial = *variable_.get_trial(boundary.solution->value);
    final_step_ = {std::move(result), trial, GaussianSize::from_trial(*catalogue_, trial),
                   boundary.decisive.probe.repetitions};
    later_cost_ = 0;
    return {};
  }

  [[nodiscard]] double estimate_later_cost() const override { return later_cost_; }

  [[nodiscard]] std::shared_ptr<const SampleSet> get_design_set() const override {
    return final_step_ ? final_step_->trial.piece(Role::null, 0).set : nullptr;
  }

 private:
  [[nodiscard]] std::vector<Estimate> get_measured_powers(
      const std::vector<EvaluationPoint>& points) const {
    std::vector<Estimate> powers;
    for (const EvaluationPoint& point : points) {
      const auto it = powers_.find(point);
      if (it == powers_.end()) throw MissingMeasurements{points};
      powers.push_back(it->second);
    }
    return powers;
  }

  /// Prepares the search at the next confidence limit of rho. False if there is none.
  bool start_limit_search() {
    const std::optional<Estimate>& solution = boundaries_.front().solution;
    if (!pilot_interval_ || !solution) return false;
    const std::vector<double> limits = pilot_interval_->list_feasible_limits();
    if (boundaries_.size() > limits.size()) return false;
    const double rho = limits[boundaries_.size() - 1];
    limit_rho_ = rho;
    powers_.clear();
    requested_repetitions_ = 0;
    problem_.start = solution->value;
    problem_.precision =
        std::max(requested_precision_,
                 kLimitSearchPrecision * std::abs(std::log(rho / pilot_interval_->rho.value)));
    return true;
  }

  /// True when all searches have ended. Otherwise `pending_points_` holds the next evaluation
  /// points.
  bool continue_searches() {
    pending_points_.clear();
    try {
      boundaries_.push_back(find_power_root(problem_));
      return !start_limit_search() || continue_searches();
    } catch (const MissingMeasurements& next) {
      for (const EvaluationPoint& point : next.points) {
        const PowerTrial& trial = *variable_.get_trial(point.at);
        pending_points_.emplace_back(point, limit_rho_ ? trial.copy_with_rho(*limit_rho_) : trial);
        requested_repetitions_ += static_cast<double>(point.repetitions);
      }
    }
    variable_.clear_trials();
    later_cost_ = estimate_remaining_search_cost();
    return false;
  }

  /// Assumes that the solution is near the points that are being measured.
  [[nodiscard]] double estimate_remaining_search_cost() const {
    const auto& [point, trial] = pending_points_[pending_points_.size() / 2];
    PowerRootProblem nearby = problem_;
    nearby.start = point.at;
    const std::vector<WorkItem> sets = trial.list_work_items(1, Role::alternative);
    const SearchCost search_effort = estimate_search_cost(
        nearby, variable_.key().slope * trial.get_theory_problem().approximate_power.steepness,
        sets.size() > 1 ? kThresholdErrorFactor : 1);
    double cost = 0;
    for (const WorkItem& item : sets) {
      // Every rho has the same null.
      const bool is_shared = variable_.key().name == "rho" && item.set->role != Role::alternative;
      cost += item.set->work * (is_shared ? search_effort.largest : search_effort.total);
    }
    const double limit_fraction =
        pilot_interval_ && boundaries_.empty() ? kLimitSearchCostFraction : 0;
    return cost *
           (std::max(0.02, 1 - requested_repetitions_ / search_effort.total) + limit_fraction);
  }

  [[nodiscard]] std::string format_measurement(const Measurement& measured) const {
    return std::format("{:.3f} at {} = {}", measured.power.value, variable_.key().name,
                       format_solution_value(measured.probe.at));
  }

  [[nodiscard]] std::string format_unreachable_status(const PowerRoot& boundary) const {
    const std::string end =
        std::format("{} = {}", variable_.key().name, format_solution_value(boundary.largest));
    std::string reason = "no value up to " + end + " reaches the target";
    if (boundary.stopped_by_cost) {
      reason += ", and larger ones are too costly to try without search_limit";
    }
    const Estimate& best = boundary.decisive.power;
    return std::format("unreachable: {}; the best power seen is {}", reason,
                       best.low > problem_.level
                           ? format_measurement(boundary.decisive)
                           : std::format("{:.3f}, not clearly above alpha", best.value));
  }

  [[nodiscard]] std::string make_note(const PowerRoot& boundary) const {
    std::string text;
    const auto add = [&](const std::string& remark) {
      text += (text.empty() ? "" : "; ") + remark;
    };
    if (boundary.fall) {
      add(std::format("power is not monotone: it falls from {} to {}",
                      format_measurement(boundary.fall->first),
                      format_measurement(boundary.fall->second)));
    }
    if (boundary.is_lowest && boundary.decisive.probe.at != 1) add("no smaller value exists");
    if (boundary.solution ? std::isinf(boundary.solution->high)
                          : boundary.decisive.power.high >= problem_.target) {
      add("the best power is too near the target to tell whether it is reached");
    } else if (!boundary.is_precise) {
      add("the precision needs more repetitions");
    }
    if (boundaries_.size() > 1 && !boundaries_[1].solution) {
      add("the target is out of reach at rho_low, which the pilot does not exclude");
    }
    return text;
  }

  /// The solution of the first search, with an interval that includes the pilot's error.
  [[nodiscard]] Estimate compute_reported_solution(const PowerRoot& boundary) const {
    if (!boundary.solution) return {kNoNumber, kNoNumber, kNoNumber};
    if (!pilot_interval_) return *boundary.solution;
    std::vector<double> limit_solutions;
    for (const PowerRoot& at_limit : boundaries_ | std::views::drop(1)) {
      limit_solutions.push_back(at_limit.solution ? at_limit.solution->value : kUnlimited);
    }
    Estimate solution = pilot_interval_->widen_solution(*boundary.solution, limit_solutions);
    const SearchRange& range = problem_.range;
    solution.low = range.nearest(solution.low);
    if (solution.high < range.high) solution.high = range.nearest(solution.high);
    return solution;
  }

  /// Adds to `fields` the parameters that depend on the solved key, and a solved rho as a multiple
  /// of the user's effect size.
  void add_values_at_solution(const Estimate& solution, Fields& fields) {
    const PowerTrial& trial = *variable_.get_trial(solution.value);
    if (trial.identity().contains("effect_size") && variable_.key().name == "rho") {
      fields.append_range(make_interval_fields("solution_multiple",
                                               divide_by_effect_size(solution, trial.identity())));
    }
    Values resolved = trial.get_shown_values();
    std::erase_if(resolved, [&](const auto& entry) {
      return find_key(catalogue_->keys, entry.first) == nullptr;
    });
    resolved.merge(variable_.get_values(solution.value).value_or(Values{}));
    for (const auto& [key, value] : resolved) {
      const bool is_shown = shown_.contains(key) && shown_.at(key) == value;
      if (is_shown || variable_.get_fixed_values().contains(key) || key == variable_.key().name)
        continue;
      fields.emplace_back(key + "_at_solution", value);
    }
  }

  Answer make_answer(const PowerRoot& boundary) {
    const Estimate solution = compute_reported_solution(boundary);
    const double key_value = boundary.solution ? solution.value : boundary.decisive.probe.at;
    const PowerTrial& trial = *variable_.get_trial(key_value);
    const std::optional<TestingProblem>& problem = trial.get_theory_problem().problem;
    const std::optional<Rate> rate =
        problem ? trial.get_theory_problem().rate(*problem) : std::nullopt;
    // Without a solution, there is a regime only if it does not depend on the solved key.
    const bool has_regime = rate && (boundary.solution || variable_.key().name == "rho");
    Fields results = make_interval_fields("solution", solution);
    results.emplace_back("rate", variable_.find_value_at_rate(key_value).value_or(kNoNumber));
    results.emplace_back("regime", std::string(has_regime ? rate->regime : ""));
    results.emplace_back("rate_setting", problem ? problem->setting() : "");
    results.emplace_back("note", make_note(boundary));
    if (pilot_interval_ && boundary.solution) {
      const auto [value, low, high] = *boundary.solution;
      results.append_range(pilot_interval_->make_fields((high - low) / (2 * value)));
    }
    Answer result{trial.make_summary_fields(boundary.decisive.probe.repetitions, results)};
    if (boundary.solution) {
      add_values_at_solution(solution, result.fields);
    } else {
      result.fields.front().second = format_unreachable_status(boundary);
      result.fields.emplace_back("best_power", boundary.decisive.power.value);
    }
    return result;
  }

  /// Adds to the answer what is measured at the solution, which need not be an evaluation point:
  /// the decision rule and, for a model with a Gaussian counterpart, the Gaussian threshold's size.
  struct FinalStep {
    Answer answer;
    PowerTrial trial;
    std::optional<GaussianSize> size;
    std::int64_t repetitions;

    [[nodiscard]] std::vector<WorkItem> list_final_items() const {
      std::vector<WorkItem> items = trial.list_calibration_items(repetitions);
      // The team that simulates this repetition describes the design, so that rank 0 need not
      // estimate the null moments of non-Gaussian data.
      if (!items.empty() && !size) items.push_back(trial.piece(Role::null, 1));
      if (size) items.append_range(size->list_work_items(repetitions));
      if (!size && trial.has_fixed_threshold())
        items.push_back(trial.piece(Role::null, repetitions));
      return items;
    }

    Answer finish(const SampleStore& samples) {
      if (size) size->measure(samples, repetitions, answer.fields);
      const CalibratedTest test = trial.calibrate(samples, repetitions);
      if (trial.has_fixed_threshold()) {
        const SortedSample null = test.statistics.read(trial.piece(Role::null, repetitions));
        reject_excess_size(test.calibration.estimate(null, trial.alpha()), trial.alpha(),
                           answer.fields);
      }
      answer.fields.emplace_back(kDecisionField, describe_decision(test, trial.alpha()).get_json());
      return std::move(answer);
    }
  };

  const Catalogue* catalogue_;
  SearchVariable variable_;
  PowerRootProblem problem_;
  double requested_precision_;
  Values shown_;
  std::optional<PilotInterval> pilot_interval_;
  /// The results of the finished searches: at the study's rho, then at its confidence limits.
  std::vector<PowerRoot> boundaries_;
  /// The rho of the current search, if it is a confidence limit.
  std::optional<double> limit_rho_;
  /// The measurements of the current search.
  std::map<EvaluationPoint, Estimate> powers_;
  std::vector<std::pair<EvaluationPoint, PowerTrial>> pending_points_;
  double requested_repetitions_ = 0;
  double later_cost_ = 0;
  std::optional<FinalStep> final_step_;
};

PlannedCell plan_solve(const Catalogue& catalogue, const CellValues& cell) {
  SearchVariable variable(catalogue, cell);
  const Values& fixed = variable.get_fixed_values();
  const double target = find_number(fixed, "target_power").value_or(kNoNumber);
  const double start = variable.compute_initial_guess(std::isnan(target) ? 0.5 : target);
  const Values start_values = cell(start);
  for (const char* key : {"target_power", "search_limit", "precision"}) {
    if (fixed.contains(key) || !start_values.contains(key)) continue;
    throw KeyError(
        key, std::format("{} cannot depend on {}, which is solved for", key, variable.key().name));
  }
  const double alpha = variable.get_trial(start)->alpha();
  if (target <= alpha) {
    throw KeyError(
        "target_power",
        std::format("target_power is {:g}, but must be above alpha, which is {:g}", target, alpha));
  }
  const StoppingRule stopping_rule = StoppingRule::from_values(fixed);
  PowerRootProblem problem{variable.range(),
                           start,
                           target,
                           alpha,
                           stopping_rule.repetitions,
                           stopping_rule.precision,
                           !fixed.contains("search_limit")};
  PlannedCell planned = variable.describe(start);
  planned.evaluator = std::make_unique<SolveEvaluator>(catalogue, std::move(variable),
                                                       std::move(problem), planned.shown);
  return planned;
}

}  // namespace

Question make_solve_question() {
  std::vector<std::string> names;
  names.reserve(kSolvableKeys.size());
  for (const SolvableKey& key : kSolvableKeys) names.emplace_back(key.name);
  Fields columns = make_interval_fields("solution", {kNoNumber, kNoNumber, kNoNumber});
  columns.emplace_back("rate", kNoNumber);
  for (const char* name : {"regime", "rate_setting", "note"}) columns.emplace_back(name, "");
  return {"solve",
          "the smallest value of one key at which the test has the target power",
          {{.name = "solve_for",
            .kind = Key::Kind::choice,
            .description = "the key to solve for, which the study leaves unset",
            .choices = names,
            .fallback = "rho",
            .single = true},
           {.name = "target_power",
            .description = "the power that a solution reaches; above alpha",
            .range = {0, 1, true, true},
            .fallback = 0.8},
           {.name = "search_limit",
            .description = "the largest solution to try, at any cost; by default cost decides",
            .range = {.low = 0, .open_low = true}}},
          columns,
          plan_solve};
}

}  // namespace sotto
