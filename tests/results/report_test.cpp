#include "results/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iterator>
#include <random>
#include <set>

#include "results/report/figures.hpp"
#include "results/report/text.hpp"
#include "support/catch.hpp"

namespace sotto::report {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
/// A cell's index on each axis.
using Place = std::vector<std::size_t>;

/// A table whose other columns come from `fields`; those in `constants` are parameters.
Table make_grid_table(const std::string& question, const std::vector<Axis>& axes,
                      const Fields& constants, const std::function<Fields(const Place&)>& fields) {
  Table table{"study", question, axes, {}, {}, "seed = 1", {{"version", 7.0}}};
  const std::size_t cells = table.cells();
  const auto put = [&](const std::string& name, const Value& value, std::size_t cell, bool given) {
    auto column = std::ranges::find(table.columns, name, &Column::name);
    if (column == table.columns.end()) column = table.columns.insert(column, {name, given});
    if (const auto* number = std::get_if<double>(&value)) {
      column->numbers.resize(cells, kMissing);
      column->numbers[cell] = *number;
    } else {
      column->texts.resize(cells);
      column->texts[cell] = format_value(value);
    }
  };
  for (std::size_t cell = 0; cell < cells; ++cell) {
    Place place;
    std::size_t stride = cells;
    for (const Axis& axis : axes) {
      stride /= axis.values.size();
      place.push_back(cell / stride % axis.values.size());
      put(axis.name, axis.values[place.back()], cell, true);
    }
    for (const auto& [name, value] : constants) put(name, value, cell, true);
    for (const auto& [name, value] : fields(place)) put(name, value, cell, false);
  }
  return table;
}

Fields make_estimate_fields(const std::string& name, double value, double half_width) {
  return {{"status", "ok"},
          {name, value},
          {name + "_low", value - half_width},
          {name + "_high", value + half_width}};
}

Axis make_geometric_axis(const std::string& name, int points, double ratio = 2) {
  Axis axis{name, {}};
  for (int i = 0; i < points; ++i) axis.values.emplace_back(std::pow(ratio, i));
  return axis;
}

Axis make_protocol_axis(int count) {
  Axis axis{"protocol", {}};
  for (int i = 0; i < count; ++i) axis.values.emplace_back("p" + std::to_string(i));
  return axis;
}

Table make_constant_power_table(const std::vector<Axis>& axes) {
  return make_grid_table("power", axes, {{"alpha", 0.05}},
                         [](const Place&) { return make_estimate_fields("power", 0.5, 0.01); });
}

Names get_figure_names(const Table& table) {
  Names names;
  for (const Figure& figure : choose_figures(Grid(table))) names.push_back(figure.name);
  return names;
}

struct ReportDirectory {
  ReportDirectory() { fs::create_directories(path); }
  ~ReportDirectory() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  [[nodiscard]] auto entries() const {
    return std::distance(fs::directory_iterator(path), fs::directory_iterator());
  }

  fs::path path = fs::temp_directory_path() / ("sotto's `report` " + std::to_string(getpid()));
};

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string render_report(const Table& table) {
  const ReportDirectory directory;
  write_report(table, directory.path / "page.html");
  REQUIRE(directory.entries() == 1);
  return read_file(directory.path / "page.html");
}

bool contains_string(const std::string& whole, const std::string& part) {
  return whole.contains(part);
}

/// What follows each `opening`, up to the next quote.
Names find_quoted_values(const std::string& text, const std::string& opening) {
  Names found;
  for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
    at += opening.size();
    found.push_back(text.substr(at, text.find_first_of("'\"", at) - at));
  }
  return found;
}

TEST_CASE("the axes choose the figures") {
  const Axis alternatives{"alternative", {"spike", "sphere"}};
  CHECK(get_figure_names(make_constant_power_table({})) == Names{"power-by-protocol"});
  CHECK(get_figure_names(make_constant_power_table({make_protocol_axis(3), alternatives})) ==
        Names{"power-by-protocol"});
  CHECK(get_figure_names(make_constant_power_table(
            {make_geometric_axis("bits", 5), make_geometric_axis("samples", 3)})) ==
        Names{"power-vs-bits"});
  CHECK(get_figure_names(make_constant_power_table(
            {make_geometric_axis("machines", 9), make_protocol_axis(2),
             make_geometric_axis("rho", 4)})) == Names{"power-vs-rho", "winner-rho-machines"});
  CHECK(get_figure_names(make_constant_power_table(
            {make_protocol_axis(20), make_geometric_axis("../A b", 3)})) ==
        Names{"power-vs-a-b-1", "power-vs-a-b-2", "power-vs-a-b-3"});
  CHECK(get_figure_names(make_grid_table("power", {make_protocol_axis(2)}, {}, [](const Place&) {
          return Fields{{"status", "pending"}};
        })).empty());
}

