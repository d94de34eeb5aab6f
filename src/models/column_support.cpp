#include "models/column_support.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace sotto {
namespace {

/// The tie probability of 20 equally likely levels. Normal data rounded to a tenth of their
/// standard deviation have 0.028.
constexpr double kMinDiscreteTieProbability = 0.05;
constexpr std::size_t kTieSampleSize = 4096;

/// The probability that two different rows are equal, from an evenly spaced subsample.
double estimate_tie_probability(std::span<const double> values) {
  const std::size_t stride = (values.size() + kTieSampleSize - 1) / kTieSampleSize;
  std::vector<double> sample;
  sample.reserve(kTieSampleSize);
  for (std::size_t i = 0; i < values.size(); i += stride) sample.push_back(values[i]);
  std::ranges::sort(sample);
  double tied_pair_count = 0;
  double run_length = 0;
  for (std::size_t i = 1; i < sample.size(); ++i) {
    run_length = sample[i] == sample[i - 1] ? run_length + 1 : 0;
    tied_pair_count += run_length;
  }
  const auto size = static_cast<double>(sample.size());
  return tied_pair_count / (size * (size - 1) / 2);
}

}  // namespace

ColumnSupport infer_support(std::span<const double> values) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto [min, max] = std::ranges::minmax(values);
  // Measured from the minimum, so that a large offset costs no precision.
  double mean_offset = 0;
  for (const double x : values) mean_offset += (x - min) / static_cast<double>(values.size());
  ColumnSupport support{min + mean_offset, min, max, -kInfinity, kInfinity, false};
  if (max <= 0) support.upper_bound = 0;
  if (min >= 0) {
    support.lower_bound = 0;
    if (max <= 100) support.upper_bound = max <= 1 ? 1 : 100;
  }
  support.is_discrete = std::ranges::all_of(values, [](double x) { return x == std::trunc(x); }) ||
                        estimate_tie_probability(values) >= kMinDiscreteTieProbability;
  return support;
}

}  // namespace sotto
