#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/csv.hpp"
#include "io/csv_fields.hpp"

namespace sotto::csv {

/// The separator of a file with one column. Text files do not hold this byte.
inline constexpr char kNoSeparator = '\0';
/// The separator and the header are inferred from this many records.
inline constexpr std::size_t kSampleRecords = 200;

/// The records of a file, without comments and empty rows. Offsets fit because of kMaxInputBytes.
struct Records {
  char separator = kNoSeparator;
  std::string characters;
  std::vector<std::uint32_t> field_starts{0};
  std::vector<std::uint32_t> record_starts{0};
  std::vector<std::uint32_t> lines;
  /// The last comment above the first record, which is where NumPy writes a header.
  std::string comment;
  /// The comments that start with a digit, which may be rows named like "#2", and their lines.
  std::vector<std::pair<std::uint32_t, std::string>> numbered_comments;
  /// The mark that is decimal in "1.200" or "1,200", or 0 if neither can be presumed to be.
  char default_decimal_mark = '.';
  /// The line of an unterminated quote, at which parsing stopped.
  std::optional<std::size_t> unterminated_quote_line;

  [[nodiscard]] std::size_t size() const { return lines.size(); }
  [[nodiscard]] std::size_t width(std::size_t record) const {
    return record_starts[record + 1] - record_starts[record];
  }
  /// Returns field `index` of `record`, or an empty string past its end.
  [[nodiscard]] std::string_view field(std::size_t record, std::size_t index) const;
  [[nodiscard]] std::size_t count(std::size_t record, bool (*predicate)(std::string_view)) const;
};

/// Parses up to `max_records` records. A space as `separator` matches any run of spaces and tabs.
Records split(std::string_view text, char separator,
              std::size_t max_records = std::numeric_limits<std::size_t>::max());

/// Splits a file at the separator that it declares, or else at a detected one.
Records read_records(const InputFile& file, Visibility visibility);

/// A data field for a message: its excerpt, or "the value" if it is confidential.
std::string quote_value(std::string_view field, Visibility visibility);

/// The header, if there is one, and the first record of data.
struct Heading {
  std::vector<std::string> names;
  std::size_t first_record = 0;
};
Heading find_heading(const Records& records, Visibility visibility);
/// Throws InputError if `heading`, such as "about 0.5", may be a vector's first value.
void check_heading(std::string_view heading, const std::string& origin, Visibility visibility);

/// A number with a decimal point or comma. It may be infinite, or NaN if a double cannot hold it.
std::optional<double> parse_number(std::string_view field);
/// Whether a field is meant as data, even if invalid ("NA", "<0.001"), and so is not a heading.
bool is_datum(std::string_view field);

/// Infers Records::default_decimal_mark from the separator and the first numbers of `records`.
char infer_decimal_mark(const Records& records);

struct NumberFormat {
  /// As Records::default_decimal_mark.
  char default_mark = '.';
  Visibility visibility = Visibility::quotable;
  NumberRules rules{};
};

/// Parses `count` fields that share a decimal mark. `field` returns a field by index, and
/// `format_location` returns the prefix of an error message about it.
std::vector<double> parse_numbers(std::size_t count, const NumberFormat& format,
                                  const std::function<std::string_view(std::size_t)>& field,
                                  const std::function<std::string(std::size_t)>& format_location);

/// Returns `text` without leading and trailing whitespace, including non-breaking and zero-width
/// spaces.
std::string_view trimmed(std::string_view text);

}  // namespace sotto::csv
