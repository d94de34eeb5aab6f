#include "stats/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "stats/sorting.hpp"

namespace sotto {
namespace {

/// Wilson's interval, with the sample variance in place of p (1 - p). They are equal for draws of
/// 0 and 1, and ties counted with their probability make the variance smaller.
Estimate compute_wilson_interval(double mean, double variance, double count) {
  const double z2 = kIntervalScore * kIntervalScore;
  const double centre = (count * mean + z2 / 2) / (count + z2);
  const double half_width = kIntervalScore * std::sqrt(count * variance + z2 / 4) / (count + z2);
  return {mean, std::clamp(centre - half_width, 0.0, mean),
          std::clamp(centre + half_width, mean, 1.0)};
}

}  // namespace

SortedSample::SortedSample(std::vector<double> values) {
  sort_ascending(values);
  data_ = std::make_shared<const Data>(Data{std::move(values), {}});
}

SortedSample SortedSample::from_value_counts(std::vector<ValueCount> value_counts) {
  std::ranges::sort(value_counts, {}, &ValueCount::value);
  double remaining = 0;
  for (const ValueCount& entry : value_counts) remaining += entry.count;
  Data data;
  for (const auto& [value, count] : value_counts) {
    if (data.values.empty() || value != data.values.back()) {
      data.values.push_back(value);
      data.suffix_counts.push_back(remaining);
    }
    remaining -= count;
  }
  data.suffix_counts.push_back(0);
  return SortedSample(std::make_shared<const Data>(std::move(data)));
}

double SortedSample::count_from(std::size_t index) const {
  const auto& [values, suffix_counts] = *data_;
  return suffix_counts.empty() ? static_cast<double>(values.size() - index) : suffix_counts[index];
}

double SortedSample::count_above(double value) const {
  return count_from(std::ranges::upper_bound(data_->values, value) - data_->values.begin());
}

double SortedSample::count_at_least(double value) const {
  return count_from(std::ranges::lower_bound(data_->values, value) - data_->values.begin());
}

double SortedSample::ranked(std::size_t rank) const {
  const auto& [values, suffix_counts] = *data_;
  const auto it =
      std::ranges::upper_bound(suffix_counts, static_cast<double>(rank), std::greater());
  const std::size_t index =
      suffix_counts.empty() ? values.size() - rank : it - suffix_counts.begin() - 1;
  // Adding 0 turns -0 into 0: the order of the two depends on how the values arrived.
  return values[index] + 0.0;
}

std::size_t SortedSample::memory_bytes() const {
  return sizeof(double) * (data_->values.capacity() + data_->suffix_counts.capacity());
}

/// The first two moments of a repetition's rejection probability.
struct Calibration::Moments {
  double mean = 0;
  double mean_square = 0;

  void add(const SortedSample& sample, const RejectionRule& rule, double weight) {
    const double above = sample.count_above(rule.threshold);
    const double tied =
        (sample.count_at_least(rule.threshold) - above) * rule.tie_rejection_probability;
    mean += weight * (above + tied) / sample.size();
    mean_square += weight * (above + tied * rule.tie_rejection_probability) / sample.size();
  }
  [[nodiscard]] double variance() const { return std::max(0.0, mean_square - mean * mean); }
};

Calibration::Calibration(SortedSample null_values, std::size_t component_count)
    : null_values_(std::move(null_values)), component_count_(component_count) {}

RejectionRule Calibration::make_rule_for_rank(std::size_t rank) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (rank == 0) return {kInfinity, 0};
  if (static_cast<double>(rank) > null_values_->size()) return {-kInfinity, 1};
  const double threshold = null_values_->ranked(rank);
  const double above = null_values_->count_above(threshold);
  const double tied = null_values_->count_at_least(threshold) - above;
  return {threshold, (static_cast<double>(rank) - above) / (tied + 1)};
}

double Calibration::threshold(double level) const {
  if (rule_) return rule_(level).threshold;
  const double size = null_values_->size();
  return null_values_->ranked(std::lround(std::clamp(level * (size + 1), 1.0, size)));
}

double compute_tie_tolerance(double value, double range) {
  constexpr double kRelativeError = 1e-13;
  if (!std::isfinite(value)) return 0;
  return kRelativeError * std::max(std::abs(value), std::min(1.0, range));
}

PortableRule Calibration::make_portable_rule(double level) const {
  if (rule_) {
    const auto [value, tie_probability] = rule_(level);
    return {value, tie_probability, compute_tie_tolerance(value, 0)};
  }
  const double size = null_values_->size();
  const double value = threshold(level);
  const double tolerance = compute_tie_tolerance(
      value, null_values_->ranked(1) - null_values_->ranked(static_cast<std::size_t>(size)));
  const double above = null_values_->count_above(value + tolerance);
  const double tied = null_values_->count_at_least(value - tolerance) - above;
  return {value, std::clamp((level * (size + 1) - above) / (tied + 1), 0.0, 1.0), tolerance};
}

Calibration::Moments Calibration::compute_moments(const SortedSample& sample, double level) const {
  Moments result;
  if (rule_) {
    result.add(sample, rule_(level), 1);
    return result;
  }
  const double rank = level * (null_values_->size() + 1);
  const auto integer_rank = static_cast<std::size_t>(rank);
  const double fraction = rank - std::floor(rank);
  result.add(sample, make_rule_for_rank(integer_rank), 1 - fraction);
  result.add(sample, make_rule_for_rank(integer_rank + 1), fraction);
  result.mean = std::min(result.mean, 1.0);
  return result;
}

double Calibration::rate(const SortedSample& sample, double level) const {
  return compute_moments(sample, level).mean;
}

// The true level of a simulated threshold is itself an estimate. Its interval, mapped through the
// ROC curve, is added in quadrature to the sample's interval (Zou and Donner, "Construction of
// confidence limits about effect measures: a general approach").
Estimate Calibration::estimate(const SortedSample& sample, double level) const {
  const Moments sample_moments = compute_moments(sample, level);
  const Estimate sampling =
      compute_wilson_interval(sample_moments.mean, sample_moments.variance(), sample.size());
  if (rule_) return sampling;
  // Estimated component p-values also shift level between components. If one component has all the
  // power, that multiplies the variance by `component_count_`.
  const Estimate true_level =
      compute_wilson_interval(level, compute_moments(*null_values_, level).variance(),
                              null_values_->size() / static_cast<double>(component_count_));
  const double down =
      std::hypot(sampling.value - sampling.low, sampling.value - rate(sample, true_level.low));
  const double up =
      std::hypot(sampling.high - sampling.value, rate(sample, true_level.high) - sampling.value);
  return {sampling.value, std::max(0.0, sampling.value - down), std::min(1.0, sampling.value + up)};
}

}  // namespace sotto
