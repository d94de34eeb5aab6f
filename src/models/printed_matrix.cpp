#include "models/printed_matrix.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace sotto {
namespace {

constexpr std::string_view kBlankCharacters = " \t\r";

/// Whether `line[index]` is one of the stars that end a number.
bool is_significance_star(std::string_view line, std::size_t index) {
  constexpr std::size_t kMaxStarCount = 4;
  if (line[index] != '*') return false;
  std::size_t start = index;
  while (start > 0 && index - start < kMaxStarCount && line[start - 1] == '*') --start;
  const bool follows_digit = start > 0 && line[start - 1] >= '0' && line[start - 1] <= '9';
  return follows_digit &&
         (index + 1 == line.size() || std::string_view("*,;\" \t\r").contains(line[index + 1]));
}

/// Writes R's "[2,]" and "[,2]" as "V2", and drops the stars of ".51**".
std::string remove_decorations(std::string_view line) {
  // A footnote that explains the stars.
  if (line.starts_with('*') || line.starts_with("\"*")) return "";
  std::string result;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::size_t end = line[i] == '[' ? line.find_first_not_of(",0123456789", i + 1) : i;
    if (end < line.size() && end > i + 2 && line[end] == ']' &&
        (line[i + 1] == ',') != (line[end - 1] == ',')) {
      (result += 'V') += line.substr(line[i + 1] == ',' ? i + 2 : i + 1, end - i - 2);
      i = end;
    } else if (!is_significance_star(line, i)) {
      result += line[i];
    }
  }
  return result;
}

/// The first word of a line, with the blanks before it.
std::string_view get_row_label(std::string_view line) {
  return line.substr(
      0, line.find_first_of(kBlankCharacters, line.find_first_not_of(kBlankCharacters)));
}

/// A console wraps a wide matrix into blocks, each with a header and the same row labels.
void join_blocks(std::vector<std::string>& lines, std::size_t row_count) {
  std::vector<std::string*> nonblank_lines;
  for (std::string& line : lines) {
    if (line.find_first_not_of(kBlankCharacters) != std::string::npos)
      nonblank_lines.push_back(&line);
  }
  const std::size_t block_size = row_count + 1;
  if (nonblank_lines.size() % block_size != 0) return;
  for (std::size_t i = block_size; i < nonblank_lines.size(); ++i) {
    const bool is_header = i % block_size == 0;
    if (is_header
            ? !nonblank_lines[i]->starts_with(' ')
            : get_row_label(*nonblank_lines[i]) != get_row_label(*nonblank_lines[i % block_size])) {
      return;
    }
  }
  for (std::size_t i = block_size; i < nonblank_lines.size(); ++i) {
    std::string& target = *nonblank_lines[i % block_size];
    // pandas ends a continued line with a backslash.
    target.erase(target.find_last_not_of(" \t\r\\") + 1);
    target.append(*nonblank_lines[i],
                  i % block_size == 0 ? 0 : get_row_label(*nonblank_lines[i]).size());
    nonblank_lines[i]->clear();
  }
}

}  // namespace

InputFile normalize_printed_matrix(const InputFile& file, std::size_t row_count) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(*file.contents, '\n')) {
    lines.push_back(remove_decorations(std::string_view(line)));
  }
  join_blocks(lines, row_count);
  std::string contents;
  for (const std::string& line : lines) (contents += line) += '\n';
  return {file.name, std::move(contents)};
}

}  // namespace sotto
