// Recognises summary rows by their values.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "io/summary_rows.hpp"

namespace sotto::validation {
namespace {

/// A summary may have been computed or stored in single precision.
constexpr double kRelativeTolerance = 1e-6;
/// A match that is more probable than this is no evidence. Otherwise many correlated columns with
/// few levels would multiply to a small probability.
constexpr double kMaxColumnProbability = 0.1;
/// Bounds on the expected number of coincidences in a table. The estimate for a total, which lies
/// in the tail, is far more conservative than that for a statistic in the bulk of the data.
constexpr double kTotalThreshold = 1e-3;
constexpr double kStatisticThreshold = 1e-6;
/// The longest block of summary rows at either end of a table.
constexpr std::size_t kMaxBlockRows = 8;

constexpr std::array kTestedStatistics{Statistic::sum,      Statistic::mean,
                                       Statistic::sd,       Statistic::population_sd,
                                       Statistic::variance, Statistic::count};

class SummaryFinder {
 public:
  SummaryFinder(std::span<const NumericColumn> columns, std::span<const Statistic> statistics)
      : columns_(columns),
        statistics_(statistics),
        row_count_(columns[0].values.size()),
        sorted_(columns.size()) {
    for (const NumericColumn& column : columns) steps_.push_back(get_integer_step(column.values));
  }

  /// Compares each row with all rows on one side of it.
  std::optional<SummaryRow> scan_prefixes(bool is_reversed) {
    std::vector<Moments> prefix(columns_.size());
    const auto get_prefix = [&](std::size_t column) { return prefix[column]; };
    for (std::size_t i = 0; i < row_count_; ++i) {
      const std::size_t end = i + kMaxBlockRows >= row_count_ ? row_count_ : i + 1;
      for (std::size_t j = i; j < end; ++j) {
        const bool is_last = i + 1 == row_count_;
        if (auto summary = test_row(get_row(j, is_reversed), get_prefix, is_last)) return summary;
      }
      add_row(prefix, get_row(i, is_reversed));
    }
    all_rows_ = prefix;
    return {};
  }

  /// Compares each inner row with all others. Requires an earlier scan_prefixes().
  std::optional<SummaryRow> scan_complements() {
    for (std::size_t row = 1; row + 1 < row_count_; ++row) {
      const auto get_complement = [&](std::size_t column) {
        return all_rows_[column].subtract(columns_[column].values[row]);
      };
      if (auto summary = test_row(row, get_complement, false)) return summary;
    }
    return {};
  }

  /// Finds consecutive groups of rows that each end in their subtotal.
  std::optional<SummaryRow> scan_subtotals(bool is_reversed) {
    std::vector<Moments> group(columns_.size());
    const auto get_group = [&](std::size_t column) { return group[column]; };
    std::optional<std::size_t> first_subtotal;
    double probability = 1;
    for (std::size_t i = 0; i < row_count_; ++i) {
      const std::size_t row = get_row(i, is_reversed);
      const auto is_subtotal = [&](std::size_t column) {
        const double value = columns_[column].values[row];
        return group[column].get(Statistic::min) > 0 && value > group[column].get(Statistic::max) &&
               matches_column(row, column, Statistic::sum, group[column]);
      };
      std::size_t column = 0;
      while (column < columns_.size() && is_subtotal(column)) ++column;
      if (column < columns_.size()) {
        add_row(group, row);
        continue;
      }
      probability *= estimate_row_coincidence(row, Statistic::sum, get_group, true);
      // A grand total may follow the last subtotal.
      const double trial_count = i + 2 >= row_count_ ? 1 : static_cast<double>(row_count_);
      if (first_subtotal && probability * trial_count < kTotalThreshold) {
        return SummaryRow{*first_subtotal, Statistic::sum, {}};
      }
      first_subtotal = first_subtotal.value_or(row);
      std::ranges::fill(group, Moments());
    }
    return {};
  }

