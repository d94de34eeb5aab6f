#include "io/table_validation.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <numeric>
#include <random>

#include "support/catch.hpp"

using namespace sotto;

namespace {

using Generator = std::mt19937_64;
using Column = std::vector<double>;

constexpr int kFamilyCount = 12;

/// A column of measurements. `factor` holds one standard normal for each row, which correlates it
/// with the other columns.
Column draw_column(Generator& generator, int family, const Column& factor) {
  std::normal_distribution<double> normal;
  Column column;
  for (const double common : factor) {
    const double z = 0.7 * common + 0.714 * normal(generator);
    const std::array<double, kFamilyCount> values{z,
                                                  std::round(100 * z) / 100,
                                                  std::round(130 + 12 * z),
                                                  std::round(10 * std::exp(z)) / 10,
                                                  z > 0 ? 1.0 : 0.0,
                                                  z > 1.5 ? 1.0 : 0.0,
                                                  std::clamp(std::round(3 + 1.2 * z), 1.0, 5.0),
                                                  std::floor(std::exp(z)),
                                                  std::ceil(60 * std::exp(z)),
                                                  10 * std::ceil(5 * std::exp(z)),
                                                  std::round(3 * z),
                                                  z < 0 ? 0 : std::round(200 * std::exp(2 * z))};
    column.push_back(values.at(family));
  }
  return column;
}

std::vector<NumericColumn> draw_table(Generator& generator, std::size_t row_count,
                                      std::size_t column_count, std::optional<int> family = {}) {
  std::normal_distribution<double> normal;
  Column factor(row_count);
  std::ranges::generate(factor, [&] { return normal(generator); });
  std::vector<NumericColumn> columns;
  while (columns.size() < column_count) {
    const int column_family = family.value_or(static_cast<int>(generator() % kFamilyCount));
    columns.push_back({"'x'", draw_column(generator, column_family, factor)});
  }
  return columns;
}

std::string get_validation_error(const std::vector<NumericColumn>& columns,
                                 std::vector<std::string> labels = {}) {
  const RowLabels row_labels{
      .row_count = columns[0].values.size(),
      .column_count = labels.empty() ? 0U : 1U,
      .get_label = [&](std::size_t row, std::size_t) { return std::string_view(labels[row]); },
      .format_origin = [](std::size_t row) { return std::format("row {}", row); }};
  return get_input_error(
      [&] { validate_table(columns, row_labels, {.missing_code_remedy = "write NA"}); });
}

std::string get_site_error(const Column& sizes, std::vector<std::string> labels = {}) {
  return get_validation_error({{"'n'", sizes}}, std::move(labels));
}

double compute_sum(const Column& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double compute_mean(const Column& values) {
  return compute_sum(values) / static_cast<double>(values.size());
}

double compute_sd(const Column& values) {
  const double mean = compute_mean(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return std::sqrt(sum / static_cast<double>(values.size() - 1));
}

}  // namespace

TEST_CASE("random tables of measurements are rarely rejected") {
  constexpr int kTableCount = 24000;
  constexpr std::array<std::size_t, 8> kRowCounts{4, 5, 6, 8, 12, 30, 60, 200};
  constexpr std::array<std::size_t, 6> kColumnCounts{1, 1, 1, 2, 4, 12};
  Generator generator(1);
  int summary_count = 0;
  int code_count = 0;
  int identifier_count = 0;
  for (int i = 0; i < kTableCount; ++i) {
    const std::size_t row_count = kRowCounts[generator() % kRowCounts.size()];
    const std::size_t column_count = kColumnCounts[generator() % kColumnCounts.size()];
    const auto family = i % 2 == 0 ? std::optional(i / 2 % kFamilyCount) : std::nullopt;
    std::vector<NumericColumn> columns = draw_table(generator, row_count, column_count, family);
    if (i % 5 == 0) std::ranges::sort(columns[0].values);
    const std::string error = get_validation_error(columns);
    summary_count += error.contains("summary") ? 1 : 0;
    code_count += error.contains("missing value") ? 1 : 0;
    identifier_count += std::ranges::any_of(columns,
                                            [](const NumericColumn& column) {
                                              return is_identifier_column("x", column.values);
                                            })
                            ? 1
                            : 0;
  }
  CAPTURE(summary_count, code_count, identifier_count);
  CHECK(summary_count + code_count + identifier_count <= kTableCount / 1000);
}

TEST_CASE("an unlabelled row of sums, means or standard deviations is found at any position") {
  Generator generator(2);
  for (int i = 0; i < 300; ++i) {
    const std::size_t row_count = 20 + generator() % 100;
    std::vector<NumericColumn> columns = draw_table(generator, row_count, 3, i % 4);
    const auto statistic = std::array{compute_sum, compute_mean, compute_sd}[i % 3];
    const std::size_t row = std::array{std::size_t{0}, row_count / 2, row_count}[i / 12 % 3];
    for (NumericColumn& column : columns) {
      column.values.insert(column.values.begin() + static_cast<std::ptrdiff_t>(row),
                           statistic(column.values));
    }
    CAPTURE(i);
    REQUIRE_THAT(get_validation_error(columns), mentions(std::format("row {}: this row", row)));
  }
}

TEST_CASE("a block of summary rows is found, though the data has gaps and the block is rounded") {
  Generator generator(3);
  std::vector<NumericColumn> columns = draw_table(generator, 50, 4, 3);
  for (NumericColumn& column : columns) {
    const double sd = std::round(1000 * compute_sd(column.values)) / 1000;
    column.values.insert(column.values.end(), {NAN, 1.05, sd});
  }
  CHECK_THAT(get_validation_error(columns), mentions("row 52: this row"));
}

TEST_CASE("a respondent who gives the lowest answer to every question is no standard deviation") {
  Generator generator(6);
  std::vector<NumericColumn> columns = draw_table(generator, 200, 40, 6);
  for (NumericColumn& column : columns) {
    for (double& value : column.values) value = std::min(5.0, value + 1);
    column.values.push_back(1);
  }
  CHECK(get_validation_error(columns) == "no error");
}

TEST_CASE("a site is a summary by its label, or by an improbable value") {
  CHECK_THAT(get_site_error({200, 120, 50, 30}, {"Total", "A", "B", "C"}),
             mentions("row 0: 'Total'"));
  CHECK_THAT(get_site_error({1, 2, 7}, {"A", "B", "Grand Total (2024)"}), mentions("row 2"));
  CHECK_THAT(get_site_error({1, 2, 3}, {"A", "B", "All North"}), mentions("row 2"));
  CHECK_THAT(get_site_error({1, 2, 3}, {"A", "B", ""}), mentions("row 2: this row"));
  CHECK_THAT(get_site_error({10, 20, 30}, {"S1", "S2", "Celkem"}), mentions("'Celkem'"));
  CHECK_THAT(
      get_site_error({30, 10, 20, 12, 5, 7}, {"North total", "A", "B", "South total", "C", "D"}),
      mentions("'North total'"));
  CHECK_THAT(get_site_error({123, 97, 81, 140, 441}), mentions("row 4"));
  CHECK_THAT(get_site_error({123, 97, 220, 41, 34, 75}), mentions("row 2"));

  CHECK(get_site_error({120, 50, 170}, {"A", "B", "C"}) == "no error");
  CHECK(get_site_error({123, 57, 180, 31, 44}) == "no error");
  CHECK(get_site_error({10, 20, 30, 40, 100}) == "no error");
  CHECK(get_site_error({10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 120}) == "no error");
  CHECK(get_site_error({1, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048}) == "no error");
  CHECK(get_site_error({1, 2, 3}, {"A", "B", "Summit"}) == "no error");
  CHECK(get_site_error({12, 30, 9, 17}, {"SC", "All Saints", "SD", "Max"}) == "no error");
  CHECK(get_site_error({1, 2, 3, 1, 5, 2, 4, 4, 1, 2},
                       {"partial", "partial", "total", "partial", "total", "partial", "total",
                        "partial", "partial", "partial"}) == "no error");
}

TEST_CASE("a missing-value code is a customary value far from the others") {
  Generator generator(4);
  const auto find_code = [&](int family, const Column& codes) {
    Column values = draw_table(generator, 60, 1, family)[0].values;
    values.insert(values.begin() + 7, codes.begin(), codes.end());
    return find_missing_code(values);
  };
  for (const double code : {-999.0, 999.0, -99.0, 9999.0, 999.9, -32768.0, 1e20}) {
    CAPTURE(code);
    CHECK(find_code(2, {code}) == 7U);
  }
  CHECK(find_code(2, {-1, -1}) == 7U);
  CHECK(find_code(6, {98, 99}).has_value());
  CHECK(find_code(6, {-99, 99}).has_value());
  CHECK(find_code(6, {9, 9, 9, 9, 9, 9}) == 7U);
  CHECK(find_code(1, {static_cast<double>(-99.9F)}) == 7U);

  CHECK_FALSE(find_code(2, {99, 99, 99}));
  CHECK_FALSE(find_code(2, {998.5}));
  CHECK_FALSE(find_code(4, {-1, -1, -1, -1, -1, -1, -1, -1}));
  CHECK_FALSE(find_missing_code(Column{0, 1, 3, 9, 9, 3, 1, 9, 9, 9, 0, 9, 9, 9, 9, 1, 3, 9}));
}

TEST_CASE("identifiers are distinguished from measurements by name or by content") {
  Generator generator(5);
  Column shuffled(40);
  std::ranges::iota(shuffled, 101);
  std::ranges::shuffle(shuffled, generator);
  CHECK(is_identifier_column("x", shuffled));
  CHECK(is_identifier_column("x", Column{41, 42, 43, 44, 7, 8, 9, 10}));
  CHECK(is_identifier_column("Subject", Column{3, 3, 8, 8, 5, 5}));
  CHECK(is_identifier_column("Case No.", Column{41, 402, 73, 144, 7, 80, 19, 310}));
  Column record_numbers(100);
  std::ranges::generate(record_numbers, [&] { return 1000000 + generator() % 9000000; });
  CHECK(is_identifier_column("x", record_numbers));

  std::normal_distribution<double> normal(5e6, 5e5);
  Column cell_counts(100);
  std::ranges::generate(cell_counts, [&] { return std::round(normal(generator)); });
  CHECK_FALSE(is_identifier_column("x", cell_counts));
  CHECK_FALSE(is_identifier_column("COVID", Column{0, 1, 1, 0, 1}));
  CHECK_FALSE(is_identifier_column("LIPID", Column{2.5, 1.1, 3}));
  CHECK_FALSE(is_identifier_column("age", Column{30, 31, 32, 33, 35, 36, 37, 38}));
}
