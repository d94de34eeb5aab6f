#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sotto/core/value.hpp"

namespace sotto {

/// The tolerance on a sum of probabilities, which allows for rounding to two digits.
inline constexpr double kProbabilitySumTolerance = 0.02;

/// Scales counts (integers), or fractions or percentages that nearly sum to 1 or 100, to a sum of
/// 1. Anything else throws an InputError that starts with `origin`.
std::vector<double> normalize_probabilities(std::vector<double> numbers, std::string_view origin);

/// The distribution in a file, in any form that read_numbers() takes.
std::vector<double> read_probabilities(const InputFile& file);

/// The distribution that a command-line `option` lists between commas.
std::vector<double> parse_probability_list(const std::string& argument, std::string_view option);

struct DistributionArguments {
  std::vector<double> p;
  std::vector<double> q;
  /// One for each symbol; empty if no file has labels.
  std::vector<std::string> labels;
  /// What was read from files, and how their symbols were matched.
  std::vector<std::string> descriptions;
};

/// The distributions that --p and --q give, each as a file's name or as a list, on common symbols.
DistributionArguments read_distribution_arguments(const std::string& p, const std::string& q);

}  // namespace sotto