 private:
  [[nodiscard]] std::size_t get_row(std::size_t index, bool is_reversed) const {
    return is_reversed ? row_count_ - 1 - index : index;
  }

  void add_row(std::vector<Moments>& moments, std::size_t row) const {
    for (std::size_t i = 0; i < moments.size(); ++i) moments[i].add(columns_[i].values[row]);
  }

  [[nodiscard]] bool matches_column(std::size_t row, std::size_t column, Statistic statistic,
                                    const Moments& reference) const {
    const double value = columns_[column].values[row];
    return matches_statistic(value, get_decimal_unit(value), statistic, reference);
  }

  /// `get_reference` gives, for a column, the moments of the rows that `row` may summarise.
  template <class Reference>
  std::optional<SummaryRow> test_row(std::size_t row, const Reference& get_reference,
                                     bool is_at_end) {
    const Moments first_reference = get_reference(0);
    if (first_reference.get(Statistic::count) < 3) return {};
    const double first_value = columns_[0].values[row];
    const double first_unit = get_decimal_unit(first_value);
    for (const Statistic statistic : statistics_) {
      bool matches = matches_statistic(first_value, first_unit, statistic, first_reference);
      for (std::size_t column = 1; matches && column < columns_.size(); ++column) {
        matches = matches_column(row, column, statistic, get_reference(column));
      }
      if (!matches) continue;
      const bool is_total = statistic == Statistic::sum &&
                            std::abs(first_value - first_reference.get(Statistic::mean)) >
                                2 * first_reference.get(Statistic::sd);
      const double threshold = (is_total ? kTotalThreshold : kStatisticThreshold) /
                               (is_total && is_at_end ? 1 : static_cast<double>(row_count_));
      // The first estimate is a lower bound that needs no sorting.
      if (estimate_row_coincidence(row, statistic, get_reference, false) < threshold &&
          estimate_row_coincidence(row, statistic, get_reference, true) < threshold) {
        return SummaryRow{row, statistic, {}};
      }
    }
    return {};
  }

  /// The probability that a data row matches `statistic` as closely as `row` does.
  template <class Reference>
  double estimate_row_coincidence(std::size_t row, Statistic statistic,
                                  const Reference& get_reference, bool counts_ties) {
    double product = 1;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const double value = columns_[column].values[row];
      const Moments reference = get_reference(column);
      // One large site beside equal ones, and a doubling sequence, are common designs.
      if (!(reference.get(Statistic::sd) > 0) || value == 2 * reference.get(Statistic::max))
        continue;
      const double resolution =
          std::max({value == std::trunc(value) ? steps_[column] : get_decimal_unit(value),
                    2 * std::abs(value - reference.get(statistic)),
                    2 * kRelativeTolerance * std::abs(value)});
      // On a scale of few levels, a rounded mean or standard deviation is just one of the levels.
      const bool grows_with_rows = statistic == Statistic::sum || statistic == Statistic::count;
      if (!grows_with_rows && 5 * resolution > reference.get(Statistic::sd)) continue;
      double probability = estimate_coincidence(value, resolution, reference);
      if (counts_ties) probability = std::max(probability, get_tie_fraction(column, value));
      if (probability < kMaxColumnProbability) product *= probability;
    }
    return product;
  }

  /// The fraction of rows that repeat `value`.
  double get_tie_fraction(std::size_t column, double value) {
    std::vector<double>& sorted = sorted_[column];
    if (sorted.empty()) {
      sorted = columns_[column].values;
      std::erase_if(sorted, [](double x) { return std::isnan(x); });
      std::ranges::sort(sorted);
    }
    return static_cast<double>(std::ranges::equal_range(sorted, value).size() - 1) /
           static_cast<double>(sorted.size());
  }

  std::span<const NumericColumn> columns_;
  std::span<const Statistic> statistics_;
  std::size_t row_count_;
  std::vector<double> steps_;
  std::vector<Moments> all_rows_;
  /// Each column is sorted on first use.
  std::vector<std::vector<double>> sorted_;
};

}  // namespace

