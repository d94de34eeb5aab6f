#include <csv.h>

#include <algorithm>
#include <new>

#include "io/csv_parts.hpp"

namespace sotto::csv {
namespace {

/// Removes the first line from `text` and returns it. Lines end in LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

/// The text of a comment line. "#N/A" is a spreadsheet's value, and "#," heads a column.
std::optional<std::string_view> extract_comment(std::string_view line, char separator) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (line.starts_with("```")) return "";  // Markdown's fence, around a table that was pasted.
  if (!line.starts_with('#')) return {};
  if (is_datum(trimmed(line.substr(0, line.find_first_of(separator == ' ' ? " \t" : ",;\t"))))) {
    return {};
  }
  if (separator != ' ' && line.size() > 1 && line[1] == separator) return {};
  return line.substr(1);
}

/// Passes one line at a time to libcsv, to record each record's line number.
class RecordParser {
 public:
  explicit RecordParser(Records& records) : records_(records) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(records.separator));
    csv_set_blk_size(&parser_, 1 << 16);
  }
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  ~RecordParser() { csv_free(&parser_); }

  [[nodiscard]] bool inside_record() const { return inside_record_; }
  [[nodiscard]] std::size_t record_line() const { return record_line_; }

  /// Parses `line`. Returns false for a misplaced quote.
  bool feed(std::string_view line, std::uint32_t line_number) {
    // A stray quote within a line is literal, but one that would span several lines is an error.
    csv_set_opts(&parser_, CSV_EMPTY_IS_NULL | CSV_REPALL_NL | (inside_record_ ? CSV_STRICT : 0));
    if (!inside_record_) record_line_ = line_number;
    inside_record_ = true;
    line_.assign(line).push_back('\n');
    if (records_.separator == ' ') std::ranges::replace(line_, '\t', ' ');
    csv_parse(&parser_, line_.data(), line_.size(), end_field, end_record, this);
    if (csv_error(&parser_) > CSV_EPARSE) throw std::bad_alloc();
    return csv_error(&parser_) == CSV_SUCCESS;
  }

 private:
  static void end_field(void* data, std::size_t size, void* parser) {
    auto& self = *static_cast<RecordParser*>(parser);
    Records& records = self.records_;
    if (data == nullptr && records.separator == ' ') return;
    self.is_last_field_present_ = data != nullptr;
    records.characters += trimmed({static_cast<const char*>(data), size});
    records.field_starts.push_back(static_cast<std::uint32_t>(records.characters.size()));
  }

  static void end_record(int /*terminator*/, void* parser) {
    auto& self = *static_cast<RecordParser*>(parser);
    Records& records = self.records_;
    self.inside_record_ = false;
    const std::size_t first = records.record_starts.back();
    const std::size_t end = records.field_starts.size() - 1;
    // pandas writes a missing value in a lone column as "", which is not an empty row.
    const bool is_single_missing = end == first + 1 && self.is_last_field_present_;
    if (records.field_starts[first] == records.characters.size() && !is_single_missing) {
      records.field_starts.resize(first + 1);
      return;
    }
    records.record_starts.push_back(static_cast<std::uint32_t>(end));
    records.lines.push_back(self.record_line_);
  }

  Records& records_;
  csv_parser parser_{};
  std::string line_;
  std::uint32_t record_line_ = 0;
  bool inside_record_ = false;
  bool is_last_field_present_ = false;
};

}  // namespace

std::string_view Records::field(std::size_t record, std::size_t index) const {
  if (index >= width(record)) return {};
  const std::size_t field_index = record_starts[record] + index;
  return {characters.data() + field_starts[field_index],
          field_starts[field_index + 1] - field_starts[field_index]};
}

std::size_t Records::count(std::size_t record, bool (*predicate)(std::string_view)) const {
  std::size_t match_count = 0;
  for (std::size_t i = 0; i < width(record); ++i)
    match_count += predicate(field(record, i)) ? 1 : 0;
  return match_count;
}

Records split(std::string_view text, char separator, std::size_t max_records) {
  Records records;
  records.separator = separator;
  RecordParser parser(records);
  for (std::uint32_t line_number = 1; !text.empty() && records.size() < max_records;
       ++line_number) {
    const std::string_view line = take_line(text);
    const auto comment = parser.inside_record() ? std::nullopt : extract_comment(line, separator);
    if (comment && records.size() == 0) records.comment = *comment;
    if (comment && comment->find_first_of("0123456789") == 0) {
      records.numbered_comments.emplace_back(line_number, *comment);
    }
    if (!comment && !parser.feed(line, line_number)) break;
  }
  if (parser.inside_record()) records.unterminated_quote_line = parser.record_line();
  return records;
}

}  // namespace sotto::csv
