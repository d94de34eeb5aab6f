#pragma once

#include "results/report/canvas.hpp"
#include "results/report/layout.hpp"

namespace sotto::report {

/// Draws a panel's data, in the units of the figure's scales.
void draw_panel(Canvas& canvas, const Figure& figure, const Panel& panel, const Box& frame);

/// Draws a legend's sample, in points from the top left corner.
void draw_sample(Canvas& canvas, const LegendSample& sample);

}  // namespace sotto::report