void Moments::add(double value) {
  if (std::isnan(value)) return;
  if (count_ == 0) shift_ = min_ = max_ = value;
  count_ += 1;
  sum_ += value - shift_;
  sum_of_squares_ += (value - shift_) * (value - shift_);
  min_ = std::min(min_, value);
  max_ = std::max(max_, value);
}

Moments Moments::subtract(double value) const {
  Moments result = *this;
  result.count_ -= 1;
  result.sum_ -= value - shift_;
  result.sum_of_squares_ -= (value - shift_) * (value - shift_);
  return result;
}

double Moments::get(Statistic statistic) const {
  const auto get_variance = [&](double divisor) {
    return std::max(0.0, sum_of_squares_ - sum_ * sum_ / count_) / divisor;
  };
  switch (statistic) {
    case Statistic::sum:
      return count_ * shift_ + sum_;
    case Statistic::mean:
      return shift_ + sum_ / count_;
    case Statistic::sd:
      return std::sqrt(get_variance(count_ - 1));
    case Statistic::population_sd:
      return std::sqrt(get_variance(count_));
    case Statistic::variance:
      return get_variance(count_ - 1);
    case Statistic::count:
      return count_;
    case Statistic::min:
      return min_;
    case Statistic::max:
      return max_;
  }
  std::unreachable();
}

double get_decimal_unit(double value) {
  if (value == std::trunc(value) || std::isnan(value)) return 1;
  // The shortest form, d.ddde±xx.
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), std::abs(value),
                                  std::chars_format::scientific)
                        .ptr;
  const std::string_view digits(buffer.data(), end);
  const std::size_t exponent_index = digits.find('e');
  int exponent = 0;
  std::from_chars(&digits[exponent_index + (digits[exponent_index + 1] == '+' ? 2 : 1)], end,
                  exponent);
  return std::pow(10.0, exponent - std::max(0, static_cast<int>(exponent_index) - 2));
}

bool matches_statistic(double value, double unit, Statistic statistic, const Moments& reference) {
  const double error = std::abs(value - reference.get(statistic));
  if (error <= std::max(unit / 2, kRelativeTolerance * std::abs(value))) return true;
  // A spreadsheet adds the unrounded values, and saves the rounded ones.
  return statistic == Statistic::sum && unit < 1 &&
         error <= unit * std::sqrt(reference.get(Statistic::count)) / 2;
}

double get_integer_step(std::span<const double> values) {
  std::int64_t step = 0;
  for (const double value : values) {
    if (value != std::trunc(value) || std::abs(value) > 0x1p53) continue;
    step = std::gcd(step, static_cast<std::int64_t>(value));
    if (step == 1) break;
  }
  return static_cast<double>(std::max<std::int64_t>(step, 1));
}

double estimate_coincidence(double value, double resolution, const Moments& reference) {
  const double scale = std::max(reference.get(Statistic::sd), resolution);
  if (!std::isfinite(scale)) return 1;
  const double z = std::max(1.0, std::abs(value - reference.get(Statistic::mean)) / scale);
  return resolution / scale / (z * z * z);
}

std::string_view get_statistic_name(Statistic statistic) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"sum", "mean", "standard deviation", "standard deviation",
                                       "variance", "count", "minimum", "maximum"});
  return kNames.at(std::to_underlying(statistic));
}

std::optional<SummaryRow> find_numeric_summary(std::span<const NumericColumn> columns,
                                               ValueChecks checks) {
  if (columns.empty() || checks == ValueChecks::none) return {};
  SummaryFinder finder(columns,
                       std::span(kTestedStatistics)
                           .first(checks == ValueChecks::sums ? 1 : kTestedStatistics.size()));
  for (const bool is_reversed : {false, true}) {
    if (auto summary = finder.scan_prefixes(is_reversed)) return summary;
    if (auto summary = finder.scan_subtotals(is_reversed)) return summary;
  }
  return finder.scan_complements();
}

}  // namespace sotto::validation