TEST_CASE("curves are sorted, and logarithmic only where the values are so spaced") {
  const auto drawn = [](const std::vector<Value>& values) {
    return choose_figures(Grid(make_grid_table("power", {{"rho", values}}, {}, [](const Place& at) {
      return make_estimate_fields("power", 0.25 * static_cast<double>(at[0]), 0);
    })))[0];
  };
  const Figure figure = drawn({100.0, 1.0, 10.0});
  CHECK(figure.x.logarithmic);
  CHECK(figure.panels[0].series[0].points[0].x == 1);
  CHECK(figure.panels[0].series[0].points[0].y == 0.25);
  CHECK_FALSE(drawn({1.0, 50.0, 100.0}).x.logarithmic);
  CHECK_FALSE(drawn({0.0, 10.0, 100.0}).x.logarithmic);
}

TEST_CASE("ROC panels hold every protocol, and one point for a fixed threshold") {
  Table table =
      make_constant_power_table({make_protocol_axis(5), make_geometric_axis("dimension", 4)});
  table.roc.assign(20, std::vector<double>(kRocLevelCount, 0.5));
  table.roc[19].clear();
  const Figure roc = choose_figures(Grid(table)).at(1);
  REQUIRE(roc.panels.size() == 4);
  CHECK(roc.panels[3].title == Names{"d = 8"});
  CHECK(roc.panels[3].series.at(3).points.size() == kRocLevelCount);
  CHECK(roc.panels[3].series.at(4).points.size() == 1);
}

TEST_CASE("a slope's standard error matches the scatter of fitted slopes") {
  std::mt19937 generator(1);
  std::normal_distribution<double> normal;
  const auto covered_of_1000 = [&](double truth) {
    int covered = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::vector<Point> points;
      for (int i = 1; i <= 12; ++i) {
        const double error = i % 2 == 0 ? 0.01 : 0.3;
        const double y = 3 * std::pow(i, -0.5) * std::exp(error * normal(generator));
        points.push_back({1.0 * i, y, y * std::exp(-1.96 * error), y * std::exp(1.96 * error)});
      }
      const Slope slope = fit_slope(points, 2).value();
      covered += std::abs(slope.value - truth) < 1.96 * slope.standard_error ? 1 : 0;
    }
    return covered;
  };
  const int covered = covered_of_1000(-0.5);
  CHECK((covered > 935 && covered < 985));
  CHECK(covered_of_1000(-0.54) < 50);  // An unweighted fit could not tell these apart.
}

TEST_CASE("a slope fit excludes unbounded intervals and handles zero-width intervals") {
  const auto slope = fit_slope(
      std::vector<Point>{{1, 8, 8, 8}, {2, 4, 4, 4}, {3, 9, 1, HUGE_VAL}, {4, 2, 2, 2}}, 2);
  REQUIRE(slope);
  CHECK(slope->points == 3);
  CHECK(format_slope(*slope) == "−1.0000 ± 0.0000");
  CHECK_FALSE(fit_slope(std::vector<Point>{{1, 8, 7, 9}, {2}}, 2));
}

TEST_CASE("protocols with one rate share a line, which touches the lower of them") {
  const Axis protocols{"protocol", {"worse", "better"}};
  const Table table = make_grid_table("solve", {protocols, make_geometric_axis("dimension", 4)},
                                      {{"solve_for", "machines"}}, [](const Place& at) {
                                        const double rate = std::pow(2, at[1]);
                                        Fields fields = make_estimate_fields(
                                            "solution", at[0] == 0 ? 100 : 3 * rate, 0.1);
                                        fields.emplace_back("rate", rate);
                                        return fields;
                                      });
  const Panel panel = choose_figures(Grid(table)).at(0).panels.at(0);
  CHECK(panel.series.at(0).shares_theory);
  CHECK(std::abs(panel.series.at(0).points[2].theory - 12) < 1e-9);
  CHECK(std::isnan(panel.series.at(1).points[2].theory));
}

