#include <algorithm>
#include <cmath>
#include <format>

#include "results/report/figures.hpp"
#include "results/report/selection.hpp"
#include "results/report/text.hpp"

namespace sotto::report {

Figure make_dot_figure(const Grid& grid) {
  constexpr double kRowLabelEms = 20;
  const Measure& measure = grid.measure();
  const Dimensions all = grid.dimensions();
  const Dimension* rows = grid.protocols();
  if (!rows && !all.empty()) rows = *std::ranges::max_element(all, {}, &Dimension::size);
  const std::string by = rows ? rows->name() : "protocol";
  Figure figure{FigureKind::dots, std::format("{}-by-{}", measure.name, make_slug(by)),
                std::format("{} by {}", measure.title, by), "Bars are 95% intervals."};

  Selection shown{rows, {0}};
  std::vector<std::string> labels{truncate_to_width(grid.text("protocol", 0), kRowLabelEms)};
  if (rows) {
    shown = select_values(*rows, kMaxProtocols, figure.omissions);
    std::ranges::reverse(shown.indices);  // The first is at the top.
    labels = shown.labels(kRowLabelEms);
  }
  // Two columns of panels, with no more rows of dots between them than fill a page.
  const std::size_t panel_rows = std::max<std::size_t>(1, kMaxProtocols / labels.size());
  const auto offsets =
      add_panels(figure, grid.dimensions({rows}), std::min(kMaxLargePanels, 2 * panel_rows));
  bool any_reference = false;
  bool any_out_of_reach = false;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    Panel& panel = figure.panels[i];
    for (std::size_t row = 0; row < labels.size(); ++row) {
      const std::size_t cell = offsets[i] + (rows ? shown.indices[row] * rows->stride : 0);
      Point point = grid.point(cell, static_cast<double>(row));
      // One point cannot scale a rate, so only a bound with constants is drawn.
      if (!measure.has_bound) point.theory = kMissing;
      const double reference = measure.is_power ? grid.number("alpha", cell) : point.theory;
      panel.reference.push_back({point.x - 0.5, reference});
      panel.reference.push_back({point.x + 0.5, reference});
      any_reference = any_reference || !std::isnan(reference);
      Series series{rows == grid.protocols() ? shown.indices[row] : 0, {point}};
      if (grid.state(cell) == CellState::unreachable) {
        series.unreachable.push_back(point.x);
        any_out_of_reach = true;
      }
      panel.series.push_back(std::move(series));
    }
  }
  figure.x = make_estimate_scale(measure, {figure});
  figure.y = make_category_scale("", labels, labels.size());
  if (any_reference) {
    figure.legend.push_back({Symbol::reference, measure.is_power ? "level α" : "lower bound"});
  }
  if (any_out_of_reach) figure.legend.push_back({Symbol::arrow_right, "target out of reach"});
  return figure;
}

}  // namespace sotto::report
