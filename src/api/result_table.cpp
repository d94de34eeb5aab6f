#include <format>
#include <utility>

#include "api/studies.hpp"
#include "results/export.hpp"
#include "sotto/api/study.hpp"

namespace sotto {
namespace {

const Column& get_table_column(const Table& table, std::string_view name) {
  if (const Column* column = table.find(name)) return *column;
  throw std::out_of_range(std::format("the results have no column '{}'", name));
}

}  // namespace

ResultTable::ResultTable(Table table) : table_(std::make_shared<const Table>(std::move(table))) {}

std::size_t ResultTable::get_row_count() const {
  return table_->cells();
}

std::vector<GridAxis> ResultTable::get_axes() const {
  return to_grid_axes(table_->axes);
}

std::vector<std::string> ResultTable::get_column_names() const {
  std::vector<std::string> names;
  names.reserve(table_->columns.size());
  for (const Column& column : table_->columns) names.push_back(column.name);
  return names;
}

bool ResultTable::is_numeric(std::string_view column) const {
  return !get_table_column(*table_, column).is_text();
}

std::span<const double> ResultTable::get_numbers(std::string_view column) const {
  if (is_numeric(column)) return get_table_column(*table_, column).numbers;
  throw std::out_of_range(std::format("the column '{}' holds strings, not numbers", column));
}

std::span<const std::string> ResultTable::get_strings(std::string_view column) const {
  if (!is_numeric(column)) return get_table_column(*table_, column).texts;
  throw std::out_of_range(std::format("the column '{}' holds numbers, not strings", column));
}

std::span<const double> ResultTable::get_roc_curve(std::size_t row) const {
  return table_->roc.at(row);
}

void ResultTable::write_csv(std::ostream& out) const {
  sotto::write_csv(*table_, out);
}

void ResultTable::write_summary(std::ostream& out) const {
  print_table(*table_, out);
}

ResultTable read_results(const std::filesystem::path& path) {
  const ResultStore store = open_results(path);
  return ResultTable(store.table(*store.get_manifest()));
}

}  // namespace sotto
