#pragma once

#include <string>
#include <string_view>

#include "results/report/figure.hpp"

namespace sotto::report {

/// gnuplot's SVG as one element that can stand alone or share a page: its ids start with the
/// figure's name, its size is in points, and it has the figure's title and fallback fonts.
std::string postprocess_svg(std::string_view svg, const Figure& figure);

}  // namespace sotto::report
