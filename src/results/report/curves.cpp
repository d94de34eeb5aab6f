#include <algorithm>
#include <cmath>
#include <format>
#include <span>
#include <utility>

#include "results/report/figures.hpp"
#include "results/report/selection.hpp"
#include "results/report/text.hpp"

namespace sotto::report {
namespace {

constexpr std::size_t kMinPointsInRegime = 3;
constexpr double kCurveLabelEms = 46;

struct Curve {
  std::size_t style;
  /// What it adds to a cell's index.
  std::size_t offset;
  std::string label;
};

/// The protocols; with one protocol, the shortest other axis that fits one figure; or null.
const Dimension* select_curve_dimension(const Grid& grid, const Dimension* x) {
  if (grid.protocols()) return grid.protocols();
  const Dimension* shortest = nullptr;
  for (const Dimension* dimension : grid.dimensions({x})) {
    // Curves of one panel share their units and their line at α.
    if (dimension->name() == "solve_for" || dimension->name() == "alpha") continue;
    if (dimension->size() > kMaxCurvesInFigure) continue;
    if (!shortest || dimension->size() < shortest->size()) shortest = dimension;
  }
  return shortest;
}

std::vector<Curve> list_curves(const Grid& grid, const Dimension* dimension,
                               std::vector<std::string>& omissions) {
  if (!dimension) {
    const std::string_view protocol = grid.text("protocol", 0);
    return {{0, 0, truncate_to_width(protocol.empty() ? "measured" : protocol, kCurveLabelEms)}};
  }
  const Selection selection = select_values(*dimension, kMaxProtocols, omissions);
  const std::string prefix = dimension == grid.protocols()
                                 ? ""
                                 : truncate_to_width(get_symbol(dimension->name()), 8) + " = ";
  const auto labels = selection.labels(kCurveLabelEms - estimate_text_width(prefix));
  std::vector<Curve> curves;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::size_t index = selection.indices[i];
    const char* remark = dimension->has_result[index] ? "" : " (no result)";
    curves.push_back({index, index * dimension->stride, prefix + labels[i] + remark});
  }
  return curves;
}

/// Copies `model` for each group of curves, and calls `draw(panel, curve, first cell)` for each.
template <class Draw>
std::vector<Figure> partition_curves(const Figure& model, const std::vector<std::size_t>& offsets,
                                     const std::vector<Curve>& curves, Draw draw) {
  const std::size_t parts = (curves.size() + kMaxCurvesInFigure - 1) / kMaxCurvesInFigure;
  std::vector<Figure> figures(parts, model);
  for (std::size_t i = 0; i < curves.size(); ++i) {
    Figure& figure = figures[i * parts / curves.size()];
    figure.legend.push_back({Symbol::series, curves[i].label, curves[i].style});
    for (std::size_t panel = 0; panel < offsets.size(); ++panel) {
      draw(figure.panels[panel], curves[i], offsets[panel] + curves[i].offset);
    }
  }
  for (std::size_t part = 0; parts > 1 && part < parts; ++part) {
    figures[part].name += std::format("-{}", part + 1);
    figures[part].title += std::format(" (part {} of {})", part + 1, parts);
  }
  return figures;
}

std::vector<Point> get_points(const Grid& grid, const Selection& x, std::size_t first_cell) {
  std::vector<Point> points;
  points.reserve(x.indices.size());
  for (const std::size_t index : x.indices) {
    points.push_back(
        grid.point(first_cell + index * x.dimension->stride, x.dimension->number(index)));
  }
  return points;
}

/// The regime at each value. A cell that names none continues the one before it.
std::vector<std::string_view> get_regimes(const Grid& grid, const Selection& x,
                                          std::size_t first_cell) {
  std::vector<std::string_view> regimes;
  for (const std::size_t index : x.indices) {
    const std::string_view regime = grid.text("regime", first_cell + index * x.dimension->stride);
    if (!regime.empty() && (regimes.empty() || regimes.back().empty())) {
      std::ranges::fill(regimes, regime);
    }
    regimes.push_back(regime.empty() && !regimes.empty() ? regimes.back() : regime);
  }
  return regimes;
}

void add_fits(Panel& panel, const Curve& curve, std::span<const Point> points,
              const std::vector<std::string_view>& regimes) {
  const bool one_regime = std::ranges::count(regimes, regimes[0]) == std::ssize(regimes);
  if (const auto slope = fit_slope(points, 2)) {
    panel.fits.push_back(
        {curve.style, curve.label, std::string(one_regime ? regimes[0] : ""), true, *slope});
  }
  for (std::size_t begin = 0, end = 0; !one_regime && begin < points.size(); begin = end) {
    while (end < points.size() && regimes[end] == regimes[begin]) ++end;
    if (const auto slope = fit_slope(points.subspan(begin, end - begin), kMinPointsInRegime)) {
      panel.fits.push_back({curve.style, curve.label, std::string(regimes[begin]), false, *slope});
    }
  }
}

void add_boundary(Panel& panel, const Grid& grid, const Selection& shown, const Curve& curve,
                  std::size_t first_cell) {
  // Fits use every value of the axis, also where fewer are drawn.
  const Selection all{shown.dimension, shown.dimension->order};
  const std::vector<Point> points = get_points(grid, all, first_cell);
  add_fits(panel, curve, points, get_regimes(grid, all, first_cell));

  Series series{curve.style, get_points(grid, shown, first_cell)};
  const auto regimes = get_regimes(grid, shown, first_cell);
  for (std::size_t i = 0; i < series.points.size(); ++i) {
    if (grid.state(first_cell + shown.indices[i] * shown.dimension->stride) ==
        CellState::unreachable) {
      series.unreachable.push_back(series.points[i].x);
    }
    if (i > 0 && regimes[i] != regimes[i - 1]) {
      series.regime_changes.push_back(find_elbow_before(series.points, i));
    }
  }
  panel.series.push_back(std::move(series));
}

bool has_theory(const Series& series) {
  return std::ranges::any_of(series.points, [](const Point& point) { return point.theory > 0; });
}

/// Whether two curves have one theory, wherever both have any.
bool have_same_theory(const Series& one, const Series& other) {
  bool overlap = false;
  for (std::size_t i = 0; i < one.points.size(); ++i) {
    const double ratio = one.points[i].theory / other.points[i].theory;
    if (std::abs(ratio - 1) > 1e-9) return false;
    overlap = overlap || !std::isnan(ratio);
  }
  return overlap;
}

/// A rate is the best that any protocol can do, so curves that have the same one share one line,
/// which touches the lowest of them.
void scale_rates(Panel& panel) {
  for (auto owner = panel.series.begin(); owner != panel.series.end(); ++owner) {
    double factor = compute_theory_factor(owner->points);
    for (Series& other : std::span(owner + 1, panel.series.end())) {
      if (!have_same_theory(*owner, other)) continue;
      owner->shares_theory = true;
      factor = std::fmin(factor, compute_theory_factor(other.points));
      for (std::size_t i = 0; i < other.points.size(); ++i) {
        double& theory = owner->points[i].theory;
        theory = std::fmin(theory, std::exchange(other.points[i].theory, kMissing));
      }
      if (other.regime_changes == owner->regime_changes) other.regime_changes.clear();
    }
    for (Point& point : owner->points) point.theory *= factor;
  }
  // Several grey lines could not be told apart, so each keeps the colour of its first curve.
  if (std::ranges::count_if(panel.series, has_theory) == 1) return;
  for (Series& series : panel.series) series.shares_theory = false;
}

void add_power(Panel& panel, const Grid& grid, const Selection& shown, const Curve& curve,
               std::size_t first_cell) {
  const auto& points =
      panel.series.emplace_back(Series{curve.style, get_points(grid, shown, first_cell)}).points;
  panel.reference.resize(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double alpha =
        grid.number("alpha", first_cell + shown.indices[i] * shown.dimension->stride);
    if (!std::isnan(alpha)) panel.reference[i] = {points[i].x, alpha};
  }
}

template <class Test>
bool any_series(const Figure& figure, Test test) {
  return std::ranges::any_of(
      figure.panels, [&](const Panel& panel) { return std::ranges::any_of(panel.series, test); });
}

/// Names in the legend and the caption each mark that the figure really has.
void explain_boundary(Figure& figure, const Measure& measure) {
  figure.theory_name = measure.has_bound ? "bound" : "theory";
  if (any_series(figure, has_theory)) {
    figure.legend.push_back(
        {Symbol::theory, measure.has_bound ? "lower bound" : "best possible rate, scaled"});
    figure.caption += measure.has_bound
                          ? " Pale lines are the lower bound."
                          : " Pale lines are the best rate that any protocol can have in the "
                            "setting; one protocol follows it only in its own regime. A rate has "
                            "no constant, so it is scaled to touch its curves from below.";
  }
  if (any_series(figure, [](const Series& series) { return !series.regime_changes.empty(); })) {
    figure.legend.push_back({Symbol::regime_change, "change of regime"});
  }
  if (any_series(figure, [](const Series& series) { return !series.unreachable.empty(); })) {
    figure.legend.push_back({Symbol::arrow_up, "target out of reach"});
  }
  if (std::ranges::any_of(figure.panels, [](const Panel& panel) { return !panel.fits.empty(); })) {
    figure.caption +=
        " Slopes are weighted least-squares fits in logarithms, ± one standard error.";
  }
}

}  // namespace

