#include <algorithm>
#include <cmath>
#include <format>
#include <set>

#include "results/report/figures.hpp"
#include "results/report/selection.hpp"
#include "results/report/text.hpp"

namespace sotto::report {
namespace {

/// Compares the protocols at one grid point, excluding skipped cells and surrogate encoders, which
/// cannot be deployed.
Tile compare_protocols(const Grid& grid, std::size_t first_cell) {
  const Dimension& protocols = *grid.protocols();
  const Column* is_surrogate = grid.table().find("is_model");
  // With power negated, smaller is better for every question.
  const auto cost = [&](std::size_t protocol) {
    const std::size_t cell = first_cell + protocol * protocols.stride;
    if (is_surrogate != nullptr && is_surrogate->numbers[cell] == 1) return Point{};
    const Point p = grid.point(cell);
    return grid.measure().is_power ? Point{p.x, -p.y, -p.high, -p.low} : p;
  };
  Tile tile;
  Point best;
  for (std::size_t protocol = 0; protocol < protocols.size(); ++protocol) {
    const CellState state = grid.state(first_cell + protocol * protocols.stride);
    if (state == CellState::pending) return {};
    if (state == CellState::unreachable) tile.outcome = TileOutcome::unreachable;
    const Point point = cost(protocol);
    const bool wider = point.y == best.y && point.high > best.high;
    if (std::isnan(best.y) || point.y < best.y || wider) best = point;
  }
  for (std::size_t protocol = 0; protocol < protocols.size(); ++protocol) {
    const Point point = cost(protocol);
    if (!std::isnan(point.y) && (point.y == best.y || point.low <= best.high)) {
      tile.best_styles.push_back(protocol);
    }
  }
  if (!tile.best_styles.empty())
    tile.outcome = tile.best_styles.size() > 1 ? TileOutcome::tie : TileOutcome::winner;
  return tile;
}

void add_phase_legend(Figure& figure, const Dimension& protocols) {
  std::set<std::size_t> best_styles;
  std::set<TileOutcome> verdicts;
  for (const Panel& panel : figure.panels) {
    for (const auto& row : panel.tiles) {
      for (const Tile& tile : row) {
        verdicts.insert(tile.outcome);
        if (tile.best_styles.size() <= kMaxTiedMarkers) {
          best_styles.insert(tile.best_styles.begin(), tile.best_styles.end());
        }
      }
    }
  }
  Selection named{&protocols, {best_styles.begin(), best_styles.end()}};
  if (named.indices.size() > kMaxProtocols) {
    figure.omissions.push_back(std::format("The legend names only {} of the {} leading protocols.",
                                           kMaxProtocols, named.indices.size()));
    named.indices.resize(kMaxProtocols);
  }
  const auto labels = named.labels(40);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    figure.legend.push_back({Symbol::tile, labels[i], named.indices[i]});
  }
  for (const auto& [outcome, label] : {std::pair{TileOutcome::tie, "tie"},
                                       {TileOutcome::unreachable, "out of reach for all"},
                                       {TileOutcome::no_result, "no result"}}) {
    if (verdicts.contains(outcome)) figure.legend.push_back({Symbol::tile, label, 0, outcome});
  }
}

}  // namespace

Figure make_phase_figure(const Grid& grid, const Dimension& x, const Dimension& y) {
  const Measure& measure = grid.measure();
  Figure figure{FigureKind::phase,
                std::format("winner-{}-{}", make_slug(x.name()), make_slug(y.name())),
                std::format("The winning protocol over {} and {}", x.name(), y.name())};
  figure.caption = std::format(
      "Each tile is one pair of values, and shows the protocol with the {} {}. It is a tie where "
      "another protocol's 95% interval overlaps the leader's; where there is room, markers name "
      "those that tie.",
      measure.is_power ? "highest" : "smallest", measure.phrase);
  const auto offsets =
      add_panels(figure, grid.dimensions({grid.protocols(), &x, &y}), kMaxLargePanels);
  const auto side =
      static_cast<std::size_t>(std::sqrt(kMaxTiles / static_cast<double>(offsets.size())));
  const Selection across = select_values(x, side, figure.omissions);
  const Selection up = select_values(y, side, figure.omissions);
  figure.x = make_category_scale(get_title(x.name()), across.labels(10), x.numeric ? 10 : 16);
  figure.y = make_category_scale(get_title(y.name()), up.labels(12), y.numeric ? 10 : 16);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    for (const std::size_t row : up.indices) {
      auto& tiles = figure.panels[i].tiles.emplace_back();
      for (const std::size_t column : across.indices) {
        tiles.push_back(compare_protocols(grid, offsets[i] + row * y.stride + column * x.stride));
      }
    }
  }
  add_phase_legend(figure, *grid.protocols());
  return figure;
}

}  // namespace sotto::report
