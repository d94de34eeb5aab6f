// Locates a table's header and its first row of data.

#include <algorithm>
#include <format>
#include <map>

#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"

namespace sotto::csv {
namespace {

bool is_filled(std::string_view field) {
  return !field.empty();
}

std::vector<std::string> copy_fields(const Records& records, std::size_t record) {
  std::vector<std::string> fields(records.width(record));
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = records.field(record, i);
  return fields;
}

/// pandas labels unnamed columns ",0,1,...", above an index that starts at 0.
bool is_pandas_header(const Records& records, std::size_t record) {
  for (std::size_t i = 1; i < records.width(record); ++i) {
    if (records.field(record, i) != std::to_string(i - 1)) return false;
  }
  return records.width(record) > 1 && records.field(record, 0).empty() &&
         record + 1 < records.size() && !records.field(record + 1, 0).empty();
}

/// Whether a record names the numbers below it, though some names, like "95% CI", look like data.
bool is_numeric_header(const Records& records, std::size_t record) {
  if (record + 1 == records.size() || records.count(record, is_number) > 0) return false;
  for (std::size_t i = 0; i < records.width(record); ++i) {
    const std::string_view name = records.field(record, i);
    if (!name.empty() && !is_datum(name) && is_number(records.field(record + 1, i))) {
      return true;
    }
  }
  return false;
}

/// Whether a record of text directly below a header is an invalid data row, such as "A,about 50",
/// and not a second header. A confidential row must never be quoted as a header, so there it is
/// enough that the next row has text too.
bool is_invalid_data_row(const Records& records, std::size_t record, Visibility visibility) {
  for (std::size_t i = 0; i < records.width(record); ++i) {
    const std::string_view field = records.field(record, i);
    const std::string_view below = records.field(record + 1, i);
    if (field.empty() || below.empty()) continue;
    if (!is_number(below)) {
      if (visibility == Visibility::confidential) return true;
    } else if (is_missing(field) ||
               (field.contains(' ') && is_number(field.substr(field.rfind(' ') + 1)))) {
      return true;
    }
  }
  return false;
}

}  // namespace

void check_heading(std::string_view heading, const std::string& origin, Visibility visibility) {
  const std::size_t digit_index = heading.find_first_of("0123456789");
  if (digit_index == std::string_view::npos || !is_number(heading.substr(digit_index))) return;
  if (heading.find_first_of(".,", digit_index) == std::string_view::npos) return;
  throw InputError(
      std::format("{}: {} may be a name or a value; reword it, or write a plain number", origin,
                  quote_value(heading, visibility)));
}

// The header is the last of the non-numeric rows with the most fields above the first complete data
// row.
Heading find_heading(const Records& records, Visibility visibility) {
  const std::size_t sampled_count = std::min(records.size(), kSampleRecords);
  const auto count_filled = [&](std::size_t record) { return records.count(record, is_filled); };
  const auto has_data = [&](std::size_t record) {
    return records.count(record, is_datum) > 0 && !is_pandas_header(records, record) &&
           !is_numeric_header(records, record);
  };
  std::size_t first_data = 0;
  while (first_data < sampled_count && !has_data(first_data)) ++first_data;
  const bool has_no_data = first_data == sampled_count;

  std::map<std::size_t, std::size_t> fields_by_count;
  for (std::size_t record = 0; record < sampled_count; ++record) {
    if (has_no_data || has_data(record))
      fields_by_count[count_filled(record)] += count_filled(record);
  }
  const std::size_t typical_width =
      std::ranges::max_element(fields_by_count, {}, [](const auto& entry) {
        return entry.second;
      })->first;
  std::size_t first_complete = 0;
  while (count_filled(first_complete) < typical_width || !(has_no_data || has_data(first_complete)))
    ++first_complete;
  if (has_no_data) return {copy_fields(records, first_complete), first_complete + 1};

  Heading heading{{}, first_data};
  // Row names have no name of their own, but one word above a lone row is a title.
  std::size_t min_width =
      typical_width > 2 || (typical_width == 2 && first_complete + 1 < records.size())
          ? typical_width - 1
          : typical_width;
  for (std::size_t record = 0; record < first_complete; ++record) {
    if (has_data(record) || count_filled(record) < min_width) continue;
    // Text below a row of data is a header only if it is wider: "Year,2024" may be a title.
    if (record > first_data && count_filled(record) <= count_filled(first_data)) continue;
    const bool follows_header =
        record > 0 && heading.first_record == record && !heading.names.empty() &&
        records.lines[record - 1] + 1 == records.lines[record] &&
        count_filled(record - 1) >= std::max<std::size_t>(2, count_filled(record));
    if (follows_header && is_invalid_data_row(records, record, visibility)) break;
    min_width = std::min(count_filled(record), typical_width);
    heading = {copy_fields(records, record), record + 1};
  }
  if (heading.names.empty() && typical_width > 1) {
    const Records comment = split(records.comment, records.separator);
    if (comment.size() == 1 && comment.width(0) == typical_width)
      heading.names = copy_fields(comment, 0);
  }
  // R leaves out the field above its row names. Between commas, a decimal comma is likelier.
  if (!heading.names.empty() && heading.names.size() + 1 == typical_width &&
      (records.separator != ',' || typical_width == 2)) {
    heading.names.insert(heading.names.begin(), "");
  }
  return heading;
}

}  // namespace sotto::csv
