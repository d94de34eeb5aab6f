#include "study/questions/theory_problem.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "protocols/functions.hpp"
#include "sotto/protocols/symbols.hpp"
#include "theory/model_rates.hpp"

namespace sotto {
namespace {

bool has_string_value(const Values& values, std::string_view key, const std::string& name) {
  const auto it = values.find(key);
  return it != values.end() && it->second == Value(name);
}

bool sends_one_number(const Group& group) {
  if (group.encoder) return group.totals() == 1;
  return group.channels.size() == 1 &&
         (group.channels[0].view.per_machine == 1 || group.channels[0].mechanism->adds_messages());
}

std::optional<TestingProblem> make_testing_problem(const Design& design, const Values& values,
                                                   double dimension) {
  const Group& first = design.groups.front();
  const Budget budget = get_budget(first);
  TestingProblem problem{.shared_randomness = has_string_value(values, "randomness", "shared"),
                         .machines = 0,
                         .samples = static_cast<double>(first.samples),
                         .dimension = dimension};
  for (const Group& group : design.groups) {
    const Budget group_budget = get_budget(group);
    if (group.samples != first.samples || group_budget.bits != budget.bits ||
        group_budget.epsilon != budget.epsilon) {
      return {};
    }
    problem.machines += static_cast<double>(group.machines);
    for (const Channel& channel : group.channels) {
      problem.shared_randomness |= channel.view.kind == View::Kind::rotated;
    }
  }
  if (budget.bits != kUnlimited && budget.epsilon != kUnlimited) return {};
  problem.budget = std::min(budget.bits, budget.epsilon);
  if (budget.bits != kUnlimited) {
    problem.constraint = Constraint::bits;
  } else if (budget.epsilon != kUnlimited) {
    problem.constraint = Constraint::privacy;
  } else if (dimension > 1 && values.contains("machines") &&
             std::ranges::all_of(design.groups, sends_one_number)) {
    problem.constraint = Constraint::one_number;
  }
  return problem;
}

std::optional<TestingProblem> make_discrete_problem(const Design& design, const Values& values,
                                                    double dimension) {
  std::optional<TestingProblem> problem = make_testing_problem(design, values, dimension);
  const std::optional<double> samples = find_number(values, "samples");
  if (!problem || !samples) return {};
  // A design may reduce a sample to one observation, or leave machines out.
  problem->samples = *samples;
  problem->machines = find_number(values, "machines").value_or(problem->machines);
  const Group& group = design.groups.front();
  if (!group.symbols) return problem;
  problem->shared_randomness = group.symbols->view->shared_rows() > 0;
  if (group.budget.bits == kUnlimited && group.budget.epsilon == kUnlimited) {
    problem->constraint = Constraint::none;
  }
  return problem;
}

/// Theorems 5.1 to 5.5. Protecting a machine's sample is protecting one observation of sqrt(n) f,
/// which gives (6.34) and (6.35).
auto make_function_rate(const SobolevBall& ball, bool is_adaptive_test, bool is_user_level) {
  return [=](TestingProblem problem) {
    const double gain = is_user_level ? std::exchange(problem.samples, 1) : 1;
    const double radius = ball.radius * std::sqrt(gain);
    std::optional<Rate> rate =
        is_adaptive_test ? compute_adaptive_testing_rate(problem, ball.smoothness, radius)
                         : compute_function_testing_rate(problem, ball.smoothness, radius);
    if (rate) rate->rho_squared /= gain;
    return rate;
  };
}

/// The power approximation of the first level whose window contains the hardest signal at that
/// level's detection boundary, or else of the last level.
ApproximatePower approximate_decisive_level(const Design& design, const Resolution& resolution,
                                            const SobolevBall& ball, double gain) {
  for (std::int64_t level = 0;; ++level) {
    const Window window = resolution.window(level);
    const ApproximatePower approximate_power(design, resolution.dimension, window);
    const double rho = std::sqrt(approximate_power.boundary(0.05, 0.8) / gain);
    if (level + 1 == resolution.levels ||
        ball.find_max_frequency(rho) <= window.first + window.width) {
      return approximate_power;
    }
  }
}

}  // namespace

std::optional<double> find_number(const Values& values, std::string_view key) {
  const auto it = values.find(key);
  if (it == values.end() || !std::holds_alternative<double>(it->second)) return {};
  return std::get<double>(it->second);
}

TheoryProblem::TheoryProblem(const Design& design, const Values& values) {
  const std::optional<double> dimension = find_number(values, "dimension");
  if (!dimension) return;
  const Resolution resolution{std::llround(*dimension),
                              std::llround(find_number(values, "levels").value_or(1))};
  const bool is_discrete = has_string_value(values, "model", "discrete");
  const bool is_user_level = has_string_value(values, "privacy_unit", "machine");
  const std::optional<double> samples = find_number(values, "samples");
  // A design may have reduced a sample to one observation.
  const double gain = (is_discrete || is_user_level) && samples
                          ? *samples / static_cast<double>(design.groups.front().samples)
                          : 1;
  approximate_power = ApproximatePower(design, resolution.dimension);
  if (is_discrete) {
    problem = make_discrete_problem(design, values, *dimension);
    rate = compute_discrete_testing_rate;
    // An evenly spread total variation of rho is a chi-square distance of 4 rho^2.
    approximate_power.information *= 4;
  } else if (values.contains("smoothness") && values.contains("radius")) {
    Parameters parameters(values);
    const SobolevBall ball = SobolevBall::of(parameters);
    const bool is_adaptive_test = resolution.levels > 1;
    problem = make_testing_problem(design, values, *dimension);
    if (problem) problem->samples *= gain;
    rate = make_function_rate(ball, is_adaptive_test, is_user_level);
    if (is_adaptive_test)
      approximate_power = approximate_decisive_level(design, resolution, ball, gain);
  } else if (has_string_value(values, "model", "normal-means") && !is_user_level) {
    // The rates for privacy are for protecting one observation.
    problem = make_testing_problem(design, values, *dimension);
  }
  approximate_power.information *= gain;
}

}  // namespace sotto
