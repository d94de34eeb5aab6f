#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <format>
#include <numbers>

#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"

namespace sotto::csv {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// Whether the mark in a number such as 1,234 or 12.500 could group thousands.
bool could_be_thousands_separator(std::string_view field, std::size_t mark) {
  const std::size_t first = field.find_first_of("0123456789");
  return mark > first && mark - first <= 3 && field[first] != '0' && field.size() == mark + 4 &&
         std::ranges::all_of(field.substr(mark + 1), is_digit);
}

void replace_all(std::string& text, std::string_view from, char to) {
  std::size_t output_size = 0;
  for (std::size_t position = 0; position < text.size(); ++output_size) {
    const bool is_match = std::string_view(text).substr(position).starts_with(from);
    text[output_size] = is_match ? to : text[position];
    position += is_match ? from.size() : 1;
  }
  text.resize(output_size);
}

/// #DIV/0!, #NAME?, #N/A and their like, in any of a spreadsheet's languages.
bool is_error_value(std::string_view field) {
  const auto is_prose = [](char c) { return c == ' ' || (c >= 'a' && c <= 'z'); };
  if (!field.starts_with('#') || std::ranges::any_of(field, is_prose)) return false;
  if (field.size() == 4 && field[2] == '/') return true;
  return field.size() > 3 && (field.ends_with('!') || field.ends_with('?'));
}

std::string describe_bad_number(std::string_view field, Visibility visibility) {
  if (field.empty()) return "a value is missing";
  return quote_value(field, visibility) +
         (is_number(field) ? " is not a finite number that a double can hold"
                           : " is not a number; write plain numbers such as 1200, 0.05 or 1e-8");
}

}  // namespace

std::optional<double> parse_number(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  std::string normalized;
  if (std::ranges::any_of(field, [](char c) { return c == ',' || c == '\xE2'; })) {
    if (field.starts_with(',') || field.ends_with(',')) return {};
    normalized = field;
    std::ranges::replace(normalized, ',', '.');
    // Typeset tables have a true minus sign, and word processors an en dash.
    for (const char* minus : {"\u2212", "\u2013"}) replace_all(normalized, minus, '-');
    field = normalized;
  }
  double number = std::numeric_limits<double>::quiet_NaN();
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  if (error == std::errc::invalid_argument || end != field.data() + field.size()) return {};
  return number;
}

bool is_number(std::string_view field) {
  return parse_number(field).has_value();
}

bool is_missing(std::string_view field) {
  // In normalised form, in which "_" stands for "-" and ".".
  static constexpr auto kMarkers = std::to_array<std::string_view>(
      {"", "na", "n/a", "n_a_", "<na>", "nan", "_nan", "null", "none", "missing", "_", "__",
       "\u2013", "\u2014", "?", "#n/a", "#nv", "#null!"});
  return std::ranges::contains(kMarkers, folded(field));
}

double parse_logarithm(std::string_view field) {
  const std::size_t exponent_index = std::min(field.find_first_of("eE"), field.size());
  const double mantissa = parse_number(field.substr(0, exponent_index)).value_or(NAN);
  if (exponent_index == field.size()) return std::log(mantissa);
  const double exponent = parse_number(field.substr(exponent_index + 1)).value_or(NAN);
  return std::log(mantissa) + exponent * std::numbers::ln10;
}

bool is_notes_name(std::string_view name) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"note", "notes", "comment", "comments", "remarks"});
  return std::ranges::contains(kNames, folded(name));
}

bool is_datum(std::string_view field) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"na",      "n/a",   "<na>",   "_",      "\u2013", "\u2014", "?",       "none",
       "missing", "n_s_",  "n_d_",   "n_a_",   "#n/a",   "#nv",    "#div/0!", "#value!",
       "#num!",   "#ref!", "#name?", "#null!", "true",   "false",  "yes",     "no"});
  if (is_number(field) || is_error_value(field) || field.starts_with("Err:")) return true;
  if (std::ranges::contains(kWords, folded(field))) return true;
  if (field >= "\uFF10" && field < "\uFF1A") return true;  // Starts with a full-width digit.
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto digit = std::ranges::find_if(field, is_digit);
  return digit != field.end() && !field.starts_with('#') &&
         std::none_of(field.begin(), digit, is_letter) &&
         std::count_if(digit, field.end(), is_letter) <= 2;
}

