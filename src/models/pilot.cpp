#include "models/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "models/columns.hpp"
#include "models/pilot_columns.hpp"
#include "random/row_picker.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Scales `numbers` to mean 0 and variance 1, and returns their original mean and standard
/// deviation.
std::pair<double, double> standardize(std::vector<double>& numbers) {
  const auto count = static_cast<double>(numbers.size());
  // Scaling by a power of 2 is exact, and prevents overflow and underflow of the squares.
  const auto [min, max] = std::ranges::minmax(numbers);
  const int exponent = std::max(-1000, std::ilogb(std::max(-min, max)));
  for (const double factor = std::ldexp(1.0, -exponent); double& x : numbers) x *= factor;
  // The second pass removes the rounding error of a mean that is much larger than the spread.
  double total_shift = 0;
  for (int pass = 0; pass < 2; ++pass) {
    const double mean = std::ranges::fold_left(numbers, 0.0, std::plus()) / count;
    for (double& x : numbers) x -= mean;
    total_shift += mean;
  }
  const double sd =
      std::sqrt(std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0) / count);
  for (double& x : numbers) x /= sd;
  return {std::ldexp(total_shift, exponent), std::ldexp(sd, exponent)};
}

}  // namespace

Pilot read_pilot(const InputFile& file, const Outcomes* outcomes) {
  auto [columns, summary] = read_pilot_columns(file, outcomes);
  const std::size_t row_count = columns[0].numbers.size();
  const std::size_t column_count = columns.size();
  std::vector<std::string> labels(column_count);
  std::vector<std::size_t> column_indices(column_count);
  std::vector<double> sds(column_count);
  std::vector<double> means(column_count);
  std::vector<Description> identifiers(column_count);
  std::vector<ColumnSupport> supports(column_count);
  std::vector<double> table;
  table.reserve(row_count * column_count);
  for (std::size_t i = 0; i < column_count; ++i) {
    DataColumn column = std::move(columns[i]);
    labels[i] = column.label;
    column_indices[i] = column.index;
    supports[i] = infer_support(column.numbers);
    identifiers[i] = std::move(column.identifier);
    std::tie(means[i], sds[i]) = standardize(column.numbers);
    table.append_range(column.numbers);
  }

  Pilot pilot{row_count,
              std::move(column_indices),
              std::move(sds),
              {compute_mean_products(table, column_count), column_count}};
  if (pilot.whitening.is_singular()) {
    throw InputError(
        std::format("{}: the covariance is singular: of the columns {}, one follows from the rest; "
                    "leave it out",
                    file.name, pilot.whitening.format_dependent_labels(labels, 1e-4)));
  }
  pilot.by_column.resize(table.size() + RowPicker::kTablePadding);
  pilot.whitening.whiten_table(table, pilot.by_column);
  table = std::vector<double>();
  pilot.by_row.resize(pilot.by_column.size());
  for (std::size_t row = 0; row < row_count; ++row) {
    for (std::size_t i = 0; i < column_count; ++i) {
      pilot.by_row[row * column_count + i] = pilot.by_column[i * row_count + row];
    }
  }
  pilot.digest = compute_digest<float>(pilot.by_row);
  pilot.labels = std::move(labels);
  pilot.supports = std::move(supports);
  pilot.summary = std::move(summary);
  pilot.column_identifiers = std::move(identifiers);
  pilot.means = std::move(means);
  return pilot;
}

const Description& Pilot::describe() const {
  if (description) return *description;
  // The matrix is symmetric, so its columns are its rows.
  const std::vector<double> matrix = whitening.compute_inverse_root();
  std::vector<Description> matrix_rows;
  matrix_rows.reserve(dimension());
  for (std::size_t i = 0; i < dimension(); ++i) {
    matrix_rows.push_back(
        Description::make_array(std::span(matrix).subspan(i * dimension(), dimension())));
  }
  return description.emplace(Description::make_typed(
      "table_row", {{"columns", Description::make_array(column_identifiers)},
                    {"means", Description::make_array(means)},
                    {"standard_deviations", Description::make_array(sds)},
                    {"whitening", Description::make_array(matrix_rows)}}));
}

}  // namespace sotto
