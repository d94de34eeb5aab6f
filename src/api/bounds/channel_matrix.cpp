// Reads a user's channel W.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <format>

#include "api/bounds/sections.hpp"
#include "io/csv.hpp"
#include "io/probabilities.hpp"
#include "sotto/core/error.hpp"

namespace sotto::bounds {
namespace {

/// The eigenvalues take time cubic in the rows: some seconds at this limit.
constexpr std::size_t kMaxChannelRows = 4096;

/// Row names are words, or stand under an empty heading, as pandas and R write them.
bool has_row_names(const CsvTable& table) {
  if (table.columns() < 2) return false;
  if (!table.names().empty() && table.names()[0].empty()) return true;
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c > 127; };
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.text(row, 0).empty() || !is_letter(table.text(row, 0)[0])) return false;
  }
  return true;
}

/// A table reader cannot tell rows such as "1,0" from decimals, but a channel has several columns.
InputFile insert_decimal_point(const InputFile& file) {
  std::string text = *file.contents;
  const std::size_t comma = text.find(',', text.find_first_of("01"));
  if (comma == std::string::npos || text.starts_with(',') ||
      text.find_first_not_of("01,\r\n \xEF\xBB\xBF") != std::string::npos) {
    return file;
  }
  return {file.name, text.insert(comma, ".0")};
}

}  // namespace

ChannelContraction read_channel(const InputFile& file) {
  const CsvTable table(insert_decimal_point(file));
  if (table.rows() < 2 || table.rows() > kMaxChannelRows) {
    throw InputError(
        std::format("{}: a channel has one row for each of 2 to {} input symbols, but this has {}",
                    file.name, kMaxChannelRows, table.rows()));
  }
  std::vector<std::vector<double>> by_output;
  by_output.reserve(table.columns());
  for (std::size_t y = has_row_names(table) ? 1 : 0; y < table.columns(); ++y) {
    by_output.push_back(table.numbers(y));
  }
  for (std::size_t x = 0; x < table.rows(); ++x) {
    double sum = 0;
    double minimum = 0;
    for (const std::vector<double>& probabilities : by_output) {
      sum += probabilities[x];
      minimum = std::min(minimum, probabilities[x]);
    }
    // Whole numbers are not taken for counts here: a row of numbered outputs would pass for them.
    if (minimum < 0 || std::abs(sum - 1) > kProbabilitySumTolerance) {
      throw InputError(std::format(
          "{}: this row {}; each row must be the distribution of the output for one input symbol",
          table.origin(x),
          minimum < 0 ? "has a negative number" : std::format("sums to {:g}", sum)));
    }
    for (std::vector<double>& probabilities : by_output) probabilities[x] /= sum;
  }
  return ChannelContraction(by_output);
}

}  // namespace sotto::bounds
