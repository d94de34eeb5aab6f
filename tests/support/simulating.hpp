#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "engine/simulator.hpp"
#include "sotto/core/error.hpp"

namespace sotto {

inline Values cell(const std::string& protocol, const Values& overrides = {}) {
  Values values{
      {"model", "normal-means"}, {"protocol", protocol}, {"engine", "auto"}, {"seed", 1.0},
      {"machines", 9.0},         {"samples", 3.0},       {"dimension", 4.0}, {"bits", 6.0},
      {"epsilon", 2.0},          {"rho", 0.5},           {"alpha", 0.05}};
  for (const auto& [key, value] : overrides) values[key] = value;
  return values;
}

inline std::vector<double> simulated(const Catalogue& catalogue, const Values& values,
                                     RepetitionRange range, Role role = Role::alternative) {
  Parameters parameters(values);
  std::vector<double> statistics;
  Simulator(catalogue, parameters, role).simulate(range, statistics);
  return statistics;
}

/// Returns the statistics from each engine that does not skip the cell, the cheapest first.
inline std::vector<std::vector<double>> simulate_on_each_engine(const Catalogue& catalogue,
                                                                Values values,
                                                                RepetitionRange range) {
  std::vector<std::vector<double>> samples_by_engine;
  for (const char* name : kEngineNames) {
    values["engine"] = name;
    try {
      samples_by_engine.push_back(simulated(catalogue, values, range));
    } catch (const Skip&) {
      continue;
    }
  }
  return samples_by_engine;
}

/// Two-sample Kolmogorov score, scaled to the one-sample limit.
inline double disagreement(std::vector<double> a, std::vector<double> b) {
  std::ranges::sort(b);
  const auto get_empirical_cdf = [&](double x) {
    return static_cast<double>(std::ranges::upper_bound(b, x) - b.begin()) / b.size();
  };
  std::ranges::sort(a);
  double distance = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i + 1 < a.size() && a[i] == a[i + 1]) continue;
    distance = std::max(distance, std::abs((i + 1.0) / a.size() - get_empirical_cdf(a[i])));
  }
  return distance * std::sqrt(a.size() / 2.0);
}

inline Catalogue make_catalogue_with_plan(std::function<Design(const Setting&)> plan) {
  Catalogue catalogue = Catalogue::standard();
  catalogue.protocols.push_back({"test", "", {}, std::move(plan)});
  return catalogue;
}

}  // namespace sotto
