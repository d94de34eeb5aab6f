#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <sstream>

#include "io/csv_fields.hpp"
#include "study/grid/entry.hpp"

namespace sotto::grid {
namespace {

std::string format_scalar(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) {
    // With an exponent, a large real is not parsed as an integer that would lose digits.
    const double number = real->get();
    return std::abs(number) > 0x1p53 && std::abs(number) < 1e17 ? std::format("{:.16e}", number)
                                                                : format_number(number);
  }
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  return "a date or time";
}

Entry convert_toml_node(std::string_view key, const toml::node& node,
                        const toml::source_position& position, const std::string& file_name) {
  Entry entry{std::string(key), std::format("{}:{}", file_name, position.line)};
  entry.position = {position.line, position.column};
  if (const auto* table = node.as_table()) {
    entry.shape = Entry::Shape::table;
    for (const auto& [name, item] : *table) {
      entry.items.push_back(convert_toml_node(name.str(), item, name.source().begin, file_name));
    }
    std::ranges::sort(entry.items, {}, &Entry::position);
  } else if (const auto* list = node.as_array()) {
    entry.shape = Entry::Shape::list;
    for (const toml::node& item : *list) {
      entry.items.push_back(convert_toml_node("", item, item.source().begin, file_name));
    }
  } else {
    entry.text = format_scalar(node);
  }
  return entry;
}

std::string get_line(const std::string& contents, std::size_t number) {
  std::istringstream lines(contents);
  std::string line;
  for (std::size_t i = 0; i < number; ++i) std::getline(lines, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

/// A hint for the encoding and punctuation errors that editors introduce, which the TOML parser
/// does not identify.
const char* suggest_syntax_fix(std::string_view description, std::string_view line) {
  const auto line_contains = [line](std::string_view part) { return line.contains(part); };
  if (description.contains("utf-8")) return "save the file as UTF-8";
  if (line.starts_with("{\\rtf")) return "this is rich text; save it as plain text";
  if (line_contains("\r")) return "save the file with LF or CRLF line ends";
  if (std::ranges::any_of(std::array{"“", "”", "„", "‘", "’"}, line_contains)) {
    return "use straight quotes (\"), not curly ones";
  }
  if (line_contains("\u00A0")) return "replace the no-break space with a plain one";
  if (line_contains("\u2212") || line_contains("\u2013"))
    return "use a plain hyphen (-) as the minus sign";
  if (line_contains("\\")) return "write a path with /, or in single quotes";
  return "a study is TOML: key = 0.5, key = \"name or formula\", key = [1, 2]";
}

/// The index after the TOML string that starts at `start`.
std::size_t skip_string(std::string_view toml, std::size_t start) {
  const char quote = toml[start];
  const bool is_multiline = toml.substr(start, 3) == std::string(3, quote);
  const std::string delimiter(is_multiline ? 3 : 1, quote);
  std::size_t i = start + delimiter.size();
  while (i < toml.size() && !toml.substr(i).starts_with(delimiter)) {
    i += quote == '"' && toml[i] == '\\' ? 2 : 1;
  }
  // A multi-line string may itself end in quotes.
  return std::min(is_multiline ? toml.find_first_not_of(quote, i) : i + 1, toml.size());
}

/// toml++ limits the nesting of brackets, but recurses without a limit on the parts of a key.
void check_key_depth(const InputFile& file) {
  constexpr int kMaxKeyParts = 8;
  const std::string_view toml = *file.contents;
  int part_count = 1;
  for (std::size_t i = 0; i < toml.size();) {
    const char c = toml[i];
    if (c == '\n' || c == '=' || c == ',') part_count = 1;
    if (c == '.' && ++part_count > kMaxKeyParts) {
      throw make_input_error(
          std::format("{}:{}", file.name, 1 + std::ranges::count(toml.substr(0, i), '\n')),
          "a dotted key has more than {} parts; put quotes around a file name", kMaxKeyParts);
    }
    if (c == '"' || c == '\'') {
      i = skip_string(toml, i);
    } else {
      i = c == '#' ? toml.find('\n', i) : i + 1;
    }
  }
}

}  // namespace

std::vector<Entry> parse_study_file(const InputFile& file) {
  if (file.contents->contains('\0')) {
    throw make_input_error(file.name + ":1",
                           "this is UTF-16 or a binary file; save a study as TOML text in UTF-8");
  }
  check_key_depth(file);
  try {
    return convert_toml_node("", toml::parse(*file.contents), {}, file.name).items;
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const std::string line = get_line(*file.contents, number);
    throw make_input_error(std::format("{}:{}", file.name, number), "{}, in {}; {}",
                           error.description(), csv::quote_excerpt(line),
                           suggest_syntax_fix(error.description(), line));
  }
}

}  // namespace sotto::grid
