#include "results/report/marks.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace sotto::report {
namespace {

constexpr double kMarkerSize = 3.8;
constexpr double kArrowLength = 8;
/// A curve with more points has a band, not bars, and only some markers.
constexpr std::size_t kMaxMarkedPoints = 20;
/// Tiles smaller than this, in points, share their markers and have no borders.
constexpr double kMinDetailedTileSize = 9;

double clamp_to_scale(const Scale& scale, double value) {
  return std::clamp(value, scale.min, scale.max);
}

/// The value that lies `points` short of the far end of a side of `length` points.
double get_value_before_end(const Scale& scale, double points, double length) {
  const double part = points / length;
  return scale.logarithmic ? std::pow(scale.max, 1 - part) * std::pow(scale.min, part)
                           : scale.max - part * (scale.max - scale.min);
}

DataRows make_line_rows(const std::vector<Point>& points, double Point::* value) {
  DataRows rows;
  for (const Point& point : points) {
    std::isnan(point.*value) ? rows.add_gap() : rows.add({point.x, point.*value});
  }
  return rows;
}

bool is_isolated_point(const std::vector<Point>& points, std::size_t i) {
  return (i == 0 || std::isnan(points[i - 1].y)) &&
         (i + 1 == points.size() || std::isnan(points[i + 1].y));
}

void draw_intervals(Canvas& canvas, const Figure& figure, const Series& series) {
  const auto& points = series.points;
  const bool banded = figure.kind == FigureKind::power || points.size() > kMaxMarkedPoints;
  DataRows band;
  DataRows bars;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Point& point = points[i];
    if (std::isnan(point.x + point.y) || std::isnan(point.low)) {
      // A band is one polygon, so each piece between gaps is drawn by itself.
      canvas.band(std::exchange(band, {}), series.style);
    } else if (banded && !is_isolated_point(points, i)) {
      band.add(
          {point.x, clamp_to_scale(figure.y, point.low), clamp_to_scale(figure.y, point.high)});
    } else {
      bars.add({point.x, clamp_to_scale(figure.y, point.low)});
      bars.add({point.x, clamp_to_scale(figure.y, point.high)});
      bars.add_gap();
    }
  }
  canvas.band(band, series.style);
  canvas.bars(bars, series.style);
}

void draw_curves(Canvas& canvas, const Figure& figure, const Panel& panel, const Box& frame) {
  for (const Series& series : panel.series) {
    const auto style = series.shares_theory ? std::nullopt : std::optional(series.style);
    canvas.theory(make_line_rows(series.points, &Point::theory), style);
    DataRows changes;
    for (const double x : series.regime_changes) {
      changes.add({x, figure.y.min});
      changes.add({x, figure.y.max});
      changes.add_gap();
    }
    canvas.regime_changes(changes, style);
  }
  for (const Series& series : panel.series) draw_intervals(canvas, figure, series);
  // Where several curves are out of reach at one x, their arrows go one below another.
  std::map<double, double> arrows_at;
  for (std::size_t s = 0; s < panel.series.size(); ++s) {
    const Series& series = panel.series[s];
    const auto& points = series.points;
    canvas.curve(make_line_rows(points, &Point::y), series.style);
    // On a dense curve, markers are staggered so that curves which coincide all show.
    const std::size_t stride = points.size() > kMaxMarkedPoints ? points.size() / 5 : 1;
    const std::size_t phase = (2 * s + 1) * stride / (2 * panel.series.size());
    DataRows markers;
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (!std::isnan(points[i].x + points[i].y) &&
          (i % stride == phase || is_isolated_point(points, i))) {
        markers.add({points[i].x, points[i].y});
      }
    }
    canvas.markers(markers, series.style, kMarkerSize);
    DataRows arrows;
    for (const double x : series.unreachable) {
      const double depth = 1.5 + (kArrowLength + 1) * arrows_at[x]++;
      const double tail = get_value_before_end(figure.y, depth + kArrowLength, frame.height);
      arrows.add({x, tail, 0, get_value_before_end(figure.y, depth, frame.height) - tail});
    }
    canvas.arrows(arrows, series.style);
  }
}

void draw_dots(Canvas& canvas, const Figure& figure, const Panel& panel, const Box& frame) {
  for (const Series& series : panel.series) {
    const Point& point = series.points.front();
    DataRows bar;
    DataRows dot;
    DataRows arrow;
    if (!std::isnan(point.y)) {
      bar.add({clamp_to_scale(figure.x, point.low), point.x});
      bar.add({clamp_to_scale(figure.x, point.high), point.x});
      dot.add({point.y, point.x});
    } else if (!series.unreachable.empty()) {
      const double tail = get_value_before_end(figure.x, 1.5 + kArrowLength, frame.width);
      arrow.add({tail, point.x, get_value_before_end(figure.x, 1.5, frame.width) - tail, 0});
    }
    canvas.bars(bar, series.style);
    canvas.markers(dot, series.style, kMarkerSize + 0.4);
    canvas.arrows(arrow, series.style);
  }
}

std::pair<TileOutcome, std::size_t> get_tile_fill(const Tile& tile) {
  return {tile.outcome, tile.outcome == TileOutcome::winner ? tile.best_styles[0] : 0};
}