std::vector<Figure> make_curve_figures(const Grid& grid, const Dimension& x) {
  const Measure& measure = grid.measure();
  Figure model{measure.is_power ? FigureKind::power : FigureKind::boundary,
               std::format("{}-vs-{}", measure.name, make_slug(x.name())),
               std::format("{} against {}", measure.title, x.name())};
  model.caption =
      measure.is_power ? "Bands are 95% intervals." : "Bars or bands are 95% intervals.";
  const Dimension* over = select_curve_dimension(grid, &x);
  const auto curves = list_curves(grid, over, model.omissions);
  const auto offsets = add_panels(model, grid.dimensions({&x, over}),
                                  measure.is_power ? kMaxPanels : kMaxLargePanels);
  const std::size_t share =
      kMaxPointsInFigure / (offsets.size() * std::min(curves.size(), kMaxCurvesInFigure));
  const Selection shown = select_values(x, std::min(share, kMaxPointsInCurve), model.omissions);
  std::vector<double> values;
  values.reserve(shown.indices.size());
  for (const std::size_t index : shown.indices) values.push_back(x.number(index));
  const bool logarithmic = measure.is_power ? is_log_spaced(values) : x.number(x.order[0]) > 0;
  model.x = make_axis_scale(get_title(x.name()), values, logarithmic);

  auto figures = partition_curves(
      model, offsets, curves, [&](Panel& panel, const Curve& curve, std::size_t cell) {
        (measure.is_power ? add_power : add_boundary)(panel, grid, shown, curve, cell);
      });
  for (Figure& figure : figures) {
    if (!measure.is_power && !measure.has_bound) std::ranges::for_each(figure.panels, scale_rates);
  }
  const Scale y = make_estimate_scale(measure, figures);
  for (Figure& figure : figures) {
    figure.y = y;
    if (any_series(figure, [](const Series& series) {
          return std::ranges::any_of(series.points, [](const Point& p) { return std::isnan(p.y); });
        })) {
      figure.caption += " Curves leave out cells that have no result.";
    }
    if (!measure.is_power) {
      explain_boundary(figure, measure);
    } else if (grid.table().find("alpha")) {
      figure.legend.push_back({Symbol::reference, "level α"});
    }
  }
  return figures;
}

