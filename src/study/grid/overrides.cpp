#include <algorithm>
#include <format>

#include "study/grid/entry.hpp"

namespace sotto::grid {
namespace {

constexpr std::size_t kMaxNestingDepth = 32;

std::string_view trim_whitespace(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

/// Reads the shell-friendly form of a value: TOML's lists and tables, with quotes optional.
class OverrideParser {
 public:
  explicit OverrideParser(std::string_view argument) : argument_(argument) {}

  [[nodiscard]] Entry parse_assignment(std::string_view text) const {
    const std::size_t equals = text.find('=');
    const std::string_view key = trim_whitespace(text.substr(0, equals));
    if (equals == std::string_view::npos || key.empty()) {
      throw make_error(std::format("'{}' is not of the form key=value", text));
    }
    const std::string_view rest = trim_whitespace(text.substr(equals + 1));
    if (rest.empty()) throw make_error(std::format("'{}' has no value", key));
    Entry entry = split(rest).size() > 1 ? parse_list(rest) : parse_value(rest);
    entry.key = key;
    return entry;
  }

 private:
  [[nodiscard]] InputError make_error(std::string_view reason) const {
    return make_input_error(kCommandLine, "in '{}', {}", argument_, reason);
  }

  /// Splits at commas outside brackets and quotes.
  [[nodiscard]] std::vector<std::string_view> split(std::string_view text) const {
    constexpr std::string_view kOpening = "([{";
    constexpr std::string_view kClosing = ")]}";
    std::vector<std::string_view> items;
    std::string expected_brackets;
    std::size_t start = 0;
    char previous = ',';
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      // A quote counts only at the start of a value, so that "o'neill.csv" needs none.
      if ((c == '"' || c == '\'') && std::string_view(",=[{").contains(previous)) {
        i = text.find(c, i + 1);
        if (i == text.npos) throw make_error(std::format("a closing {} is missing", c));
      } else if (const std::size_t kind = kOpening.find(c); kind != text.npos) {
        expected_brackets += kClosing[kind];
        if (expected_brackets.size() > kMaxNestingDepth)
          throw make_error(std::format("brackets are nested more than {} deep", kMaxNestingDepth));
      } else if (kClosing.contains(c)) {
        if (!expected_brackets.ends_with(c))
          throw make_error(std::format("a '{}' matches no bracket", c));
        expected_brackets.pop_back();
      } else if (c == ',' && expected_brackets.empty()) {
        items.push_back(trim_whitespace(text.substr(start, i - start)));
        start = i + 1;
      }
      if (c != ' ') previous = c;
    }
    if (!expected_brackets.empty()) {
      throw make_error(
          std::format("a '{}' is missing; quote the whole argument", expected_brackets.back()));
    }
    items.push_back(trim_whitespace(text.substr(start)));
    return items;
  }

  /// The items between commas; a last comma is allowed.
  [[nodiscard]] std::vector<std::string_view> split_items(std::string_view text) const {
    std::vector<std::string_view> parts = split(text);
    if (parts.back().empty()) parts.pop_back();
    if (std::ranges::contains(parts, "")) throw make_error("a value is missing between commas");
    return parts;
  }

  [[nodiscard]] Entry parse_list(std::string_view text) const {
    Entry entry{"", std::string(kCommandLine), Entry::Shape::list};
    for (const std::string_view item : split_items(text)) {
      if (item.size() > 1 && item[0] == '0' && item.find_first_not_of("0123456789") == item.npos) {
        throw make_error(
            std::format("the comma starts a new value, '{}'; write numbers as 1000 or 0.05", item));
      }
      entry.items.push_back(parse_value(item));
    }
    return entry;
  }

  [[nodiscard]] Entry parse_value(std::string_view text) const {
    const auto is_enclosed = [text](char open, char close) {
      return text.size() > 1 && text.front() == open && text.back() == close;
    };
    const std::string_view inside = text.substr(1, text.size() - 2);
    if (is_enclosed('[', ']')) return parse_list(inside);
    Entry entry{"", std::string(kCommandLine)};
    if (is_enclosed('{', '}')) {
      entry.shape = Entry::Shape::table;
      for (const std::string_view item : split_items(inside))
        entry.items.push_back(parse_assignment(item));
    } else {
      entry.text = is_enclosed('"', '"') || is_enclosed('\'', '\'') ? inside : text;
    }
    return entry;
  }

  std::string_view argument_;
};

}  // namespace

Entry parse_override(std::string_view argument) {
  Entry entry = OverrideParser(argument).parse_assignment(argument);
  constexpr std::string_view kLetPrefix = "let.";
  if (!normalize_name(entry.key).starts_with(kLetPrefix)) return entry;
  entry.key.erase(0, kLetPrefix.size());
  Entry table{"let", entry.origin, Entry::Shape::table};
  table.items.push_back(std::move(entry));
  return table;
}

}  // namespace sotto::grid
