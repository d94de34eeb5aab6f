#include "study/questions/risk_bound.hpp"

#include <algorithm>
#include <map>

#include "study/questions/questions.hpp"
#include "study/questions/theory_problem.hpp"
#include "theory/risk_bounds.hpp"

namespace sotto {

double compute_risk_lower_bound(const Design& design, const Values& values) {
  static const std::map<std::string, Quantity> quantities{
      {"discrete", Quantity::distribution},
      {"normal-means", Quantity::normal_mean},
      {"product-bernoulli", Quantity::bernoulli_mean}};
  const auto quantity = quantities.find(std::get<std::string>(values.at("model")));
  const std::optional<double> dimension = find_number(values, "dimension");
  if (quantity == quantities.end() || !dimension) return kNoNumber;
  EstimationProblem problem{.quantity = quantity->second,
                            .machines = 0,
                            .samples = find_number(values, "samples").value_or(1),
                            .dimension = *dimension,
                            .limits = {0, 0, 0},
                            .loss_power = find_number(values, "loss_power").value_or(2)};
  // More data or budget only lowers a bound, so every machine is given the maximum over the groups.
  Limits& limits = problem.limits;
  for (const Group& group : design.groups) {
    problem.machines += static_cast<double>(group.machines);
    problem.samples = std::max(problem.samples, static_cast<double>(group.samples));
    limits = {std::max(limits.bits, group.budget.bits),
              std::max(limits.epsilon, group.budget.epsilon),
              std::max(limits.delta, group.budget.delta)};
  }
  // A design may leave machines out, which the best protocol would not.
  problem.machines = find_number(values, "machines").value_or(problem.machines);
  return compute_minimax_risk_bound(problem);
}

}  // namespace sotto
