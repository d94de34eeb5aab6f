#include "api/trials.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <format>
#include <numbers>
#include <ranges>

#include "io/csv_fields.hpp"
#include "io/csv_vector.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Larger logarithms leave no digits for the null distributions.
constexpr double kMaxLogarithm = 1e7;

/// The runs of letters in a column's name, in lower case: {"log", "p"} for "-log10(P)".
std::vector<std::string> split_name_words(std::string_view name) {
  std::vector<std::string> words(1);
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) {
      words.back() += static_cast<char>(std::tolower(c));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

/// `letter` is p for p-values, and e for e-values.
bool is_value_word(std::string_view word, char letter) {
  static constexpr auto kSuffixes =
      std::to_array<std::string_view>({"", "val", "vals", "value", "values"});
  return word.starts_with(letter) && std::ranges::contains(kSuffixes, word.substr(1));
}

/// Whether a name, such as "LOG10P", "mlogp" or "LP", says that its values are logarithms.
bool is_logarithm_name(std::string_view name, char letter) {
  const std::vector<std::string> words = split_name_words(name);
  const auto is_neutral = [&](std::string_view word) {
    return is_value_word(word, letter) || word == "value" || word == "val" || word == "neg" ||
           word == "negative" || word == "minus" || word == "of";
  };
  const auto is_logarithm = [&](std::string_view word) {
    for (const std::string_view function : {"log", "ln"}) {
      const std::size_t at = word.find(function);
      if (at == std::string_view::npos) continue;
      const std::string_view prefix = word.substr(0, at);
      const std::string_view suffix = word.substr(at + function.size());
      if ((prefix.size() <= 1 || is_neutral(prefix)) && (suffix.empty() || is_neutral(suffix)))
        return true;
    }
    return word == "lp";
  };
  // The p-value of a log-rank test is no logarithm.
  return std::ranges::any_of(words, is_logarithm) && !std::ranges::contains(words, "rank");
}

/// Whether a column is named as the values of a test are, such as "P_2" or "pval.cohort". Adjusted
/// values and tests of heterogeneity are not meant.
bool is_value_name(std::string_view name, char letter) {
  static constexpr auto kDerivedWords =
      std::to_array<std::string_view>({"adj", "adjusted", "corrected", "fdr", "bh", "bonf",
                                       "bonferroni", "holm", "het", "heterogeneity", "hwe"});
  const std::vector<std::string> words = split_name_words(name);
  return std::ranges::any_of(words,
                             [&](const auto& word) { return is_value_word(word, letter); }) &&
         std::ranges::find_first_of(words, kDerivedWords) == words.end();
}

/// Whether a column is named just "p", "p_value", "pval" or the like.
bool is_default_name(std::string_view name, char letter) {
  std::string normalized = csv::folded(name);
  if (normalized.size() > 2 && normalized[1] == '_') normalized.erase(1, 1);
  return is_value_word(normalized, letter);
}

std::size_t find_option_column(const CsvTable& table, const std::string& name) {
  for (std::size_t column = 0; column < table.columns(); ++column) {
    if (name == std::to_string(column + 1) && !table.find(name)) return column;
  }
  return table.column(name);
}

/// The column of the values, unless the file has to be read as a bare vector.
std::optional<std::size_t> choose_value_column(const CsvTable& table, const CombineOptions& options,
                                               const CombineColumns& selection,
                                               const std::string& file_name) {
  if (selection.values) return find_option_column(table, *selection.values);
  const char letter = options.e_values ? 'e' : 'p';
  const auto select_columns = [&](const auto& predicate) {
    return std::views::iota(std::size_t{0}, table.names().size()) |
           std::views::filter([&](std::size_t i) { return predicate(table.names()[i]); }) |
           std::ranges::to<std::vector>();
  };
  std::vector<std::size_t> columns = select_columns([&](const std::string& name) {
    return is_value_name(name, letter) && is_logarithm_name(name, letter);
  });
  const bool has_default =
      !select_columns([&](const auto& name) { return is_default_name(name, letter); }).empty();
  if (has_default &&
      (columns.empty() || options.scale.value_or(ValueScale::plain) == ValueScale::plain)) {
    columns = select_columns([&](const std::string& name) {
      return is_value_name(name, letter) && !is_logarithm_name(name, letter);
    });
    std::erase_if(columns, [&](std::size_t i) {
      return !is_default_name(table.names()[i], letter) && !table.has_number(i);
    });
  } else if (table.rows() == 1 && columns.size() > 1) {
    return {};
  }
  if (columns.size() == 1) return columns.front();
  if (columns.size() > 1) {
    throw InputError(std::format(
        "{}: the columns {}, {}{} may each hold the values; choose one with --column to combine "
        "its rows or, to combine across columns, pass one row without the header",
        file_name, table.format_column(columns[0]), table.format_column(columns[1]),
        columns.size() > 2 ? std::format(" and {} more", columns.size() - 2) : ""));
  }
  const char other_letter = options.e_values ? 'p' : 'e';
  if (!select_columns([&](const auto& name) {
         return is_default_name(name, other_letter);
       }).empty()) {
    throw InputError(std::format("{}: its header speaks of {} --e-values, or give --column",
                                 file_name,
                                 options.e_values ? "p-values; leave out" : "e-values; pass"));
  }
  if (selection.weights)
    throw InputError(file_name + ": say with --column which column holds the values");
  if (table.columns() == 1) return 0;
  return {};
}

/// Locates and parses the values. NaN marks a missing one.
std::pair<VectorLayout, std::vector<double>> read_values(const CsvTable& table,
                                                         const CombineOptions& options,
                                                         const CombineColumns& selection,
                                                         const std::string& file_name) {
  const std::optional<std::size_t> column =
      choose_value_column(table, options, selection, file_name);
  const NumberRules rules{
      .allows_missing = true,
      .allows_any_exponent = options.scale.value_or(ValueScale::plain) == ValueScale::plain};
  try {
    const VectorLayout layout =
        column ? VectorLayout{false, *column, table.rows()} : find_vector_layout(table);
    return {layout, parse_vector(table, layout, rules)};
  } catch (const InputError& error) {
    if (column) throw;
    throw InputError(std::format("{}; --column chooses a column", error.what()));
  }
}

/// The natural logarithm of the value that `field` holds, which parses as `value`.
double convert_to_logarithm(double value, std::string_view field, const CombineOptions& options) {
  const auto make_error = [&](const char* reason) {
    return InputError(std::format("{} {}", field, reason));
  };
  const ValueScale scale = options.scale.value_or(ValueScale::plain);
  double logarithm = value;
  if (scale == ValueScale::plain) {
    // A subnormal double has lost digits, and 0 may stand for a number outside the range.
    logarithm = std::isnormal(value) ? std::log(value) : csv::parse_logarithm(field);
    if (std::isnan(logarithm)) throw make_error("is negative; for logarithms, pass --scale");
  } else if (scale != ValueScale::ln) {
    logarithm *= scale == ValueScale::log10 ? std::numbers::ln10 : -std::numbers::ln10;
  }
  const double magnitude =
      std::abs(scale == ValueScale::plain ? logarithm / std::numbers::ln10 : value);
  if (magnitude > kMaxLogarithm && (std::isfinite(magnitude) || logarithm > 0)) {
    throw make_error("is beyond the limit on logarithms, 1e7");
  }
  if (logarithm > 0 && !options.e_values) {
    throw make_error("gives a p-value above 1; see --column, --e-values and --scale");
  }
  return logarithm;
}

}  // namespace