TEST_CASE("a boundary in rho is squared, and fitted in each regime") {
  Table table = make_grid_table("solve", {make_geometric_axis("machines", 8)},
                                {{"solve_for", "rho"}}, [](const Place& at) -> Fields {
                                  if (at[0] == 0) return {{"status", "unreachable: one machine"}};
                                  const double m = std::pow(2, at[0]);
                                  const double rate = std::sqrt(std::min(1 / std::sqrt(m), 3 / m));
                                  Fields fields =
                                      make_estimate_fields("solution", 5 * rate, 0.01 * rate);
                                  fields.emplace_back("rate", rate);
                                  fields.emplace_back("regime", m < 9 ? "few" : "many");
                                  return fields;
                                });
  const Panel panel = choose_figures(Grid(table)).at(0).panels.at(0);
  REQUIRE(panel.fits.size() == 3);
  CHECK(panel.fits[1].regime == "few");
  CHECK(std::abs(panel.fits[1].slope.value + 0.5) < 1e-9);
  CHECK(std::abs(panel.fits[2].slope.value + 1) < 1e-9);
  CHECK(std::abs(panel.fits[2].slope.theory + 1) < 1e-9);
  const Series& series = panel.series.at(0);
  CHECK(std::abs(series.points[2].y - 12.5) < 1e-9);
  CHECK(std::abs(series.points[2].theory - 12.5) < 1e-9);
  CHECK(series.unreachable == std::vector<double>{1});
  REQUIRE(series.regime_changes.size() == 1);
  CHECK(std::abs(series.regime_changes[0] - 9) < 1e-9);
  CHECK(contains_string(render_report(table), "unreachable: one machine"));

  const Table risk =
      make_grid_table("risk", {make_geometric_axis("machines", 3)}, {}, [](const Place&) {
        Fields fields = make_estimate_fields("risk", 4, 0.1);
        fields.emplace_back("lower_bound", 0.5);
        return fields;
      });
  CHECK(choose_figures(Grid(risk)).at(0).panels[0].series[0].points[0].theory == 0.5);
}

TEST_CASE("a winner's interval overlaps no other") {
  const std::string question = GENERATE("power", "solve");
  const auto contest = [&](const Place& at) -> Fields {
    const std::size_t protocol = at[0];
    const std::size_t column = at[1];
    if (column == 2 && protocol == 0) return {{"status", "skipped: no"}};
    if (column == 3 && protocol == 1) return {{"status", "pending"}};
    if (column == 4) return {{"status", protocol == 0 ? "skipped: no" : "unreachable: no"}};
    if (column == 5) return {{"status", "skipped: no"}};
    const double width = column == 1 && protocol == 1 ? 0.095 : 0.01;
    return make_estimate_fields(question == "power" ? "power" : "solution",
                                0.3 + 0.1 * static_cast<double>(protocol), width);
  };
  const Table table = make_grid_table(
      question,
      {make_protocol_axis(3), make_geometric_axis("machines", 6), make_geometric_axis("bits", 2)},
      {}, contest);
  const auto row = choose_figures(Grid(table)).back().panels.at(0).tiles.at(1);
  const bool power = question == "power";
  CHECK(row[0].outcome == TileOutcome::winner);
  CHECK(row[0].best_styles == Place{power ? 2U : 0U});
  CHECK(row[1].outcome == TileOutcome::tie);
  CHECK(row[1].best_styles == (power ? Place{1, 2} : Place{0, 1}));
  CHECK(row[2].best_styles == Place{power ? 2U : 1U});
  CHECK(row[3].outcome == TileOutcome::no_result);
  CHECK(row[4].outcome == TileOutcome::unreachable);
  CHECK(row[5].outcome == TileOutcome::no_result);
}

TEST_CASE("a large study gives a small page that lists its omissions") {
  const std::string page = render_report(
      make_constant_power_table({make_protocol_axis(20), make_geometric_axis("rho", 40, 1.1),
                                 make_geometric_axis("machines", 25)}));
  CHECK(page.size() < 3'000'000);
  CHECK(contains_string(page, "Only 12 of the 25 values of machines are shown (1, 4, "));
  CHECK(contains_string(page, "That is 980 of 20000 cells"));
  CHECK_FALSE(contains_string(render_report(make_constant_power_table({})), "Only "));
}

TEST_CASE("user strings are escaped, and figures share no ids") {
  const std::string label = "'\"`echo X`\\ @m <script> &lt; _a^2 %s {/b}";
  Table table = make_constant_power_table({{"protocol", {label, "a\nb\xff &#x41; ]]>"}},
                                           make_geometric_axis("x' `y`", 3),
                                           make_geometric_axis("bits", 2)});
  table.name = table.study_text = "</title></pre><script>";
  const std::string page = render_report(table);
  CHECK(contains_string(page, ">'\"`echo X`\\ @m &lt;script> &amp;lt; _a^2 %s {/b}<"));
  CHECK(contains_string(page, ">a b\uFFFD &amp;\u2060#x41; ]]&gt;<"));
  CHECK_FALSE(contains_string(page, "<script"));
  CHECK_FALSE(contains_string(page, "\xff"));

  Names ids = find_quoted_values(page, " id='");
  ids.append_range(find_quoted_values(page, " id=\""));
  const std::set<std::string> distinct(ids.begin(), ids.end());
  CHECK(distinct.size() == ids.size());
  const Names targets = find_quoted_values(page, "href='#");
  CHECK_FALSE(targets.empty());
  CHECK(std::ranges::all_of(targets, [&](const std::string& id) { return distinct.contains(id); }));
}

