#pragma once

// Statistics and estimators that process their totals one column block at a time. The engines
// recognise these types, and then need not store all totals at once.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "sotto/models/view.hpp"
#include "sotto/random/rows.hpp"

namespace sotto {

/// A Statistic that is a sum over the columns, divided by `divisor`.
struct ColumnSum {
  /// Returns the sum of the terms of `totals`, whose first element has column index `first`.
  std::function<DoubleRow(std::int64_t first, std::span<const DoubleRow> totals)> terms;
  /// Divides the sum over all columns.
  double divisor = 1;

  /// Evaluates the statistic one column block at a time.
  /// \param column_count The number of columns.
  /// \param get_totals Returns the totals of the Window that it is passed.
  template <class Source>
  DoubleRow over(std::int64_t column_count, Source get_totals) const {
    DoubleRow sum{};
    for_each_column_block(column_count, [&](Window column_block) {
      sum += terms(column_block.first, get_totals(column_block));
    });
    return lanewise([denominator = divisor](double x) { return x / denominator; }, sum);
  }

  /// Evaluates the statistic on `totals`, which holds all columns.
  DoubleRow operator()(std::span<const DoubleRow> totals) const {
    return over(std::ssize(totals), [=](Window column_block) { return column_block.of(totals); });
  }
};

/// The range of coordinates that an estimator can recover. A cell whose estimand exceeds it is
/// skipped.
struct CoordinateLimit {
  /// The maximum absolute value of a coordinate.
  double value = kUnlimited;
  /// The study key that sets `value`.
  std::string key{};
};

/// An Estimator that computes each coordinate from the total with the same index. Coordinates
/// without a total are estimated as 0.
struct ColumnEstimator {
  /// Writes `estimate[i]` from `totals[i]`, which has column index `first + i`.
  std::function<void(std::int64_t first, std::span<const DoubleRow> totals,
                     std::span<DoubleRow> estimate)>
      entries;
  /// Unlimited by default.
  CoordinateLimit limit{};

  /// Writes all coordinates of `estimate` from `totals`, which holds all columns.
  void operator()(std::span<const DoubleRow> totals, std::span<DoubleRow> estimate) const {
    totals = totals.first(std::min(totals.size(), estimate.size()));
    entries(0, totals, estimate.first(totals.size()));
    zero(estimate.subspan(totals.size()));
  }
};

}  // namespace sotto
