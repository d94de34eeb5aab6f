#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "sotto/random/rows.hpp"

template <class Number>
std::vector<double> flattened(const std::vector<sotto::Row<Number>>& rows) {
  std::vector<double> values;
  for (const auto& row : rows) values.append_range(row);
  return values;
}

/// Kolmogorov's distance times sqrt(n). `step` is 1 for a distribution on the integers.
inline double compute_kolmogorov_score(std::vector<double> values,
                                       const std::function<double(double)>& cdf, double step = 0) {
  std::sort(values.begin(), values.end());
  const auto count = static_cast<double>(values.size());
  double distance = 0;
  // A thousand points are enough, and keep slow distribution functions affordable.
  for (std::size_t i = 0; i < values.size(); i += values.size() / 1000 + 1) {
    const auto [first, last] = std::equal_range(values.begin(), values.end(), values[i]);
    distance = std::max({distance, std::abs(cdf(values[i]) - (last - values.begin()) / count),
                         std::abs(cdf(values[i] - step) - (first - values.begin()) / count)});
  }
  return distance * std::sqrt(count);
}

/// Under the true distribution, the score exceeds this with probability 1e-4.
inline constexpr double kKolmogorovLimit = 2.23;

/// How many standard errors a count is from its expectation.
inline double compute_count_z_score(double count, double trial_count, double probability) {
  return std::abs(count - trial_count * probability) /
         std::sqrt(trial_count * probability * (1 - probability));
}
