// Recognises identifier columns and missing-value codes.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <vector>

#include "io/csv_parts.hpp"
#include "io/summary_rows.hpp"

namespace sotto {
namespace {

using validation::Moments;
using validation::Statistic;

/// A shorter column of integers may be distinct or consecutive by coincidence.
constexpr std::size_t kMinIdentifierRows = 8;
/// Bounds on the probability that measurements look like identifiers, or like codes.
constexpr double kIdentifierThreshold = 1e-5;
constexpr double kCodeThreshold = 1e-3;
/// Surveys use several codes, such as 997, 998 and 999.
constexpr std::size_t kMaxCodeCount = 4;

std::vector<double> copy_present_values(std::span<const double> values) {
  std::vector<double> result(values.begin(), values.end());
  std::erase_if(result, [](double x) { return std::isnan(x); });
  return result;
}

bool has_identifier_name(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"id", "subject", "subj", "patient", "participant", "respondent", "rownames", "row_names",
       "unnamed:_0", "subjid", "usubjid", "seqn", "mrn"});
  const std::string normalized = csv::folded(name);
  return std::ranges::contains(kNames, normalized) || normalized.ends_with("_id") ||
         name.ends_with("ID") || name.ends_with("Id");
}

/// Whether the name ends in a word that identifiers share with measurements.
bool has_serial_name(std::string_view name) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"no", "nr", "number", "index", "row", "record", "case", "obs", "code", "key"});
  std::string normalized = csv::folded(name);
  normalized.erase(normalized.find_last_not_of('_') + 1);
  return std::ranges::contains(kWords, normalized.substr(normalized.rfind('_') + 1));
}

/// Whether distinct integers count upwards, possibly in several runs.
bool is_counter(const std::vector<double>& values) {
  std::size_t increment_count = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    increment_count += values[i] == values[i - 1] + 1 ? 1 : 0;
  }
  // Sorted measurements often differ by 1.
  const double min_fraction = std::ranges::is_sorted(values) ? 1 : 0.7;
  return static_cast<double>(increment_count) >=
         min_fraction * static_cast<double>(values.size() - 1);
}

/// Whether sorted, distinct integers fill their range too densely for independent draws.
bool lacks_expected_ties(const std::vector<double>& sorted) {
  const double range = sorted.back() - sorted.front() + 1;
  double probability = 1;
  for (std::size_t i = 0; i < sorted.size() && probability >= kIdentifierThreshold; ++i) {
    probability *= 1 - static_cast<double>(i) / range;
  }
  return probability < kIdentifierThreshold;
}

/// Whether sorted, distinct integers are like random record numbers: unrounded, of one length of
/// six digits or more, and spread evenly instead of around a mode.
bool resembles_record_numbers(const std::vector<double>& sorted) {
  constexpr std::size_t kMinRowCount = 20;
  // The uniform distribution has kurtosis 1.8, and the normal one 3.
  constexpr double kMaxKurtosis = 2.15;
  if (sorted.size() < kMinRowCount || sorted.front() < 1e5 ||
      std::floor(std::log10(sorted.front())) != std::floor(std::log10(sorted.back())) ||
      validation::get_integer_step(sorted) > 1) {
    return false;
  }
  Moments moments;
  for (const double value : sorted) moments.add(value);
  const double mean = moments.get(Statistic::mean);
  const double sd = moments.get(Statistic::population_sd);
  double sum = 0;
  for (const double value : sorted) sum += std::pow((value - mean) / sd, 4);
  return sum < kMaxKurtosis * static_cast<double>(sorted.size());
}

/// Whether programs and surveys customarily write `value` for "missing".
bool is_customary_code(double value) {
  static constexpr std::array kIntegerLimits{127.0,   128.0,   255.0,        32767.0,
                                             32768.0, 65535.0, 2147483647.0, 2147483648.0};
  const double magnitude = std::abs(value);
  if (std::ranges::contains(kIntegerLimits, magnitude)) return true;
  // Fill values of geophysical data, as programs print them.
  for (const double fill : {1e20, 1e30, 1e35, 1e36, 9.96921e36, 1e37, 1e38, 3.402823e38}) {
    if (std::abs(magnitude / fill - 1) < 1e-6) return true;
  }
  if (magnitude < 10) return value == std::trunc(value) && (value < 0 || value == 9);
  for (double nines = 99; nines < 1e10; nines = 10 * nines + 9) {
    if (std::ranges::contains(std::array{nines, nines - 1, nines - 2, nines / 9 * 8, nines / 9 * 7},
                              magnitude)) {
      return true;
    }
    for (const double code : {nines + 0.9, nines + 0.99}) {
      if (nines < 1e5 && std::abs(magnitude / code - 1) < 1e-7) return true;
    }
  }
  return false;
}

