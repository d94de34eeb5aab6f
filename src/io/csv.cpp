#include "io/csv.hpp"

#include <algorithm>
#include <format>

#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/key.hpp"

namespace sotto {
namespace {

using csv::Records;

/// Throws InputError if the field count of `record` would misalign its values with the `width`
/// columns.
void check_width(const Records& records, std::size_t record, std::size_t width,
                 const std::string& file_name) {
  std::size_t used = records.width(record);
  while (records.separator != ' ' && used > width && records.field(record, used - 1).empty())
    --used;
  if (used == width || (used < width && records.separator != ' ')) return;
  throw InputError(
      std::format("{}:{}: the row has {} values, but the table has {} columns{}", file_name,
                  records.lines[record], used, width,
                  used > width ? "; put quotes around a value that holds the separator" : ""));
}

/// Throws InputError for a comment that may be a row with a name such as "#2", which would
/// otherwise be dropped.
void check_comments(const Records& records, const csv::Heading& heading,
                    const std::string& file_name, Visibility visibility) {
  const bool has_rows = heading.first_record < records.size();
  if (has_rows && csv::is_datum(records.field(heading.first_record, 0))) return;
  const std::size_t width = records.width(heading.first_record - (has_rows ? 0 : 1));
  for (const auto& [line, text] : records.numbered_comments) {
    const Records row = csv::split(text, records.separator);
    if (row.size() != 1 || row.width(0) != width || !csv::is_number(row.field(0, width - 1)) ||
        width == 1) {
      continue;
    }
    throw InputError(std::format(
        "{}:{}: {} may be a name or a comment; put quotes around a name, or a space after the # of "
        "a comment",
        file_name, line, csv::quote_value(std::string("#").append(row.field(0, 0)), visibility)));
  }
}

}  // namespace

CsvTable::CsvTable(const InputFile& file, Rows shape, Visibility visibility)
    : file_name_(file.name),
      visibility_(visibility),
      records_(std::make_shared<Records>(csv::read_records(file, visibility))) {
  const Records& records = *records_;
  if (records.size() == 0) throw InputError(file_name_ + ": the file holds no values");
  const csv::Heading heading = csv::find_heading(records, visibility);
  check_comments(records, heading, file_name_, visibility);
  first_record_ = heading.first_record;
  if (rows() == 0) {
    throw InputError(std::format("{}:{}: there are no values below {}", file_name_,
                                 records.lines.back(),
                                 csv::quote_value(heading.names.front(), visibility)));
  }

  const bool has_header = !heading.names.empty();
  std::vector<bool> used(has_header ? heading.names.size() : records.width(first_record_));
  for (std::size_t record = first_record_; record < records.size(); ++record) {
    if (shape == Rows::ragged && !has_header)
      used.resize(std::max(used.size(), records.width(record)));
    if (shape == Rows::even || records.width(record) > used.size()) {
      check_width(records, record, used.size(), file_name_);
    }
    for (std::size_t i = 0; i < std::min(used.size(), records.width(record)); ++i) {
      if (!records.field(record, i).empty()) used[i] = true;
    }
  }
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (!used[i] && (!has_header || heading.names[i].empty())) continue;
    fields_.push_back(i);
    if (has_header) names_.push_back(heading.names[i]);
  }
  if (fields_.empty()) throw InputError(file_name_ + ": the file holds no values");
  if (columns() == 1 && has_header && first_record_ > 0) {
    csv::check_heading(
        names_[0], std::format("{}:{}", file_name_, records.lines[first_record_ - 1]), visibility);
  }
}

std::size_t CsvTable::rows() const {
  return records_->size() - first_record_;
}

std::optional<std::size_t> CsvTable::find(std::string_view name) const {
  const std::string normalized_name = csv::folded(name);
  std::optional<std::size_t> index;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (csv::folded(names_[i]) != normalized_name) continue;
    if (index) throw InputError(std::format("{}: two columns are named '{}'", file_name_, name));
    index = i;
  }
  return index;
}

std::size_t CsvTable::column(std::string_view name) const {
  if (const auto index = find(name)) return *index;
  if (names_.empty()) {
    throw InputError(std::format("{}: a header line naming the column '{}' must be above this row",
                                 origin(0), name));
  }
  constexpr std::size_t kMaxListedNames = 20;
  std::string name_list;
  for (std::size_t i = 0; i < std::min(names_.size(), kMaxListedNames); ++i) {
    name_list += (i == 0 ? "" : ", ") + csv::quote_excerpt(names_[i]);
  }
  throw InputError(std::format("{}: there is no column '{}' among {}{}{}", file_name_, name,
                               name_list, names_.size() > kMaxListedNames ? ", ..." : "",
                               format_spelling_hint(name, names_)));
}

std::string CsvTable::format_column(std::size_t column) const {
  const bool is_named = !names_.empty() && !names_[column].empty();
  return is_named ? csv::quote_excerpt(names_[column]) : std::to_string(fields_[column] + 1);
}

bool CsvTable::has_number(std::size_t column) const {
  for (std::size_t row = 0; row < rows(); ++row) {
    if (csv::is_number(text(row, column))) return true;
  }
  return false;
}

std::vector<double> CsvTable::numbers(std::size_t column, NumberRules rules) const {
  return csv::parse_numbers(
      rows(), {records_->default_decimal_mark, visibility_, rules},
      [&](std::size_t row) { return text(row, column); },
      [&](std::size_t row) { return format_location(row, column); });
}

std::vector<double> CsvTable::numbers(std::string_view name) const {
  return numbers(column(name));
}

std::vector<double> CsvTable::parse_cells(std::size_t count,
                                          const std::function<CellIndex(std::size_t)>& get_cell,
                                          NumberRules rules) const {
  return csv::parse_numbers(
      count, {records_->default_decimal_mark, visibility_, rules},
      [&](std::size_t i) {
        const CellIndex cell = get_cell(i);
        return text(cell.row, cell.column);
      },
      [&](std::size_t i) { return format_location(get_cell(i).row, get_cell(i).column); });
}

std::vector<std::string> CsvTable::texts(std::size_t column) const {
  std::vector<std::string> strings(rows());
  for (std::size_t row = 0; row < strings.size(); ++row) {
    strings[row] = text(row, column);
    if (strings[row].empty())
      throw InputError(format_location(row, column) + ": a value is missing");
  }
  return strings;
}

std::vector<std::string> CsvTable::texts(std::string_view name) const {
  return texts(column(name));
}

std::string_view CsvTable::text(std::size_t row, std::size_t column) const {
  return records_->field(first_record_ + row, fields_.at(column));
}

std::size_t CsvTable::line(std::size_t row) const {
  return records_->lines.at(first_record_ + row);
}

std::string CsvTable::origin(std::size_t row) const {
  return std::format("{}:{}", file_name_, line(row));
}

std::string CsvTable::format_location(std::size_t row, std::size_t column) const {
  return std::format("{}: column {}", origin(row), format_column(column));
}

}  // namespace sotto