std::vector<Figure> make_roc_figures(const Grid& grid) {
  const auto& rocs = grid.table().roc;
  const auto is_whole = [](const std::vector<double>& roc) {
    return roc.size() == kRocLevelCount && std::isfinite(roc[0]);
  };
  if (std::ranges::none_of(rocs, is_whole)) return {};
  Figure model{FigureKind::roc, "roc", "ROC curves",
               "The power of the test at each level from 0.01 to 0.99."};
  model.x = make_probability_scale("False positive rate");
  model.y = make_probability_scale("True positive rate");
  const Dimension* over = select_curve_dimension(grid, nullptr);
  const auto curves = list_curves(grid, over, model.omissions);
  const auto offsets = add_panels(model, grid.dimensions({over}), kMaxPanels);
  auto figures = partition_curves(
      model, offsets, curves, [&](Panel& panel, const Curve& curve, std::size_t cell) {
        panel.reference = {{0, 0}, {1, 1}};
        if (grid.state(cell) != CellState::ok) return;
        Series series{curve.style};
        if (cell < rocs.size() && is_whole(rocs[cell])) {
          for (int i = 0; i < kRocLevelCount; ++i) {
            series.points.push_back({get_roc_level(i), rocs[cell][static_cast<std::size_t>(i)]});
          }
        } else {
          series.points.push_back(grid.point(cell, grid.number("size", cell)));
        }
        panel.series.push_back(std::move(series));
      });
  for (Figure& figure : figures) {
    figure.legend.push_back({Symbol::reference, "chance"});
    if (any_series(figure, [](const Series& series) { return series.points.size() == 1; })) {
      figure.caption += " A test with a fixed threshold is one point, at its size and power.";
    }
  }
  return figures;
}

}  // namespace sotto::report
