#include "results/report/figures.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <tuple>

#include "results/report/selection.hpp"

namespace sotto::report {
namespace {

/// The axes other than the protocol, the most natural to plot against first.
Dimensions rank_dimensions(const Grid& grid) {
  Dimensions ranked = grid.dimensions({grid.protocols()});
  std::ranges::stable_sort(ranked, {}, [](const Dimension* dimension) {
    const bool signal_sweep = dimension->name() == "rho" && dimension->size() >= 4;
    return std::tuple(!dimension->numeric, dimension->name() == "seed", !signal_sweep,
                      -static_cast<double>(dimension->size()),
                      get_axis_priority(dimension->name()));
  });
  return ranked;
}

bool has_results(const Grid& grid) {
  for (std::size_t cell = 0; cell < grid.table().cells(); ++cell) {
    if (!std::isnan(grid.point(cell).y)) return true;
  }
  return false;
}

}  // namespace

Scale make_estimate_scale(const Measure& measure, const std::vector<Figure>& figures) {
  if (measure.is_power) return make_probability_scale(measure.title);
  std::vector<Point> points;
  for (const Figure& figure : figures) {
    for (const Panel& panel : figure.panels) {
      for (const Series& series : panel.series) {
        points.append_range(series.points);
      }
    }
  }
  const bool logarithmic = std::ranges::none_of(points, [](const Point& p) { return p.y <= 0; });
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Point& point : points) {
    if (std::isnan(point.y)) continue;
    for (const double value : {point.y, point.low, point.high, point.theory}) {
      if (!std::isfinite(value) || (logarithmic && value <= 0)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  if (low > high) low = high = 1;
  return make_numeric_scale(measure.title, low, high, logarithmic);
}

std::vector<Figure> choose_figures(const Grid& grid) {
  std::vector<Figure> figures;
  if (!has_results(grid)) return figures;
  const auto add = [&figures](std::vector<Figure> more) {
    std::ranges::move(more, std::back_inserter(figures));
  };
  const Dimensions ranked = rank_dimensions(grid);
  if (ranked.empty() || !ranked[0]->numeric) {
    figures.push_back(make_dot_figure(grid));
  } else {
    add(make_curve_figures(grid, *ranked[0]));
  }
  if (grid.measure().is_power) {
    add(make_roc_figures(grid));
  } else {
    // Each axis has an exponent of its own.
    for (std::size_t i = 1; i < std::min(ranked.size(), kMaxBoundaryAxes); ++i) {
      if (ranked[i]->numeric && ranked[i]->size() >= 3) add(make_curve_figures(grid, *ranked[i]));
    }
  }
  if (grid.protocols() && ranked.size() >= 2) {
    figures.push_back(make_phase_figure(grid, *ranked[0], *ranked[1]));
  }
  std::set<std::string> names;
  for (Figure& figure : figures) {
    while (!names.insert(figure.name).second) figure.name += "-b";
  }
  return figures;
}

}  // namespace sotto::report
