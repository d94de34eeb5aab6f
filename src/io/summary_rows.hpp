#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/table_validation.hpp"

namespace sotto::validation {

enum class Statistic { sum, mean, sd, population_sd, variance, count, min, max };

/// The moments of a set of values. NaNs are left out.
class Moments {
 public:
  void add(double value);
  /// The moments without one of the values. The extremes are not updated.
  [[nodiscard]] Moments subtract(double value) const;
  [[nodiscard]] double get(Statistic statistic) const;

 private:
  double count_ = 0;
  /// The sums are of differences from the first value, which avoids cancellation.
  double shift_ = 0;
  double sum_ = 0;
  double sum_of_squares_ = 0;
  double min_ = 0;
  double max_ = 0;
};

/// The unit of the last decimal of `value`: 0.01 for 2.35, and 1 for any integer.
double get_decimal_unit(double value);

/// Whether `value`, whose decimal unit is `unit`, is `statistic` of `reference` up to rounding.
bool matches_statistic(double value, double unit, Statistic statistic, const Moments& reference);

/// The greatest common divisor of the integers among `values`; at least 1.
double get_integer_step(std::span<const double> values);

/// Estimates the probability that one more value from the distribution of `reference` is within
/// `resolution` of `value`. The density is taken to fall with the cube of the z-score, so the
/// estimate is conservative for all but the heaviest tails.
double estimate_coincidence(double value, double resolution, const Moments& reference);

std::string_view get_statistic_name(Statistic statistic);

bool is_complete_row(std::span<const NumericColumn> columns, std::size_t row);

struct SummaryRow {
  std::size_t row;
  /// What the row holds; empty if its label alone marks it.
  std::optional<Statistic> statistic;
  /// The label that marks it, if any.
  std::optional<std::string_view> label;
};

/// A row whose label is reserved, or suggests a statistic that the row holds.
std::optional<SummaryRow> find_labelled_summary(std::span<const NumericColumn> columns,
                                                const RowLabels& labels, ReservedLabels reserved);

/// A row that holds a statistic of other rows in every column, beyond coincidence.
std::optional<SummaryRow> find_numeric_summary(std::span<const NumericColumn> columns,
                                               ValueChecks checks);

}  // namespace sotto::validation
