#pragma once

#include <span>
#include <string>
#include <vector>

#include "sotto/api/analysis.hpp"
#include "stats/combination.hpp"

namespace sotto {

struct TrialsInput {
  Trials trials;
  /// The columns and rows that were read, for the user.
  std::string description;
};

/// Reads the values and weights in `file`. Incomplete rows are dropped.
TrialsInput read_trials(const InputFile& file, const CombineOptions& options,
                        const CombineColumns& selection);

/// Validates `values` and `weights`, which may be empty, and converts the values to logarithms.
Trials make_trials(std::span<const double> values, std::span<const double> weights,
                   const CombineOptions& options);

/// The methods that `options` select. Throws InputError if an option is invalid.
std::vector<Combination> select_combinations(const CombineOptions& options, bool has_weights);

}  // namespace sotto
