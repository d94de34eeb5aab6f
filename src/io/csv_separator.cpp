#include <algorithm>
#include <format>

#include "io/csv.hpp"
#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"

namespace sotto::csv {
namespace {

/// The number of numeric fields that a candidate separator yields in a file's first records.
struct SeparatorTrial {
  SeparatorTrial(std::string_view text, char separator)
      : records(split(text, separator, kSampleRecords)) {
    for (std::size_t record = 0; record < records.size(); ++record) {
      if (records.width(record) == 1 && separator != kNoSeparator) continue;
      const std::size_t match_count = records.count(record, is_number);
      number_count += match_count;
      if (match_count == records.width(record)) numeric_row_field_count += match_count;
    }
  }

  Records records;
  std::size_t number_count = 0;
  std::size_t numeric_row_field_count = 0;
};

/// Distinguishes one column with decimal commas from two columns of integers.
bool is_decimal_column(const Records& lines, const Records& by_comma, const std::string& name,
                       Visibility visibility) {
  std::size_t first = 0;
  while (first < by_comma.size() && by_comma.count(first, is_number) == 0) ++first;
  if (lines.size() != by_comma.size()) return false;
  if (first > 0 && by_comma.width(first - 1) > 1) return false;
  bool has_decimal_evidence = false;
  bool all_below_one = true;
  for (std::size_t record = first; record < lines.size(); ++record) {
    const std::string_view line = lines.field(record, 0);
    if (line.contains(',') && !is_number(line)) return false;
    const std::string_view integer_part = by_comma.field(record, 0);
    const std::string_view fraction = by_comma.field(record, 1);
    has_decimal_evidence = has_decimal_evidence || fraction.empty() || integer_part == "-0" ||
                           (fraction.size() > 1 && fraction.starts_with('0'));
    all_below_one = all_below_one && integer_part == "0";
  }
  if (has_decimal_evidence) return true;
  const bool is_single_line = first + 1 == lines.size();
  if (!is_single_line && (first > 0 || all_below_one)) return true;
  // A single line is a row, unless it is like "0,25" below a possible header.
  if (is_single_line && (first == 0 || !all_below_one)) return false;
  throw InputError(std::format(
      "{}:{}: {} is ambiguous, as it may be one number with a decimal comma or two numbers; add a "
      "header line that names the columns, or use decimal points",
      name, lines.lines[first], quote_value(lines.field(first, 0), visibility)));
}

char detect_separator(std::string_view text, const std::string& name, Visibility visibility) {
  const SeparatorTrial none(text, kNoSeparator);
  const SeparatorTrial tab(text, '\t');
  const SeparatorTrial semicolon(text, ';');
  const SeparatorTrial comma(text, ',');
  const SeparatorTrial space(text, ' ');
  const std::size_t best = std::max({none.number_count, tab.number_count, semicolon.number_count,
                                     comma.number_count, space.numeric_row_field_count});
  // Commas and spaces also occur within fields, so an earlier candidate wins with over half of the
  // best count.
  const auto is_competitive = [best](std::size_t number_count) { return 2 * number_count > best; };
  if (is_competitive(semicolon.number_count)) return ';';
  if (is_competitive(tab.number_count) && tab.number_count >= space.numeric_row_field_count)
    return '\t';
  if (is_competitive(space.numeric_row_field_count)) return ' ';
  if (is_competitive(comma.number_count)) {
    return is_decimal_column(none.records, comma.records, name, visibility) ? kNoSeparator : ',';
  }
  if (is_competitive(none.number_count) && 2 * none.number_count >= space.number_count)
    return kNoSeparator;
  for (const SeparatorTrial* trial : {&tab, &semicolon, &comma}) {
    const Records& records = trial->records;
    if (records.size() > 0 && records.width(records.size() - 1) > 1) return records.separator;
  }
  return space.number_count > 0 ? ' ' : kNoSeparator;
}

}  // namespace

Records read_records(const InputFile& file, Visibility visibility) {
  std::string_view text = *file.contents;
  if (text.size() > kMaxInputBytes) throw InputError(file.name + ": larger than the limit of 1 GB");
  if (text.contains('\0')) {
    throw InputError(file.name +
                     ":1: this is UTF-16 or a binary file, such as a workbook; save it as CSV in "
                     "UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

  // Excel's "sep=;" line. Its line end stays, so that the other lines keep their numbers.
  const std::size_t start = text.starts_with('"') ? 1 : 0;
  const bool declared = text.size() > start + 4 && folded(text.substr(start, 4)) == "sep=";
  char separator = declared ? text[start + 4] : '\n';
  if (declared) text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  // An editor that trims lines leaves "sep=" of a tab.
  if (separator == '\n' || separator == '\r') {
    separator = detect_separator(text, file.name, visibility);
  }

  Records records = split(text, separator);
  if (records.unterminated_quote_line) {
    throw InputError(std::format("{}:{}: a quote (\") opens a value and does not close it",
                                 file.name, *records.unterminated_quote_line));
  }
  records.default_decimal_mark = infer_decimal_mark(records);
  return records;
}

}  // namespace sotto::csv