/// Whether `count` values at or beyond `code` are too far from `others`, which are sorted, to come
/// from their distribution.
bool is_isolated(double code, std::size_t count, std::span<const double> others) {
  Moments moments;
  std::vector<double> gaps;
  for (std::size_t i = 0; i < others.size(); ++i) {
    moments.add(others[i]);
    if (i > 0 && others[i] != others[i - 1]) gaps.push_back(std::abs(others[i] - others[i - 1]));
  }
  if (gaps.empty() || others.size() < 3) return false;
  const auto median_gap = gaps.begin() + std::ssize(gaps) / 2;
  std::ranges::nth_element(gaps, median_gap);
  const double distance = std::min(std::abs(code - others.front()), std::abs(code - others.back()));
  // A ceiling effect or the last level of a scale adjoins the other values.
  if (distance < 4 * *median_gap) return false;
  // Few values may understate the spread of their distribution.
  const double margin = 1 + 25 / static_cast<double>(others.size());
  if (distance < margin * std::max(*median_gap, moments.get(Statistic::sd))) return false;
  const double expected_count = static_cast<double>(others.size()) *
                                validation::estimate_coincidence(code, *median_gap, moments);
  const auto observed_count = static_cast<double>(count);
  // The leading term of the Poisson tail.
  return observed_count * std::log(expected_count) - std::lgamma(observed_count + 1) <
         std::log(kCodeThreshold);
}

/// The lengths of the prefixes of `sorted` that hold only customary codes and split no tie.
template <class Range>
std::vector<std::size_t> find_code_prefixes(const Range& sorted) {
  std::vector<std::size_t> lengths;
  std::size_t length = 0;
  while (lengths.size() < kMaxCodeCount && length < sorted.size() &&
         is_customary_code(sorted[length])) {
    const double code = sorted[length];
    while (length < sorted.size() && sorted[length] == code) ++length;
    lengths.push_back(length);
  }
  return lengths;
}

}  // namespace

bool is_identifier_column(std::string_view name, std::span<const double> values) {
  const auto is_fractional = [](double x) { return !std::isnan(x) && x != std::trunc(x); };
  if (std::ranges::any_of(values, is_fractional)) return false;
  const std::vector<double> present = copy_present_values(values);
  std::vector<double> sorted = present;
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  // "patient" and "COVID" may be indicators.
  if (has_identifier_name(name) && sorted.size() > 2) return true;
  if (sorted.size() < present.size() || sorted.size() < kMinIdentifierRows) return false;
  return has_serial_name(name) || is_counter(present) || lacks_expected_ties(sorted) ||
         resembles_record_numbers(sorted);
}

std::optional<std::size_t> find_missing_code(std::span<const double> values) {
  Moments moments;
  for (const double value : values) moments.add(value);
  if (!is_customary_code(moments.get(Statistic::min)) &&
      !is_customary_code(moments.get(Statistic::max))) {
    return {};
  }
  std::vector<double> sorted = copy_present_values(values);
  std::ranges::sort(sorted);
  for (int side = 0; side < 2; ++side, std::ranges::reverse(sorted)) {
    // Codes at the other end would inflate the spread of the data.
    std::vector<std::size_t> other_lengths = find_code_prefixes(sorted | std::views::reverse);
    other_lengths.push_back(0);
    for (const std::size_t length : find_code_prefixes(sorted)) {
      for (const std::size_t other_length : other_lengths) {
        if (length + other_length >= sorted.size()) continue;
        const double code = sorted[length - 1];
        const auto others =
            std::span(sorted).subspan(length, sorted.size() - length - other_length);
        if (is_isolated(code, length, others))
          return std::ranges::find(values, code) - values.begin();
      }
    }
  }
  return {};
}

}  // namespace sotto