char infer_decimal_mark(const Records& records) {
  // Spreadsheets separate by semicolons where the comma is the decimal mark.
  const char expected_mark = records.separator == ';' ? ',' : '.';
  bool has_other_mark = false;
  for (std::size_t record = 0; record < std::min(records.size(), kSampleRecords); ++record) {
    for (std::size_t i = 0; i < std::min(records.width(record), kSampleRecords); ++i) {
      const std::string_view field = records.field(record, i);
      const std::size_t position = field.find_first_of(".,");
      if (position == std::string_view::npos || !is_number(field) ||
          could_be_thousands_separator(field, position))
        continue;
      if (field[position] == expected_mark) return expected_mark;
      has_other_mark = true;
    }
  }
  return has_other_mark ? '\0' : expected_mark;
}

std::vector<double> parse_numbers(std::size_t count, const NumberFormat& format,
                                  const std::function<std::string_view(std::size_t)>& field,
                                  const std::function<std::string(std::size_t)>& format_location) {
  const auto quote = [&](std::size_t i) { return quote_value(field(i), format.visibility); };
  std::vector<double> numbers(count);
  std::size_t first_marked = count;
  char mark = '.';
  bool is_certainly_decimal = false;
  bool has_round_thousands = false;
  bool has_bare_tens = false;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view text = field(i);
    std::optional<double> number = parse_number(text);
    if (!number || !std::isfinite(*number)) {
      const bool has_no_value = is_missing(text);
      if (has_no_value && format.rules.allows_missing) {
        numbers[i] = NAN;
        continue;
      }
      if (has_no_value || !number || std::isinf(*number) || !format.rules.allows_any_exponent) {
        throw InputError(format_location(i) + ": " + describe_bad_number(text, format.visibility));
      }
      number = 0;
    }
    numbers[i] = *number + 0.0;  // -0 is 0
    const std::size_t position = text.find_first_of(".,");
    has_bare_tens = has_bare_tens || (position == std::string_view::npos && numbers[i] >= 10);
    if (position == std::string_view::npos) continue;
    has_round_thousands = has_round_thousands || text.ends_with("000");
    if (first_marked == count) {
      first_marked = i;
      mark = text[position];
    }
    if (text[position] != mark) {
      throw InputError(std::format(
          "{}: {} and {} at {} mix commas and points; use one decimal mark and no "
          "thousands separators",
          format_location(i), quote(i), quote(first_marked), format_location(first_marked)));
    }
    is_certainly_decimal = is_certainly_decimal || !could_be_thousands_separator(text, position);
  }
  // A file that writes one as 1.000 also writes 500.000, so next to a plain 500 it may mean a
  // thousand.
  const bool is_ambiguous = mark != format.default_mark || (has_round_thousands && has_bare_tens);
  if (first_marked < count && !is_certainly_decimal && is_ambiguous) {
    throw InputError(std::format(
        "{}: {} is ambiguous, as its '{}' may mark decimals or thousands; remove the thousands "
        "separators, or add a 0 to the decimals",
        format_location(first_marked), quote(first_marked), mark));
  }
  return numbers;
}

std::string_view trimmed(std::string_view text) {
  static constexpr auto kSpaces =
      std::to_array<std::string_view>({" ", "\t", "\u00A0", "\u202F", "\u200B", "\uFEFF"});
  const auto is_visible = [](char c) { return c > ' ' && c < '\x7F'; };
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    if (text.empty() || (is_visible(text.front()) && is_visible(text.back()))) break;
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string folded(std::string_view name) {
  std::string text(name);
  replace_all(text, "\u00A0", ' ');
  for (char& c : text) {
    const bool is_word_separator = c == ' ' || c == '-' || c == '.';
    c = is_word_separator ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return text;
}

std::string quote_excerpt(std::string_view field) {
  constexpr std::size_t kMaxLength = 60;
  std::size_t end = std::min(field.size(), kMaxLength);
  while (end > 0 && end < field.size() && (field[end] & 0xC0) == 0x80)
    --end;  // Inside a character.
  return std::format("'{}{}'", field.substr(0, end), end < field.size() ? "..." : "");
}

std::string quote_value(std::string_view field, Visibility visibility) {
  return visibility == Visibility::confidential ? "the value" : quote_excerpt(field);
}

}  // namespace sotto::csv