Trials make_trials(std::span<const double> values, std::span<const double> weights,
                   const CombineOptions& options) {
  if (values.empty()) throw InputError("there are no values to combine");
  if (!weights.empty() && weights.size() != values.size()) {
    throw InputError(
        std::format("there are {} values, but {} weights", values.size(), weights.size()));
  }
  Trials trials{.logs = {},
                .weights = {weights.begin(), weights.end()},
                .mean_power = options.mean_power.value_or(-1)};
  trials.logs.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) {
      throw InputError(std::format("values[{}] is {}, but must be finite", i, values[i]));
    }
    if (!weights.empty() && (weights[i] <= 0 || !std::isfinite(weights[i]))) {
      throw InputError(
          std::format("weights[{}] is {}, but must be finite and above 0", i, weights[i]));
    }
    try {
      trials.logs.push_back(convert_to_logarithm(values[i], format_number(values[i]), options));
    } catch (const InputError& error) {
      throw InputError(std::format("values[{}]: {}", i, error.what()));
    }
  }
  return trials;
}

TrialsInput read_trials(const InputFile& file, const CombineOptions& options,
                        const CombineColumns& selection) {
  const CsvTable table(file);
  auto [layout, values] = read_values(table, options, selection, file.name);
  if (!options.scale && !table.names().empty() &&
      is_logarithm_name(table.names()[layout.column], options.e_values ? 'e' : 'p')) {
    throw InputError(std::format(
        "{}: the name of column {} suggests logarithms; pass --scale minus-log10, log10 or ln, or "
        "--scale plain if they are not",
        file.name, table.format_column(layout.column)));
  }
  std::vector<std::size_t> used_columns = layout.get_columns();
  std::vector<NumericColumn> columns{{"", std::move(values)}};
  if (selection.weights) {
    used_columns.push_back(find_option_column(table, *selection.weights));
    if (used_columns.back() == layout.column) {
      throw InputError("--weights names the column of the values themselves");
    }
    columns.push_back({"", table.numbers(used_columns.back(), {.allows_missing = true})});
  }
  validate_table(columns, get_vector_labels(table, layout),
                 {.remedy = "change its value slightly"});

  const std::vector<std::size_t> indices = drop_incomplete_rows(columns);
  if (indices.empty())
    throw InputError(file.name + ": every row lacks a value in a column that is used");
  Trials trials{.logs = std::move(columns[0].values),
                .mean_power = options.mean_power.value_or(-1)};
  if (selection.weights) trials.weights = std::move(columns[1].values);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const CellIndex cell = layout.get_cell(indices[i]);
    try {
      trials.logs[i] =
          convert_to_logarithm(trials.logs[i], table.text(cell.row, cell.column), options);
    } catch (const InputError& error) {
      throw InputError(std::format("{}: {}", table.origin(cell.row), error.what()));
    }
    if (!selection.weights || trials.weights[i] > 0) continue;
    throw InputError(
        std::format("{}: the weight {} is not above 0; to leave a trial out, remove it",
                    table.origin(cell.row), format_number(trials.weights[i])));
  }
  InputSummary summary = summarize_table(table, used_columns);
  summary.used_row_count = indices.size();
  summary.dropped_row_count = layout.size - indices.size();
  summary.row_noun = layout.is_row ? "value" : "row";
  return {std::move(trials), summary.format(file.name)};
}

}  // namespace sotto
