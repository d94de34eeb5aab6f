#include "io/data_table.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <format>
#include <utility>

#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// A signature that no text file starts with.
constexpr std::string_view kPackedSignature = "\x89SOTTAB\n";

}  // namespace

void check_data_size(const std::string& file_name, std::size_t row_count,
                     std::size_t column_count) {
  if (row_count <= kMaxDataRows && column_count <= kMaxDataEntries &&
      row_count * column_count <= kMaxDataEntries) {
    return;
  }
  throw InputError(std::format(
      "{}: it has {} rows of {} columns, but the limits are {} rows and {} entries; a random "
      "sample of its rows will serve as well",
      file_name, row_count, column_count, kMaxDataRows, kMaxDataEntries));
}

TablePacker::TablePacker(std::size_t row_count) : bytes_(kPackedSignature) {
  add_count(row_count);
}

void TablePacker::add_count(std::size_t count) {
  const std::uint64_t word = count;
  bytes_.append(reinterpret_cast<const char*>(&word), sizeof word);
}

void TablePacker::add(std::string_view name, std::span<const double> numbers) {
  add_count(name.size());
  bytes_ += name;
  add_count(numbers.size_bytes());
  bytes_.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

DataTable::DataTable(const InputFile& file) : file_(file) {
  const std::string_view bytes = *file.contents;
  if (bytes.starts_with(kPackedSignature)) {
    unpack(bytes.substr(kPackedSignature.size()));
    return;
  }
  row_count_ = csv_.emplace(file, CsvTable::Rows::even, Visibility::confidential).rows();
  names_ = csv_->names();
  names_.resize(csv_->columns());
}

void DataTable::unpack(std::string_view bytes) {
  const auto make_corruption_error = [&] {
    return InputError(file_.name + ": the packed table is corrupt");
  };
  const auto consume_bytes = [&](std::size_t size) {
    if (size > bytes.size()) throw make_corruption_error();
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  };
  const auto count = [&] {
    std::uint64_t word = 0;
    std::memcpy(&word, consume_bytes(sizeof word).data(), sizeof word);
    return word;
  };
  row_count_ = count();
  if (row_count_ == 0 || row_count_ > kMaxDataRows || bytes.empty()) throw make_corruption_error();
  while (!bytes.empty()) {
    names_.emplace_back(consume_bytes(count()));
    const std::size_t size = packed_.emplace_back(consume_bytes(count())).size();
    if (size != 0 && size != row_count_ * sizeof(double)) throw make_corruption_error();
  }
}

std::string DataTable::label(std::size_t column) const {
  return names_[column].empty() ? std::to_string(column + 1) : csv::quote_excerpt(names_[column]);
}

bool DataTable::is_text(std::size_t column) const {
  if (!csv_) return packed_[column].empty();
  bool has_values = false;
  for (std::size_t row = 0; row < row_count_; ++row) {
    const std::string_view text = csv_->text(row, column);
    if (csv::is_missing(text)) continue;
    if (csv::is_number(text)) return false;
    has_values = true;
  }
  return has_values;
}

std::vector<double> DataTable::numbers(std::size_t column) const {
  if (csv_) return csv_->numbers(column, {.allows_missing = true});
  std::vector<double> values(row_count_);
  std::memcpy(values.data(), packed_[column].data(), packed_[column].size());
  for (std::size_t row = 0; row < row_count_; ++row) {
    values[row] += 0.0;  // -0 is 0
    if (!std::isinf(values[row])) continue;
    throw InputError(
        std::format("{}: column {}: the value is infinite", format_origin(row), label(column)));
  }
  return values;
}

std::string DataTable::format_origin(std::size_t row) const {
  if (csv_) return csv_->origin(row);
  return std::format("{}: row {} (counting from 1)", file_.name, row + 1);
}

}  // namespace sotto
