#include "results/report/page.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "results/report/selection.hpp"
#include "results/report/text.hpp"
#include "storage/output_file.hpp"

namespace sotto::report {
namespace {

constexpr std::size_t kMaxReasons = 50;
constexpr std::size_t kMaxStudyBytes = 200000;
constexpr std::size_t kMaxExpandedSlopeRows = 12;
constexpr double kMaxEntryEms = 150;

constexpr std::string_view kPageStyle = R"(<style>
body { font: 15px/1.5 Arial, "Liberation Sans", Helvetica, sans-serif; color: #222;
  background: #fff; max-width: 960px; margin: 2em auto; padding: 0 1.5em; overflow-wrap: anywhere; }
h1 { font-size: 1.8em; line-height: 1.2; margin-bottom: .2em; }
h2 { font-size: 1.2em; margin-top: 2em; border-bottom: 1px solid #ccc; }
dl { display: flex; flex-wrap: wrap; gap: .5em 2em; }
dt, .summary, .file { color: #595959; }
dt, .file { font-size: .85em; }
dd { margin: 0; }
figure { margin: 2em 0 1em; break-inside: avoid; }
figure svg { display: block; margin: 0 auto .6em; width: 100%; height: auto; max-width: 880px; }
figure svg[width="340pt"] { max-width: 640px; }
.omitted { color: #8a4500; }
.scroll { overflow: auto; max-height: 36em; }
table { border-collapse: collapse; font-size: .87em; font-variant-numeric: tabular-nums;
  overflow-wrap: normal; }
th, td { padding: .2em .7em; text-align: right; vertical-align: top; white-space: nowrap; }
th { position: sticky; top: 0; background: #fff; box-shadow: inset 0 -1px #222; }
tbody tr:nth-child(even) { background: #f4f4f4; }
.t, .w { text-align: left; }
.w { white-space: normal; min-width: 22em; overflow-wrap: anywhere; }
summary { cursor: pointer; color: #595959; }
pre { background: #f4f4f4; padding: 1em; white-space: pre-wrap; font-size: .87em; }
@media print { .scroll { max-height: none; overflow: visible; } }
</style>
)";

std::string render_entry(std::string_view text) {
  return escape_html(truncate_to_width(text, kMaxEntryEms));
}

struct Heading {
  std::string name;
  bool is_text;
};
using TextRows = std::vector<std::vector<std::string>>;

std::string render_table(const std::vector<Heading>& headings, const TextRows& rows) {
  constexpr std::size_t kLongestUnwrapped = 40;
  std::string html = "<div class=\"scroll\"><table><thead><tr>";
  for (const Heading& heading : headings) {
    html += std::format("<th{}>{}</th>", heading.is_text ? " class=\"t\"" : "",
                        render_entry(heading.name));
  }
  html += "</tr></thead><tbody>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      const char* text_class = row[i].size() > kLongestUnwrapped ? " class=\"w\"" : " class=\"t\"";
      html +=
          std::format("<td{}>{}</td>", headings[i].is_text ? text_class : "", render_entry(row[i]));
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string render_omissions(const std::vector<std::string>& omissions) {
  if (omissions.empty()) return "";
  return "<p class=\"omitted\">" + escape_html(join_strings(omissions, " ")) + "</p>\n";
}

std::string render_fields(std::string_view heading, const Fields& fields) {
  if (fields.empty()) return "";
  std::string html = std::format("<h2>{}</h2>\n<dl>\n", heading);
  for (const auto& [name, value] : fields) {
    html += std::format("<div><dt>{}</dt><dd>{}</dd></div>\n", render_entry(name),
                        render_entry(format_value(value)));
  }
  return html + "</dl>\n";
}

std::string render_summary(const Grid& grid) {
  const std::size_t cells = grid.table().cells();
  std::map<CellState, std::size_t> counts;
  for (std::size_t cell = 0; cell < cells; ++cell) ++counts[grid.state(cell)];
  std::vector<std::string> sizes;
  for (const Dimension* dimension : grid.dimensions()) {
    sizes.push_back(std::format("{} ({})", dimension->name(), dimension->size()));
  }
  std::string text =
      std::format("Question: {}. {} cell{}{}{}.", grid.table().question, cells,
                  cells == 1 ? "" : "s", sizes.empty() ? "" : " over ", join_strings(sizes, " × "));
  for (const auto& [state, word] : {std::pair{CellState::pending, "pending"},
                                    {CellState::skipped, "skipped"},
                                    {CellState::unreachable, "out of reach"}}) {
    if (counts[state] > 0) text += std::format(" {} {}.", counts[state], word);
  }
  return "<p class=\"summary\">" + escape_html(text) + "</p>\n";
}

std::size_t count_filled_cells(const Column& column) {
  return static_cast<std::size_t>(
      std::ranges::count_if(column.numbers, [](double number) { return !std::isnan(number); }) +
      std::ranges::count_if(column.texts, [](const std::string& text) { return !text.empty(); }));
}

bool is_constant_parameter(const Grid& grid, const Column& column) {
  return column.is_parameter && find_constant_cell(column) < grid.table().cells() &&
         !std::ranges::contains(grid.dimensions(), column.name, &Dimension::name);
}

Fields get_constant_parameters(const Grid& grid) {
  Fields fields;
  for (const Column& column : grid.table().columns) {
    if (!is_constant_parameter(grid, column)) continue;
    const bool everywhere = count_filled_cells(column) == grid.table().cells();
    fields.emplace_back(column.name, format_cell(column, find_constant_cell(column), 12) +
                                         (everywhere ? "" : " (where it applies)"));
  }
  return fields;
}

std::string render_slopes(const Figure& figure) {
  TextRows rows;
  for (const Panel& panel : figure.panels) {
    for (const Fit& fit : panel.fits) {
      const Slope& slope = fit.slope;
      rows.push_back({join_strings(panel.title, ", "), fit.curve,
                      fit.is_full_curve && fit.regime.empty() ? "whole curve" : fit.regime,
                      format_rounded(slope.first_x, 4) + " to " + format_rounded(slope.last_x, 4),
                      std::to_string(slope.points), format_slope(slope),
                      std::isnan(slope.theory) ? "" : format_decimal(slope.theory, 2)});
    }
  }
  if (rows.empty()) return "";
  std::vector<std::string> omissions;
  if (rows.size() > kMaxRows) {
    omissions.push_back(std::format("Only {} of {} slopes are listed.", kMaxRows, rows.size()));
    rows.resize(kMaxRows);
  }
  std::vector<Heading> headings{
      {"panel", true},   {"curve", true},  {"regime", true},           {"range", false},
      {"points", false}, {"slope", false}, {figure.theory_name, false}};
  if (figure.panels[0].title.empty()) {
    headings.erase(headings.begin());
    for (auto& row : rows) row.erase(row.begin());
  }
  return std::format("<details{}><summary>Fitted slopes</summary>\n{}{}</details>\n",
                     rows.size() <= kMaxExpandedSlopeRows ? " open" : "",
                     render_omissions(omissions), render_table(headings, rows));
}

std::string render_figures(const std::vector<Figure>& figures,
                           const std::vector<std::string>& drawings) {
  std::string html = "<h2>Figures</h2>\n";
  if (figures.empty()) html += "<p>No cell has a result to draw.</p>\n";
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const Figure& figure = figures[i];
    html += std::format(
        "<figure id=\"{0}\">{1}<figcaption><b>Figure {2}. {3}.</b> {4} "
        "<span class=\"file\">[{0}]</span>\n{5}</figcaption></figure>\n{6}",
        figure.name, drawings[i], i + 1, render_entry(figure.title), escape_html(figure.caption),
        render_omissions(figure.omissions), render_slopes(figure));
  }
  return html;
}

std::string render_results(const Grid& grid) {
  const Table& table = grid.table();
  std::vector<const Column*> columns;
  std::vector<Heading> headings;
  for (const Column& column : table.columns) {
    if (is_constant_parameter(grid, column) || count_filled_cells(column) == 0) continue;
    columns.push_back(&column);
    headings.push_back({column.name, column.is_text()});
  }
  std::vector<std::string> omissions;
  TextRows rows;
  for (const std::size_t cell :
       compute_offsets(select_combinations(grid.dimensions(), kMaxRows, omissions))) {
    auto& row = rows.emplace_back();
    for (const Column* column : columns) {
      row.push_back(format_cell(*column, cell, column->is_parameter ? 6 : 4));
      // Reasons have a table of their own.
      if (column->name == "status") row.back() = row.back().substr(0, row.back().find(':'));
    }
  }
  if (!omissions.empty()) {
    omissions.push_back(std::format("That is {} of {} cells; sotto export writes them all.",
                                    rows.size(), table.cells()));
  }
  return "<h2>Results</h2>\n" + render_omissions(omissions) + render_table(headings, rows);
}

std::string format_cell_coordinates(const Grid& grid, std::size_t cell) {
  std::vector<std::string> parts;
  for (const Dimension* dimension : grid.dimensions()) {
    const Selection one{dimension, {cell / dimension->stride % dimension->size()}};
    parts.push_back(dimension->name() + " = " + one.labels(30)[0]);
  }
  return join_strings(parts, ", ");
}

/// Groups the cells that satisfy `is_selected` by their value in `column`, most frequent first.
template <class Wanted>
std::string render_reasons(const Grid& grid, std::string_view heading, const std::string& column,
                           Wanted is_selected) {
  std::map<std::string_view, std::vector<std::size_t>> cells_by_reason;
  for (std::size_t cell = 0; cell < grid.table().cells(); ++cell) {
    const std::string_view reason = grid.text(column, cell);
    if (!reason.empty() && is_selected(grid.state(cell))) cells_by_reason[reason].push_back(cell);
  }
  if (cells_by_reason.empty()) return "";
  std::vector<std::pair<std::size_t, std::size_t>> groups;
  groups.reserve(cells_by_reason.size());
  for (const auto& [reason, cells] : cells_by_reason) groups.emplace_back(cells.size(), cells[0]);
  std::ranges::sort(groups, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : a.second < b.second;
  });
  std::vector<std::string> omissions;
  if (groups.size() > kMaxReasons) {
    omissions.push_back(
        std::format("Only the {} commonest of {} are shown; sotto export gives each cell's {}.",
                    kMaxReasons, groups.size(), column));
    groups.resize(kMaxReasons);
  }
  TextRows rows;
  for (const auto& [count, first] : groups) {
    rows.push_back({std::to_string(count), std::string(grid.text(column, first)),
                    format_cell_coordinates(grid, first)});
  }
  return std::format("<h2>{}</h2>\n", heading) + render_omissions(omissions) +
         render_table({{"cells", false}, {column, true}, {"the first of them", true}}, rows);
}

std::string render_study(std::string_view text) {
  if (text.empty()) return "";
  std::vector<std::string> omissions;
  if (text.size() > kMaxStudyBytes) {
    omissions.push_back(
        std::format("Only the first {} of {} bytes are shown.", kMaxStudyBytes, text.size()));
  }
  return "<h2>Study</h2>\n" + render_omissions(omissions) + "<pre>\n" +
         escape_html(text.substr(0, kMaxStudyBytes)) + "</pre>\n";
}

}  // namespace

std::string render_page(const Grid& grid, const std::vector<Figure>& figures,
                        const std::vector<std::string>& drawings) {
  const Table& table = grid.table();
  std::string html(kPageSignature);
  html += kPageStyle;
  html += std::format("<title>{0}</title></head>\n<body>\n<h1>{0}</h1>\n",
                      render_entry(table.name.empty() ? "Sotto report" : table.name));
  html += render_summary(grid);
  html += render_fields("Constant parameters", get_constant_parameters(grid));
  html += render_figures(figures, drawings);
  html += render_results(grid);
  html += render_reasons(grid, "Cells without a result", "status",
                         [](CellState state) { return state != CellState::ok; });
  html += render_reasons(grid, "Notes", "note", [](CellState) { return true; });
  html += render_study(table.study_text);
  Fields provenance = table.provenance;
  for (auto& [name, value] : provenance) {
    const double* seconds = name.ends_with("_seconds") ? std::get_if<double>(&value) : nullptr;
    if (seconds != nullptr) value = std::round(*seconds * 100) / 100;
  }
  html += render_fields("Provenance", provenance);
  return html + "</body></html>\n";
}

}  // namespace sotto::report
