// Recognises summary rows by their labels.

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "io/csv_parts.hpp"
#include "io/summary_rows.hpp"

namespace sotto::validation {
namespace {

struct SummaryWord {
  /// What a row with this word in its label is expected to hold.
  Statistic statistic;
  /// The level from which the word, as an entire label, is reserved; `none` if it never is.
  ReservedLabels level;
};

const std::unordered_map<std::string_view, SummaryWord>& get_summary_words() {
  static const auto words = [] {
    using enum Statistic;
    std::unordered_map<std::string_view, SummaryWord> result;
    const auto add = [&](SummaryWord meaning, std::initializer_list<const char*> spellings) {
      for (const char* spelling : spellings) result.emplace(spelling, meaning);
    };
    add({sum, ReservedLabels::totals},
        {"total", "totals", "subtotal", "sum", "overall", "totale", "totaal", "totalt", "summe",
         "summa", "suma", "somme", "gesamt", "insgesamt", "gesamtsumme", "gesamtergebnis", "合計",
         "合计", "总计"});
    add({sum, ReservedLabels::statistics},
        {"all", "combined", "pooled", "summary", "meta", "fixed", "random"});
    add({mean, ReservedLabels::statistics}, {"mean", "average", "avg", "median"});
    add({sd, ReservedLabels::statistics}, {"std", "stdev", "stddev", "deviation"});
    add({variance, ReservedLabels::statistics}, {"variance"});
    add({count, ReservedLabels::statistics}, {"count"});
    add({min, ReservedLabels::statistics}, {"minimum"});
    add({max, ReservedLabels::statistics}, {"maximum"});
    // These are also names of regions and people.
    add({sd, ReservedLabels::none}, {"sd"});
    add({min, ReservedLabels::none}, {"min"});
    add({max, ReservedLabels::none}, {"max"});
    return result;
  }();
  return words;
}

/// The first summary word of a label. Its level is `none` unless the other words are qualifiers,
/// as in "Grand total" and "Random effects model (95% CI)".
std::optional<SummaryWord> classify_label(std::string_view label) {
  static constexpr auto kQualifiers = std::to_array<std::string_view>(
      {"grand", "sub", "standard", "sites", "studies", "trials", "effect", "effects", "model",
       "analysis", "estimate", "result", "p", "value"});
  const auto is_letter = [](unsigned char c) { return c > 127 || std::isalpha(c) != 0; };
  if (std::ranges::none_of(label, is_letter)) return {};
  const std::string normalized = csv::folded(label.substr(0, label.find('(')));
  std::optional<SummaryWord> result;
  bool has_other_words = false;
  for (std::size_t start = 0; start < normalized.size();) {
    const std::size_t end = std::min(normalized.find_first_of("_:,/*", start), normalized.size());
    const std::string_view word = std::string_view(normalized).substr(start, end - start);
    start = end + 1;
    if (const auto it = get_summary_words().find(word); it != get_summary_words().end()) {
      result = result.value_or(it->second);
    } else if (!word.empty() && !has_other_words) {
      has_other_words = !std::ranges::contains(kQualifiers, word);
    }
  }
  if (result && has_other_words) result->level = ReservedLabels::none;
  return result;
}

/// The rows whose label in `column` suggests a summary, in ascending order.
using Candidates = std::map<std::size_t, SummaryWord>;

Candidates find_candidates(std::span<const NumericColumn> columns, const RowLabels& labels,
                           std::size_t column) {
  const auto has_digit = [](std::string_view label) {
    return std::ranges::any_of(label, [](char c) { return c >= '0' && c <= '9'; });
  };
  std::size_t filled_count = 0;
  std::size_t numbered_count = 0;
  // Only the first label column is expected to name every row in one style.
  for (std::size_t row = 0; column == 0 && row < labels.row_count; ++row) {
    filled_count += labels.get_label(row, column).empty() ? 0 : 1;
    numbered_count += has_digit(labels.get_label(row, column)) ? 1 : 0;
  }
  const auto is_typical = [&](std::size_t count) { return 3 * count >= 2 * labels.row_count; };
  Candidates candidates;
  for (std::size_t row = 0; row < labels.row_count; ++row) {
    const std::string_view label = labels.get_label(row, column);
    std::optional<SummaryWord> word = classify_label(label);
    if (!word && (label.empty() ? is_typical(filled_count)
                                : is_typical(numbered_count) && !has_digit(label))) {
      word = {Statistic::sum, ReservedLabels::none};
    }
    if (word && is_complete_row(columns, row)) candidates.emplace(row, *word);
  }
  return candidates;
}

/// Whether `column` names the rows. In a column of categories, "total" may be a kind of surgery.
bool has_distinct_labels(const RowLabels& labels, std::size_t column,
                         const Candidates& candidates) {
  std::unordered_set<std::string_view> distinct;
  for (std::size_t row = 0; row < labels.row_count; ++row) {
    const std::string_view label = labels.get_label(row, column);
    if (!candidates.contains(row) && !label.empty()) distinct.insert(label);
  }
  return !distinct.empty() && 2 * distinct.size() > labels.row_count - candidates.size();
}

/// Whether at least half of the columns of `row` hold `statistic` of `reference`.
bool holds_statistic(std::span<const NumericColumn> columns, std::size_t row, Statistic statistic,
                     const std::vector<Moments>& reference) {
  std::size_t match_count = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const double value = columns[i].values[row];
    const double min = reference[i].get(Statistic::min);
    const double max = reference[i].get(Statistic::max);
    // The sum of zeros and one other value, and the mean of equal values, are data values too.
    const bool is_trivial = statistic == Statistic::sum ? min >= 0 && value <= max : min == max;
    if (is_trivial || reference[i].get(Statistic::count) < 2) continue;
    if (matches_statistic(value, get_decimal_unit(value), statistic, reference[i])) ++match_count;
  }
  return match_count > 0 && 2 * match_count >= columns.size();
}

/// A candidate that summarises all other rows or an adjacent group. Half of the candidates must do
/// so, since a few among many may by coincidence.
std::optional<std::size_t> find_confirmed_row(std::span<const NumericColumn> columns,
                                              std::size_t row_count, const Candidates& candidates) {
  std::vector<Moments> all_rows(columns.size());
  const auto compute_moments = [&](std::size_t begin, std::size_t end,
                                   std::vector<Moments>& moments) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (std::size_t row = begin; row < end; ++row) moments[i].add(columns[i].values[row]);
    }
  };
  std::size_t begin = 0;
  for (const auto& entry : candidates) {
    compute_moments(begin, entry.first, all_rows);
    begin = entry.first + 1;
  }
  compute_moments(begin, row_count, all_rows);

  std::vector<std::size_t> confirmed;
  std::vector<Moments> group_above(columns.size());
  compute_moments(0, candidates.begin()->first, group_above);
  for (auto it = candidates.begin(); it != candidates.end();) {
    const auto& [row, word] = *it++;
    std::vector<Moments> group_below(columns.size());
    compute_moments(row + 1, it == candidates.end() ? row_count : it->first, group_below);
    const bool may_be_of_group =
        word.statistic == Statistic::sum || word.statistic == Statistic::mean;
    if (holds_statistic(columns, row, word.statistic, all_rows) ||
        (may_be_of_group && (holds_statistic(columns, row, word.statistic, group_above) ||
                             holds_statistic(columns, row, word.statistic, group_below)))) {
      confirmed.push_back(row);
    }
    group_above = std::move(group_below);
  }
  if (2 * confirmed.size() < candidates.size()) return {};
  return confirmed.front();
}

}  // namespace

std::optional<SummaryRow> find_labelled_summary(std::span<const NumericColumn> columns,
                                                const RowLabels& labels, ReservedLabels reserved) {
  for (std::size_t column = 0; column < labels.column_count; ++column) {
    const Candidates candidates = find_candidates(columns, labels, column);
    if (candidates.empty()) continue;
    if (const auto row = find_confirmed_row(columns, labels.row_count, candidates)) {
      return SummaryRow{*row, candidates.at(*row).statistic, labels.get_label(*row, column)};
    }
    const auto it = std::ranges::find_if(candidates, [&](const auto& entry) {
      return entry.second.level != ReservedLabels::none && entry.second.level <= reserved;
    });
    if (it != candidates.end() && has_distinct_labels(labels, column, candidates)) {
      return SummaryRow{it->first, {}, labels.get_label(it->first, column)};
    }
  }
  return {};
}

}  // namespace sotto::validation
