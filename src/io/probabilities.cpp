#include "io/probabilities.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>
#include <sstream>

#include "io/csv.hpp"
#include "io/csv_parts.hpp"
#include "io/symbol_alignment.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Splits `argument` at commas and spaces, with an empty token between adjacent commas. The list
/// may be in brackets, as Python prints it.
std::vector<std::string> split_list(const std::string& argument) {
  const bool bracketed = argument.starts_with('[') && argument.ends_with(']');
  std::vector<std::string> tokens;
  std::istringstream list(bracketed ? argument.substr(1, argument.size() - 2) : argument);
  for (std::string field; std::getline(list, field, ',');) {
    const std::size_t before = tokens.size();
    std::istringstream spaced(field);
    for (std::string token; spaced >> token;) tokens.push_back(token);
    if (tokens.size() == before) tokens.emplace_back();
  }
  return tokens;
}

/// Whether commas stand inside numbers, as in "0,5 0,5", "0,5, 0,5" or "1,000,500".
bool has_commas_in_numbers(const std::string& argument, const std::vector<std::string>& tokens) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  bool has_unspaced_comma = false;
  bool spaced = false;
  for (std::size_t i = 1; i + 1 < argument.size(); ++i) {
    has_unspaced_comma = has_unspaced_comma || (argument[i] == ',' && is_digit(argument[i - 1]) &&
                                                is_digit(argument[i + 1]));
    spaced = spaced || (argument[i] == ' ' && is_digit(argument[i + 1]));
  }
  const auto is_padded = [&](const std::string& token) {
    return token.size() > 1 && token[0] == '0' && is_digit(token[1]);
  };
  return has_unspaced_comma && !argument.contains('.') &&
         (spaced || std::ranges::any_of(tokens, is_padded));
}

/// Reads the file that `argument` names; empty if `argument` is a list of numbers.
std::optional<InputFile> read_if_file(const std::string& argument) {
  const std::vector<std::string> tokens = split_list(argument);
  std::error_code error;
  const bool is_list = tokens.empty() || std::ranges::any_of(tokens, csv::is_number);
  if (is_list && !std::filesystem::exists(argument, error)) return {};
  return read_input_file(argument);
}

}  // namespace

std::vector<double> normalize_probabilities(std::vector<double> numbers, std::string_view origin) {
  if (numbers.empty()) throw InputError(std::format("{}: the list of numbers is empty", origin));
  long double sum = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] < 0) {
      throw InputError(
          std::format("{}: value {} is {}, but a probability or count cannot be negative", origin,
                      i + 1, format_number(numbers[i])));
    }
    sum += numbers[i];
  }
  if (sum == 0) throw InputError(std::format("{}: every value is 0", origin));
  const bool are_counts = std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  const auto sums_to = [&](double total) {
    return std::abs(sum / total - 1) <= kProbabilitySumTolerance + 1e-12;
  };
  if (!are_counts && !sums_to(1) && !sums_to(100)) {
    throw InputError(
        std::format("{}: the values sum to {:.6g}; give probabilities that sum to 1, percentages "
                    "that sum to 100, or whole counts",
                    origin, static_cast<double>(sum)));
  }
  for (double& number : numbers) number = static_cast<double>(number / sum);
  return numbers;
}

std::vector<double> read_probabilities(const InputFile& file) {
  return normalize_probabilities(read_numbers(file), file.name);
}

std::vector<double> parse_probability_list(const std::string& argument, std::string_view option) {
  const std::vector<std::string> tokens = split_list(argument);
  if (has_commas_in_numbers(argument, tokens)) {
    throw InputError(std::format("{}: in {}, commas can only separate; write 0.05 or 1000", option,
                                 csv::quote_excerpt(argument)));
  }
  return normalize_probabilities(
      csv::parse_numbers(
          tokens.size(), {}, [&](std::size_t i) { return std::string_view(tokens[i]); },
          [&](std::size_t i) { return std::format("{}: value {}", option, i + 1); }),
      option);
}

DistributionArguments read_distribution_arguments(const std::string& p, const std::string& q) {
  std::vector<std::string> descriptions;
  const auto read_argument = [&](const std::string& argument, std::string_view option) {
    const std::optional<InputFile> file = read_if_file(argument);
    if (!file) return LabelledVector{parse_probability_list(argument, option)};
    LabelledVector vector = read_labelled_vector(*file);
    vector.values = normalize_probabilities(std::move(vector.values), file->name);
    descriptions.push_back(vector.summary.format(file->name));
    return vector;
  };
  const LabelledVector alternative = read_argument(p, "--p");
  const LabelledVector null = read_argument(q, "--q");
  AlignedSymbols aligned = align_symbols(alternative, null, "--p and --q");
  if (!descriptions.empty()) descriptions.push_back(aligned.description);
  return {std::move(aligned.alternative), std::move(aligned.null), std::move(aligned.labels),
          std::move(descriptions)};
}

}  // namespace sotto