/// Neighbours of one colour become one box, which keeps a fine diagram small.
void fill_tiles(Canvas& canvas, const Panel& panel) {
  std::map<std::pair<TileOutcome, std::size_t>, DataRows> boxes;
  double y = 0;
  for (const auto& row : panel.tiles) {
    for (std::size_t begin = 0, end = 0; begin < row.size(); begin = end) {
      while (end < row.size() && get_tile_fill(row[end]) == get_tile_fill(row[begin])) ++end;
      const double half = static_cast<double>(end - begin) / 2;
      boxes[get_tile_fill(row[begin])].add({static_cast<double>(begin) + half - 0.5, y, half, 0.5});
    }
    ++y;
  }
  for (const auto& [fill, rows] : boxes) canvas.tiles(rows, fill.first, fill.second);
}

void draw_tiles(Canvas& canvas, const Figure& figure, const Panel& panel, const Box& frame) {
  fill_tiles(canvas, panel);
  const double width = frame.width / static_cast<double>(panel.tiles[0].size());
  const double height = frame.height / static_cast<double>(panel.tiles.size());
  const auto stride_for = [](double size) {
    return static_cast<std::size_t>(
        size >= kMinDetailedTileSize ? 1 : std::ceil(1.5 * kMinDetailedTileSize / size));
  };
  const std::size_t across = stride_for(width);
  const std::size_t up = stride_for(height);
  DataRows borders;
  DataRows crosses;
  std::map<std::size_t, DataRows> markers;
  for (std::size_t row = up / 2; row < panel.tiles.size(); row += up) {
    for (std::size_t column = across / 2; column < panel.tiles[row].size(); column += across) {
      const Tile& tile = panel.tiles[row][column];
      const auto x = static_cast<double>(column);
      const auto y = static_cast<double>(row);
      if (tile.outcome == TileOutcome::no_result) crosses.add({x, y});
      const auto count = static_cast<double>(tile.best_styles.size());
      const double pitch = std::min(kMarkerSize + 2, (width - 1) / count);
      if (count > 1 && (count > kMaxTiedMarkers || pitch < kMarkerSize + 0.5)) continue;
      double shift = -(count - 1) / 2;
      for (const std::size_t leader : tile.best_styles) {
        markers[leader].add({x + shift++ * pitch / width, y});
      }
    }
  }
  const auto add_border = [&borders](double x0, double y0, double x1, double y1) {
    borders.add({x0, y0});
    borders.add({x1, y1});
    borders.add_gap();
  };
  for (int i = 1; across * up == 1 && i < figure.x.max; ++i) {
    add_border(i - 0.5, figure.y.min, i - 0.5, figure.y.max);
  }
  for (int i = 1; across * up == 1 && i < figure.y.max; ++i) {
    add_border(figure.x.min, i - 0.5, figure.x.max, i - 0.5);
  }
  canvas.tile_borders(borders);
  canvas.crosses(crosses, kMarkerSize);
  for (const auto& [style, rows] : markers) canvas.markers(rows, style, kMarkerSize);
}

}  // namespace

void draw_panel(Canvas& canvas, const Figure& figure, const Panel& panel, const Box& frame) {
  if (figure.kind == FigureKind::phase) {
    draw_tiles(canvas, figure, panel, frame);
  } else if (figure.kind == FigureKind::dots) {
    DataRows reference;
    for (const Point& point : panel.reference) {
      std::isnan(point.y) ? reference.add_gap() : reference.add({point.y, point.x});
    }
    canvas.reference(reference);
    draw_dots(canvas, figure, panel, frame);
  } else {
    canvas.reference(make_line_rows(panel.reference, &Point::y));
    draw_curves(canvas, figure, panel, frame);
  }
}

void draw_sample(Canvas& canvas, const LegendSample& sample) {
  const auto rows_of = [](std::initializer_list<std::initializer_list<double>> lines) {
    DataRows rows;
    for (const auto& line : lines) rows.add(line);
    return rows;
  };
  const auto& [entry, x, y, width] = sample;
  const DataRows centre = rows_of({{x, y}});
  const DataRows line = rows_of({{x - width / 2, y}, {x + width / 2, y}});
  switch (entry.symbol) {
    case Symbol::series:
      if (width > 0) canvas.curve(line, entry.style);
      canvas.markers(centre, entry.style, kMarkerSize);
      break;
    case Symbol::theory:
      canvas.theory(line, std::nullopt);
      break;
    case Symbol::regime_change:
      canvas.regime_changes(rows_of({{x, y - 5}, {x, y + 5}}), std::nullopt);
      break;
    case Symbol::arrow_right:
      canvas.arrows(rows_of({{x - kArrowLength / 2, y, kArrowLength, 0}}), std::nullopt);
      break;
    case Symbol::arrow_up:
      canvas.arrows(rows_of({{x, y + kArrowLength / 2, 0, -kArrowLength}}), std::nullopt);
      break;
    case Symbol::reference:
      canvas.reference(line);
      break;
    case Symbol::tile:
      canvas.tiles(rows_of({{x, y, width / 2, 4.5}}), entry.outcome, entry.style);
      if (entry.outcome == TileOutcome::winner) canvas.markers(centre, entry.style, kMarkerSize);
      if (entry.outcome == TileOutcome::no_result) canvas.crosses(centre, kMarkerSize);
      break;
  }
}

}  // namespace sotto::report
