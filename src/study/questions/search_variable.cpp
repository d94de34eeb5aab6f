#include "study/questions/search_variable.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Below this rho, a shift of the mean is lost in rounding at any number of observations.
constexpr double kMinRho = 1e-12;
/// The search keeps machines times samples exactly representable in a double.
constexpr double kMaxObservations = 0x1p53;
constexpr int kGuessSteps = 7;

/// The value in `range` nearest to `key_value` * `ratio`, or `key_value` itself at the end of the
/// range.
double scale_within_range(const SearchRange& range, double key_value, double ratio) {
  const double scaled = key_value * ratio;
  if (!range.whole) return range.nearest(scaled);
  return range.nearest(ratio > 1 ? std::ceil(scaled) : std::floor(scaled));
}

/// Removes from `values` the keys of the stopping rule and of presentation, which do not change the
/// answer's meaning.
Values erase_stopping_keys(Values values) {
  for (const char* key : {"repetitions", "precision", "keep", "label"}) values.erase(key);
  return values;
}

}  // namespace

SearchVariable::SearchVariable(const Catalogue& catalogue, CellValues cell)
    : catalogue_(&catalogue),
      cell_(std::move(cell)),
      fixed_(cell_({})),
      key_(&*std::ranges::find(kSolvableKeys, std::get<std::string>(fixed_.at("solve_for")),
                               &SolvableKey::name)) {
  const Key& key = *find_key(catalogue.keys, key_->name);
  range_ = {std::max(key.range.low, kMinRho), key.range.high, key.kind == Key::Kind::count,
            key_->stride};
  if (const auto limit = find_number(fixed_, "search_limit")) {
    if (*limit < range_.low) {
      throw KeyError("search_limit", std::format("search_limit must be at least {:g} for {}",
                                                 range_.low, key.name));
    }
    range_.high = std::min(range_.high, range_.whole ? std::floor(*limit) : *limit);
  }
}

std::optional<Values> SearchVariable::get_values(double key_value) const {
  try {
    return cell_(key_value);
  } catch (const Skip&) {
    return {};
  }
}

const PowerTrial* SearchVariable::get_trial(double key_value) {
  const auto [entry, is_new] = trials_.try_emplace(key_value);
  if (!is_new) return entry->second.get();
  try {
    const Values cell_values = cell_(key_value);
    const double observation_count = find_number(cell_values, "machines").value_or(1) *
                                     find_number(cell_values, "samples").value_or(1);
    if (observation_count > kMaxObservations &&
        !(fixed_.contains("machines") && fixed_.contains("samples"))) {
      throw Skip("machines times samples is above 2^53");
    }
    entry->second = std::make_unique<PowerTrial>(*catalogue_, cell_values);
  } catch (const Skip& reason) {
    if (first_skip_reason_.empty()) first_skip_reason_ = reason.what();
  } catch (const KeyError& error) {
    if (error.key() != key_->name) throw;
    if (first_skip_reason_.empty()) first_skip_reason_ = error.what();
  }
  return entry->second.get();
}

std::optional<double> SearchVariable::estimate_cost(double key_value) {
  const auto [entry, is_new] = costs_.try_emplace(key_value);
  if (const PowerTrial* test = is_new ? get_trial(key_value) : nullptr) {
    double sum = 0;
    for (const WorkItem& item : test->list_work_items(1, Role::alternative)) sum += item.set->work;
    entry->second = sum;
  }
  return entry->second;
}

std::optional<double> SearchVariable::find_first_feasible(double from, double ratio) {
  for (double key_value = range_.nearest(from);;) {
    if (get_trial(key_value) != nullptr) return key_value;
    const double next = scale_within_range(range_, key_value, ratio);
    if (next == key_value) return {};
    key_value = next;
  }
}

std::optional<double> SearchVariable::find_nearest_feasible(double key_value) {
  double up = range_.nearest(key_value);
  for (double down = up;;
       up = scale_within_range(range_, up, 1.5), down = scale_within_range(range_, down, 1 / 1.5)) {
    if (get_trial(up) != nullptr) return up;
    if (get_trial(down) != nullptr) return down;
    if (up == range_.high && down == range_.low) return {};
  }
}

// The secant method, on ln(rho^2 over the likely boundary) against ln(value).
double SearchVariable::compute_initial_guess(double power) {
  const std::optional<double> initial_value = find_nearest_feasible(key_->initial_value);
  if (!initial_value) throw Skip(first_skip_reason_);
  const auto compute_log_ratio = [&](double key_value) {
    const PowerTrial& test = *get_trial(key_value);
    const double rho = find_number(test.identity(), "rho").value_or(0);
    return std::log(rho * rho /
                    test.get_theory_problem().approximate_power.boundary(test.alpha(), power));
  };
  double key_value = *initial_value;
  double slope = key_->name == "rho" ? 2 : 1;
  for (int step = 0; step < kGuessSteps && std::isfinite(compute_log_ratio(key_value)); ++step) {
    const double next =
        find_nearest_feasible(key_value * std::exp(-compute_log_ratio(key_value) / slope))
            .value_or(key_value);
    if (std::abs(std::log(next / key_value)) < 0.05) break;
    slope = (compute_log_ratio(next) - compute_log_ratio(key_value)) / std::log(next / key_value);
    // If a larger value does not increase the power, the approximation gives no estimate.
    if (!(slope > 0.02)) break;
    key_value = next;
  }
  return key_value;
}

