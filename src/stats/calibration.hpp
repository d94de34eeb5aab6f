#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sotto/stats/null_law.hpp"

namespace sotto {

/// The normal score of a 95% interval.
inline constexpr double kIntervalScore = 1.959963984540054;

/// A point estimate with its 95% confidence limits.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// How often a value occurs.
struct ValueCount {
  double value = 0;
  double count = 0;
};

/// A statistic's values over the repetitions of a sample set. Copies share them.
class SortedSample {
 public:
  explicit SortedSample(std::vector<double> values);
  /// `value_counts` may be in any order, and may repeat a value.
  static SortedSample from_value_counts(std::vector<ValueCount> value_counts);

  [[nodiscard]] double size() const { return count_from(0); }
  [[nodiscard]] double count_above(double value) const;
  [[nodiscard]] double count_at_least(double value) const;
  /// Returns the value of rank `rank`, where the largest has rank 1.
  [[nodiscard]] double ranked(std::size_t rank) const;
  [[nodiscard]] std::size_t memory_bytes() const;

 private:
  struct Data {
    /// In ascending order.
    std::vector<double> values;
    /// For a sample built from counts, the suffix sums of the counts, followed by 0; otherwise
    /// empty.
    std::vector<double> suffix_counts;
  };
  explicit SortedSample(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  [[nodiscard]] double count_from(std::size_t index) const;

  std::shared_ptr<const Data> data_;
};

/// A rule that keeps its size when another program, which rounds differently, computes the
/// statistic. Values within `tie_tolerance` of `threshold` are ties, and larger ones reject.
struct PortableRule {
  double threshold = 0;
  double tie_probability = 0;
  double tie_tolerance = 0;
};

/// A bound on the rounding error of a statistic near `value`, whose null values span `range`. Near
/// 0 the error comes from the cancellation of larger terms, so it does not shrink with `value`.
double compute_tie_tolerance(double value, double range);

/// Turns a statistic into a test at any level, and measures how often it rejects.
class Calibration {
 public:
  explicit Calibration(RuleForLevel rule) : rule_(std::move(rule)) {}
  /// A Monte Carlo test: it rejects when the statistic ranks in the top level * (N + 1) among the N
  /// `null_values`. Ties and the fractional rank are randomised, so its size is exactly the level.
  /// `component_count` is the number of component statistics whose p-values were estimated, from N
  /// values each.
  explicit Calibration(SortedSample null_values, std::size_t component_count = 1);

  [[nodiscard]] double threshold(double level) const;
  /// Returns the test with the single threshold(`level`). If that is simulated, its size is within
  /// 1 / (N + 1) of `level`.
  [[nodiscard]] PortableRule make_portable_rule(double level) const;
  /// N, or 0 if the threshold is not simulated.
  [[nodiscard]] double get_sample_size() const { return null_values_ ? null_values_->size() : 0; }
  /// Returns the rejection rate of `sample` at `level`. Ties are weighted by their rejection
  /// probability instead of being randomised.
  [[nodiscard]] double rate(const SortedSample& sample, double level) const;
  /// Returns rate() with a 95% interval, which includes the error of a simulated threshold.
  [[nodiscard]] Estimate estimate(const SortedSample& sample, double level) const;

 private:
  struct Moments;
  [[nodiscard]] Moments compute_moments(const SortedSample& sample, double level) const;
  [[nodiscard]] RejectionRule make_rule_for_rank(std::size_t rank) const;

  RuleForLevel rule_;
  std::optional<SortedSample> null_values_;
  std::size_t component_count_ = 1;
};

}  // namespace sotto
