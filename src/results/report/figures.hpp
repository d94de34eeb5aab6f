#pragma once

#include <vector>

#include "results/report/figure.hpp"
#include "results/report/grid.hpp"

namespace sotto::report {

/// The figures that the study's axes call for, with distinct names; none if no cell has a result.
std::vector<Figure> choose_figures(const Grid& grid);

/// Power, a boundary or a risk against `x`. Many protocols are spread over several figures.
std::vector<Figure> make_curve_figures(const Grid& grid, const Dimension& x);

std::vector<Figure> make_roc_figures(const Grid& grid);

Figure make_dot_figure(const Grid& grid);

/// Needs a protocol axis.
Figure make_phase_figure(const Grid& grid, const Dimension& x, const Dimension& y);

/// A scale that holds every estimate, finite interval and theory line in `figures`.
Scale make_estimate_scale(const Measure& measure, const std::vector<Figure>& figures);

}  // namespace sotto::report