// Formulas are opaque here, so they are evaluated throughout the range.
std::string SearchVariable::compute_formula_fingerprint() const {
  std::string canonical = format_canonical(erase_stopping_keys(fixed_));
  for (double key_value = range_.low;;
       key_value =
           scale_within_range(range_, key_value, key_value > 1e-3 && key_value < 1e3 ? 1.1 : 2)) {
    for (const auto& [name, value] : get_values(key_value).value_or(Values{})) {
      if (!fixed_.contains(name)) canonical += std::format(" {}={}", name, format_value(value));
    }
    if (key_value == range_.high) return std::format("{:016x}", digest(canonical));
  }
}

PlannedCell SearchVariable::describe(double feasible_value) {
  const std::string name(key_->name);
  // The ends of the range show which defaults depend on the key.
  Values read_values = get_trial(feasible_value)->get_shown_values();
  PlannedCell planned{.identity = {}, .shown = read_values, .evaluator = nullptr};
  for (const auto end :
       {find_first_feasible(range_.low, 4), find_first_feasible(range_.high, 0.25)}) {
    const Values endpoint_values = get_trial(end.value_or(feasible_value))->get_shown_values();
    read_values.insert(endpoint_values.begin(), endpoint_values.end());
    std::erase_if(planned.shown, [&](const auto& entry) {
      return !endpoint_values.contains(entry.first) ||
             endpoint_values.at(entry.first) != entry.second;
    });
  }
  const Values cell_values = cell_(feasible_value);
  const auto depends_on_key = [&](const std::string& key) {
    return cell_values.contains(key) && !fixed_.contains(key);
  };
  if (std::ranges::none_of(read_values,
                           [&](const auto& entry) { return depends_on_key(entry.first); })) {
    throw Skip(std::format("does not depend on {}", name));
  }
  std::erase_if(planned.shown, [&](const auto& entry) { return depends_on_key(entry.first); });

  for (const auto& [key, value] : read_values) {
    if (key == name) continue;
    const bool is_string = std::holds_alternative<std::string>(value);
    if (depends_on_key(key)) {
      planned.identity[key] = "formula";
      if (!planned.identity.contains("formulas")) {
        planned.identity["formulas"] = compute_formula_fingerprint();
      }
    } else if (fixed_.contains(key)) {
      planned.identity[key] = fixed_.at(key);
      if (key != "engine") planned.shown[key] = fixed_.at(key);
    } else {
      // A computed default may vary inside the range even if it is equal at both ends.
      planned.identity[key] = is_string ? value : Value("default");
    }
  }
  // A key that the protocol reads only between the ends still decides the answer.
  for (const std::string& key :
       catalogue_->protocol(std::get<std::string>(fixed_.at("protocol"))).keys) {
    if (fixed_.contains(key) && !read_values.contains(key))
      planned.identity["also_" + key] = fixed_.at(key);
  }
  for (const char* key : {"solve_for", "target_power", "search_limit"}) {
    if (fixed_.contains(key)) planned.identity[key] = planned.shown[key] = fixed_.at(key);
  }
  return planned;
}

std::optional<double> SearchVariable::find_value_at_rate(double reference_value) {
  const PowerTrial& test = *get_trial(reference_value);
  if (!test.get_theory_problem().problem) return {};
  // Only the sizes are taken from the value: the protocol need not exist there.
  const auto meets_rate = [&](double key_value) {
    const std::optional<Values> cell_values = get_values(key_value);
    if (!cell_values) return false;
    const auto get_current = [&](const char* key, double fallback) {
      return test.identity().contains(key) ? find_number(*cell_values, key).value_or(fallback)
                                           : fallback;
    };
    TestingProblem problem = *test.get_theory_problem().problem;
    problem.machines = get_current("machines", problem.machines);
    problem.samples = get_current("samples", problem.samples);
    problem.dimension = get_current("dimension", problem.dimension);
    const char* budget = problem.constraint == Constraint::bits ? "bits" : "epsilon";
    problem.budget = find_number(*cell_values, budget).value_or(problem.budget);
    const double rho = get_current("rho", find_number(test.identity(), "rho").value_or(0));
    const std::optional<Rate> rate = test.get_theory_problem().rate(problem);
    return rate && rho * rho >= rate->rho_squared * (1 - 1e-12);
  };
  const double max_value = find_key(catalogue_->keys, key_->name)->range.high;
  double lower = 0;
  // Powers of 2 include epsilon = 1, where the privacy rate ends.
  double upper = std::exp2(std::ceil(std::log2(range_.low)));
  while (!meets_rate(upper)) {
    if (upper == max_value) return {};
    lower = std::exchange(upper, std::min(2 * upper, max_value));
  }
  while (lower > 0 && upper - lower > (range_.whole ? 1 : 1e-13 * upper)) {
    const double middle = (lower + upper) / 2;
    const double key_value = range_.whole ? std::floor(middle) : middle;
    (meets_rate(key_value) ? upper : lower) = key_value;
  }
  return upper;
}

}  // namespace sotto
