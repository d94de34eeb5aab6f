#include "results/report/text.hpp"

#include <algorithm>
#include <boost/nowide/convert.hpp>
#include <cmath>
#include <format>

#include "sotto/core/value.hpp"

namespace sotto::report {
namespace {

/// The characters of `text`, with U+FFFD for invalid UTF-8 and for what XML forbids.
std::wstring decode_utf8(std::string_view text) {
  std::wstring characters = boost::nowide::widen(std::string(text));
  for (wchar_t& c : characters) {
    const bool blank = c == L'\n' || c == L'\r' || c == L'\t';
    if ((c < L' ' && !blank) || (c >= 0x7f && c < 0xa0) || c == 0xfffe || c == 0xffff) c = 0xfffd;
  }
  return characters;
}

std::wstring to_single_line(std::string_view text) {
  std::wstring characters = decode_utf8(text);
  std::ranges::replace_if(
      characters, [](wchar_t c) { return c < L' ' || c == 0x2028 || c == 0x2029; }, L' ');
  return characters;
}

double estimate_character_width(wchar_t c) {
  const auto among = [c](std::wstring_view set) { return set.contains(c); };
  if (among(L" ijlft.,:;'!|/\\I")) return 0.28;
  if (among(L"r-()[]{}`\"*")) return 0.35;
  if (among(L"mwMW@%…") || c >= 0x2e80) return 1;
  return (c >= L'A' && c <= L'Z') || c == L'&' ? 0.72 : 0.57;
}

bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char c : boost::nowide::narrow(decode_utf8(text))) {
    if (c == '&') {
      html += "&amp;";
    } else if (c == '<') {
      html += "&lt;";
    } else if (c == '>') {
      html += "&gt;";
    } else if (c == '"') {
      html += "&quot;";
    } else {
      html += c;
    }
  }
  return html;
}

std::string quote_gnuplot_string(std::string_view text) {
  std::string constant = "\"";
  char previous = 0;
  bool is_escaped = false;
  for (const char c : boost::nowide::narrow(to_single_line(text))) {
    // gnuplot copies "&#x" into SVG unescaped and reads "\U+" as a code point. An invisible
    // word joiner (U+2060) breaks both up.
    if ((previous == '&' && c == '#') || (previous == '\\' && c == 'U')) constant += "\u2060";
    // gnuplot 5 reads up to four digits of an escape that starts with 0, and gnuplot 6 three, so
    // a digit that follows an escape is escaped too.
    const bool extends_escape = is_escaped && c >= '0' && c <= '9';
    is_escaped = extends_escape || (!is_letter_or_digit(c) && c != ' ');
    if (is_escaped) {
      constant += std::format("\\{:03o}", static_cast<unsigned>(static_cast<unsigned char>(c)));
    } else {
      constant += c;
    }
    previous = c;
  }
  return constant + '"';
}

double estimate_text_width(std::string_view text) {
  double width = 0;
  for (const wchar_t c : to_single_line(text)) width += estimate_character_width(c);
  return width;
}

std::string truncate_to_width(std::string_view text, double max_width_ems) {
  std::wstring line = to_single_line(text);
  if (estimate_text_width(text) > max_width_ems) {
    std::size_t head = 0;
    std::size_t tail = line.size();
    for (double width = estimate_character_width(L'…'); head < tail;) {
      const bool from_head = head <= line.size() - tail;
      width += estimate_character_width(line[from_head ? head : tail - 1]);
      if (width > max_width_ems) break;
      from_head ? ++head : --tail;
    }
    line.replace(head, tail - head, L"…");
  }
  return boost::nowide::narrow(line);
}

std::string make_slug(std::string_view text) {
  constexpr std::size_t kLongestSlug = 40;
  std::string name;
  for (const char c : text.substr(0, kLongestSlug)) {
    if (is_letter_or_digit(c)) {
      name += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "axis" : name;
}

std::string format_rounded(double number, int digits) {
  if (std::isinf(number)) return number > 0 ? "∞" : "−∞";
  if (std::abs(number) < 1e7 && std::abs(number) >= std::pow(10, digits - 1)) {
    return format_number(std::round(number));
  }
  std::string text = std::format("{:.{}g}", number, digits);
  const std::size_t e = text.find('e');
  if (e == std::string::npos) return text;
  return text.substr(0, e + 1) + std::to_string(std::stoi(text.substr(e + 1)));
}

std::string format_decimal(double number, int decimals) {
  const std::string digits = std::format("{:.{}f}", std::abs(number), decimals);
  const bool negative = number < 0 && digits.find_first_not_of("0.") != std::string::npos;
  return negative ? "−" + digits : digits;
}

std::string join_strings(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

}  // namespace sotto::report