TEST_CASE("gnuplot escapes have three digits, and no digit follows one") {
  CHECK(quote_gnuplot_string("a-12 b3é4") == R"("a\055\061\062 b3\303\251\064")");
  const std::string label = "x-1.25_7é0";
  CHECK(contains_string(render_report(make_constant_power_table(
                            {{"protocol", {label, "b"}}, make_geometric_axis("rho", 3)})),
                        ">" + label + "<"));
}

TEST_CASE("any bytes make a gnuplot string with nothing to expand, and shorten to fit") {
  std::mt19937 generator(2);
  for (int trial = 0; trial < 300; ++trial) {
    std::string text(generator() % 40, ' ');
    for (char& c : text) c = static_cast<char>(generator());
    const std::string constant = quote_gnuplot_string(text);
    REQUIRE(constant.find_first_of("\"'`@$#;\n", 1) == constant.size() - 1);
    REQUIRE(estimate_text_width(truncate_to_width(text, 6)) <= 6 + 1e-9);
  }
}

TEST_CASE("tables of any shape, with extreme and missing numbers, can be drawn") {
  std::mt19937 generator(3);
  const auto any = [&](const auto& choices) { return choices[generator() % choices.size()]; };
  const std::vector<double> numbers{0, 1e-300, 0.5, 0.5, 0.5000001, 3, 1e300, HUGE_VAL, kMissing};
  const Names statuses{"ok", "ok", "ok", "ok", "pending", "skipped: a", "unreachable: b"};
  const std::vector<Axis> axes{make_protocol_axis(9),      {"delta", {0.0, 1e-9, 1e-300}},
                               {"clip", {1.0, HUGE_VAL}},  make_geometric_axis("rho", 3, 1 + 1e-12),
                               {"shift", {-1e300, 2.0}},   make_geometric_axis("machines", 25),
                               {"formula", {"", "m / 2"}}, {"bits", {4.0}}};
  for (int trial = 0; trial < 30; ++trial) {
    std::vector<Axis> chosen;
    std::sample(axes.begin(), axes.end(), std::back_inserter(chosen), trial % 4, generator);
    const std::string question = any(Names{"power", "solve", "risk"});
    const std::string name = question == "solve" ? "solution" : question;
    const Table table =
        make_grid_table(question, chosen, {{"solve_for", "rho"}}, [&](const Place&) {
          return Fields{{"status", any(statuses)},
                        {name, any(numbers)},
                        {name + "_low", any(numbers)},
                        {name + "_high", any(numbers)},
                        {"rate", any(numbers)},
                        {"lower_bound", any(numbers)},
                        {"regime", any(Names{"", "a", "b"})}};
        });
    INFO("trial " << trial);
    CHECK(find_quoted_values(render_report(table), "</svg>").size() ==
          get_figure_names(table).size());
  }
}

TEST_CASE("figures are written as SVG and PDF, and a failure changes nothing") {
  const ReportDirectory directory;
  const Table table = make_constant_power_table({make_geometric_axis("rho", 3)});
  const fs::path figures = directory.path / "new" / "figures";
  const auto files = write_figures(table, figures);
  REQUIRE(files ==
          std::vector<fs::path>{figures / "power-vs-rho.svg", figures / "power-vs-rho.pdf"});
  CHECK(read_file(files[0]).starts_with("<svg "));
  CHECK(read_file(files[1]).starts_with("%PDF"));

  const std::string old_figure = read_file(files[0]) + "old";
  std::ofstream(files[0]) << old_figure;
  fs::remove(files[1]);
  fs::create_directory(files[1]);
  CHECK_THAT(get_input_error([&] { write_figures(table, figures); }), mentions("power-vs-rho.pdf"));
  CHECK_THAT(get_input_error([&] { write_figures(table, files[0]); }), mentions("cannot write"));
  CHECK_THAT(get_input_error([&] { write_report(table, figures); }), mentions("a directory"));
  CHECK_THAT(get_input_error([&] { write_report(table, figures / "no" / "page.html"); }),
             mentions("No such file or directory"));

  const fs::path page = directory.path / "page.html";
  std::ofstream(page) << "";
  const char* search_path = std::getenv("PATH");
  const std::string saved = search_path ? search_path : "";
  setenv("PATH", directory.path.c_str(), 1);
  CHECK_THROWS_WITH(write_report(table, page), mentions("gnuplot-nox"));
  setenv("PATH", saved.c_str(), 1);
  CHECK(read_file(page).empty());
  CHECK((read_file(files[0]) == old_figure));
  CHECK(std::distance(fs::directory_iterator(figures), fs::directory_iterator()) == 2);

  fs::create_symlink(page, directory.path / "link");
  write_report(table, directory.path / "link");
  CHECK(read_file(page).starts_with("<!DOCTYPE html>"));
}

}  // namespace
}  // namespace sotto::report
