#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "api/trials.hpp"
#include "core/spelling.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/key.hpp"
#include "stats/combination.hpp"

namespace sotto {
namespace {

bool is_applicable(const Combination& method, const CombineOptions& options, bool has_weights) {
  return method.takes_e_values == options.e_values && (method.takes_weights || !has_weights);
}

Combination find_combination(std::string name, const CombineOptions& options, bool has_weights) {
  std::vector<std::string> applicable_names;
  std::vector<std::string> all_names;
  for (const Combination& method : combinations()) {
    all_names.push_back(method.name);
    if (is_applicable(method, options, has_weights)) applicable_names.push_back(method.name);
  }
  name = resolve_name(name, all_names).value_or(name);
  const auto it = std::ranges::find(combinations(), name, &Combination::name);
  if (it == combinations().end()) {
    throw InputError(std::format("'{}' is none of the methods {:s}{}", name,
                                 std::views::join_with(applicable_names, std::string_view(", ")),
                                 suggest_name(name, all_names)));
  }
  if (it->takes_e_values != options.e_values) {
    throw InputError(std::format("{} combines {} --e-values", name,
                                 options.e_values ? "p-values; leave out" : "e-values; pass"));
  }
  if (!is_applicable(*it, options, has_weights)) {
    throw InputError(
        std::format("{} cannot use weights; leave out --weights, or use {:s}", name,
                    std::views::join_with(applicable_names, std::string_view(" or "))));
  }
  return *it;
}

CombineResult apply_combinations(const std::vector<Combination>& methods, const Trials& trials,
                                 const CombineOptions& options) {
  CombineResult result{{}, {}, trials.logs.size(), {}};
  for (const Combination& method : methods) {
    try {
      const Combined combined = method.combine(trials);
      // A logarithm's rounding must not turn p = alpha into an acceptance.
      const bool rejects = combined.log_p <= std::log(options.alpha) * (1 - 1e-14);
      result.tests.push_back({method.name, combined.statistic, combined.log_p, rejects});
    } catch (const InputError& error) {
      if (!options.methods.empty()) throw InputError(method.name + ": " + error.what());
      result.omissions.push_back({method.name, error.what()});
    }
  }
  return result;
}

}  // namespace

std::vector<Combination> select_combinations(const CombineOptions& options, bool has_weights) {
  if (!Range{0, 1, true, true}.contains(options.alpha)) {
    throw InputError("--alpha must be above 0 and below 1");
  }
  std::vector<Combination> methods;
  methods.reserve(options.methods.size());
  for (const std::string& name : options.methods)
    methods.push_back(find_combination(name, options, has_weights));
  for (const Combination& method : combinations()) {
    if (options.methods.empty() && is_applicable(method, options, has_weights))
      methods.push_back(method);
  }
  if (!options.mean_power) return methods;
  if (!std::ranges::contains(methods, "generalised-mean", &Combination::name)) {
    throw InputError("only generalised-mean reads --mean-power");
  }
  const double size = std::abs(*options.mean_power);
  if (size == 0 || Range{kMinMeanPower, kMaxMeanPower}.contains(size)) return methods;
  throw InputError(std::format("--mean-power must be 0, or from {} to {} with either sign",
                               format_number(kMinMeanPower), format_number(kMaxMeanPower)));
}

CombineResult combine_values(std::span<const double> values, const CombineOptions& options,
                             std::span<const double> weights) {
  const std::vector<Combination> methods = select_combinations(options, !weights.empty());
  return apply_combinations(methods, make_trials(values, weights, options), options);
}

CombineResult combine_table(const InputFile& table, const CombineOptions& options,
                            const CombineColumns& columns) {
  const std::vector<Combination> methods =
      select_combinations(options, columns.weights.has_value());
  const auto [trials, description] = read_trials(table, options, columns);
  CombineResult result = apply_combinations(methods, trials, options);
  result.input_description = description;
  return result;
}

}  // namespace sotto
