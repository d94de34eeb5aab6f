#include <algorithm>
#include <boost/nowide/convert.hpp>
#include <cmath>
#include <format>
#include <ostream>
#include <set>
#include <utility>

#include "results/export.hpp"

namespace sotto {
namespace {

constexpr std::size_t kScreenWidth = 100;
constexpr std::size_t kMaxRows = 300;
constexpr std::size_t kRowsAtEachEnd = 40;
constexpr std::size_t kColumnGap = 2;

std::size_t get_display_width(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

std::string format_rounded(double number, int digits) {
  const bool is_integer = number == std::trunc(number) && std::abs(number) < 1e12;
  return is_integer ? format_number(number) : std::format("{:.{}g}", number, digits);
}

bool has_value(const Column& column, std::size_t cell_index) {
  return column.is_text() ? !column.texts[cell_index].empty()
                          : !std::isnan(column.numbers[cell_index]);
}

std::string format_cell(const Column& column, std::size_t cell_index) {
  if (!has_value(column, cell_index)) return "-";
  if (column.is_text()) return escape_control_characters(column.texts[cell_index]);
  return format_rounded(column.numbers[cell_index], column.is_parameter ? 6 : 4);
}

/// Lays out one table. A result with `_low` and `_high` columns is an estimate.
class TablePrinter {
 public:
  explicit TablePrinter(const Table& table)
      : table_(table), status_(table.find("status")), note_(table.find("note")) {
    const std::size_t cell_count = table.cells();
    for (std::size_t cell_index = 0; cell_index < cell_count; ++cell_index) {
      if (cell_count <= kMaxRows ||
          std::min(cell_index, cell_count - 1 - cell_index) < kRowsAtEachEnd) {
        row_cell_indices_.push_back(cell_index);
      }
    }
    std::set<const Column*> merged_columns{status_, note_};
    for (const Column& column : table.columns) {
      if (merged_columns.contains(&column)) continue;
      const Column* low = find_numeric_result(column.name + "_low");
      const Column* high = find_numeric_result(column.name + "_high");
      if (find_numeric_result(column.name) && low && high) {
        add_estimate_column(column, *low, *high);
        merged_columns.insert({low, high});
      } else {
        add_plain_column(column);
      }
    }
    // Parameters, then estimates, then the rest.
    std::ranges::stable_sort(display_columns_, {}, [](const DisplayColumn& column) {
      return column.is_parameter ? 0 : column.is_essential ? 1 : 2;
    });
    fit_to_screen();
  }

  void print(std::ostream& out) const {
    out << escape_control_characters(table_.name) << " ("
        << escape_control_characters(table_.question) << ")\n";
    print_list(out, "", constants_);
    out << '\n';
    print_line(out, 0, false, "");
    for (std::size_t row = 0; row < row_cell_indices_.size(); ++row) {
      const std::size_t cell_index = row_cell_indices_[row];
      if (row > 0 && cell_index != row_cell_indices_[row - 1] + 1) {
        out << std::format("... {} more rows; `sotto export` gives them all ...\n",
                           table_.cells() - row_cell_indices_.size());
      }
      print_line(out, row + 1, !is_answered(cell_index), get_remark(cell_index));
    }
    print_list(out, "Also in `sotto export`: ", omitted_columns_);
  }

 private:
  struct DisplayColumn {
    /// The column's name, then its formatted value in each row.
    std::vector<std::string> lines;
    bool is_parameter;
    bool is_essential;
    bool is_left_aligned;
    std::size_t width = 0;
  };

  [[nodiscard]] const Column* find_numeric_result(const std::string& name) const {
    const Column* column = table_.find(name);
    return column && !column->is_parameter && !column->is_text() ? column : nullptr;
  }
  [[nodiscard]] std::string_view get_remark(std::size_t cell_index) const {
    if (get_status(cell_index) != "ok") return get_status(cell_index);
    return note_ && note_->is_text() ? std::string_view(note_->texts[cell_index]) : "";
  }
  [[nodiscard]] std::string_view get_status(std::size_t cell_index) const {
    return status_ && status_->is_text() ? std::string_view(status_->texts[cell_index]) : "ok";
  }
  [[nodiscard]] bool is_skipped(std::size_t cell_index) const {
    return get_status(cell_index).starts_with("skipped");
  }
  [[nodiscard]] bool is_answered(std::size_t cell_index) const {
    return !is_skipped(cell_index) &&
           std::ranges::any_of(table_.columns, [&](const Column& column) {
             return !column.is_parameter && &column != status_ && has_value(column, cell_index);
           });
  }

  void add_plain_column(const Column& column) {
    const std::size_t cell_count = table_.cells();
    std::size_t first_index = 0;
    while (first_index < cell_count && !has_value(column, first_index)) ++first_index;
    if (first_index == cell_count) return;
    // The privacy unit is never omitted, and applies only to the cells that have a value.
    const bool is_privacy_unit = column.name == "privacy_unit";
    bool is_constant = true;
    for (std::size_t cell_index = 0; is_constant && cell_index < cell_count; ++cell_index) {
      if (!has_value(column, cell_index)) {
        is_constant = is_privacy_unit ||
                      (column.is_parameter ? is_skipped(cell_index) : !is_answered(cell_index));
      } else {
        is_constant = column.is_text() ? column.texts[cell_index] == column.texts[first_index]
                                       : column.numbers[cell_index] == column.numbers[first_index];
      }
    }
    if (is_constant) {
      constants_.push_back(escape_control_characters(column.name) + " = " +
                           format_cell(column, first_index));
      return;
    }
    const bool is_axis = std::ranges::contains(table_.axes, column.name, &Axis::name);
    DisplayColumn display_column{{escape_control_characters(column.name)},
                                 column.is_parameter,
                                 is_axis || is_privacy_unit,
                                 column.is_text()};
    for (const std::size_t cell_index : row_cell_indices_)
      display_column.lines.push_back(format_cell(column, cell_index));
    add_column(std::move(display_column));
  }

  void add_estimate_column(const Column& column, const Column& low, const Column& high) {
    // Use enough digits to distinguish the endpoints of the widest interval.
    const bool is_rate =
        column.name == "power" || column.name == "size" || column.name == "gaussian_size";
    double max_interval_width = 0;
    for (const std::size_t cell_index : row_cell_indices_) {
      const double scale = is_rate ? 1 : std::abs(column.numbers[cell_index]);
      max_interval_width = std::fmax(max_interval_width,
                                     (high.numbers[cell_index] - low.numbers[cell_index]) / scale);
    }
    const double required_digits =
        max_interval_width > 0 ? std::ceil(-std::log10(max_interval_width)) + 1 : 0;
    const int digits = static_cast<int>(std::clamp(required_digits, 3.0, 8.0));
    const auto format_estimate = [&](const Column& source, std::size_t cell_index) -> std::string {
      const double number = source.numbers[cell_index];
      if (std::isnan(number)) return "-";
      return is_rate ? std::format("{:.{}f}", number, digits) : format_rounded(number, digits + 1);
    };
    DisplayColumn display_column{{escape_control_characters(column.name)}, false, true, true};
    for (const std::size_t cell_index : row_cell_indices_) {
      std::string& line = display_column.lines.emplace_back(format_estimate(column, cell_index));
      if (has_value(low, cell_index) || has_value(high, cell_index)) {
        line += std::format(" [{}, {}]", format_estimate(low, cell_index),
                            format_estimate(high, cell_index));
      }
    }
    add_column(std::move(display_column));
  }

  void add_column(DisplayColumn display_column) {
    for (const auto& line : display_column.lines)
      display_column.width = std::max(display_column.width, get_display_width(line));
    display_columns_.push_back(std::move(display_column));
  }

  /// Omits columns from the right until the table fits kScreenWidth, but never an axis or an
  /// estimate.
  void fit_to_screen() {
    std::size_t width = 0;
    for (const DisplayColumn& column : display_columns_) width += column.width + kColumnGap;
    for (auto column = display_columns_.end();
         column != display_columns_.begin() && width > kScreenWidth + kColumnGap;) {
      if ((--column)->is_essential) continue;
      width -= column->width + kColumnGap;
      omitted_columns_.insert(omitted_columns_.begin(), column->lines.front());
      column = display_columns_.erase(column);
    }
  }

  void print_line(std::ostream& out, std::size_t index, bool only_parameters,
                  std::string_view remark) const {
    std::string line;
    for (const DisplayColumn& column : display_columns_) {
      if (only_parameters && !column.is_parameter) break;
      const std::string& text = column.lines[index];
      const std::string padding(column.width - get_display_width(text), ' ');
      line += column.is_left_aligned ? text + padding : padding + text;
      line.append(kColumnGap, ' ');
    }
    line += escape_control_characters(remark);
    line.erase(line.find_last_not_of(' ') + 1);
    out << line << '\n';
  }

  static void print_list(std::ostream& out, std::string line,
                         const std::vector<std::string>& items) {
    for (const std::string& item : items) {
      if (&item != &items.front() &&
          get_display_width(line) + get_display_width(item) >= kScreenWidth) {
        line.back() = '\n';
        out << std::exchange(line, "");
      }
      line += item;
      line += ", ";
    }
    if (!items.empty()) out << line.substr(0, line.size() - 2) << '\n';
  }

  const Table& table_;
  const Column* status_;
  const Column* note_;
  /// The index of the cell in each printed row.
  std::vector<std::size_t> row_cell_indices_;
  std::vector<std::string> constants_;
  std::vector<DisplayColumn> display_columns_;
  std::vector<std::string> omitted_columns_;
};

}  // namespace

std::string escape_control_characters(std::string_view text) {
  // Invalid UTF-8 becomes U+FFFD.
  const std::string valid_utf8 = boost::nowide::narrow(boost::nowide::widen(std::string(text)));
  std::string escaped;
  for (std::size_t position = 0; position < valid_utf8.size(); ++position) {
    const auto get_byte = [&](std::size_t index) {
      return static_cast<unsigned char>(valid_utf8[index]);
    };
    const bool is_c1_control = get_byte(position) == 0xC2 && position + 1 < valid_utf8.size() &&
                               get_byte(position + 1) < 0xA0;
    if (is_c1_control) ++position;
    if (is_c1_control || get_byte(position) < 0x20 || get_byte(position) == 0x7F) {
      escaped += std::format("\\x{:02x}", get_byte(position));
    } else {
      escaped += valid_utf8[position];
    }
  }
  return escaped;
}

void print_table(const Table& table, std::ostream& out) {
  TablePrinter(table).print(out);
}

}  // namespace sotto
