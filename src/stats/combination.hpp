#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stats/p_value.hpp"

namespace sotto {

/// The results of at least one independent trial.
struct Trials {
  /// The logarithm of each p-value, or of each e-value.
  std::vector<double> logs;
  /// One positive weight for each trial, on any scale; empty for equal weights.
  std::vector<double> weights{};
  /// For the generalised mean: 0, or from kMinMeanPower to kMaxMeanPower in absolute value.
  double mean_power = -1;
};

inline constexpr double kMinMeanPower = 1e-3;
inline constexpr double kMaxMeanPower = 100;

struct Combined {
  double statistic;
  double log_p;
};

/// A method of combining trials into one p-value, as the catalogue's protocol of the same name
/// does.
struct Combination {
  std::string name;
  /// Throws InputError where the statistic is undefined.
  std::function<Combined(const Trials&)> combine;
  bool takes_weights = false;
  bool takes_e_values = false;
};

const std::vector<Combination>& combinations();

}  // namespace sotto
