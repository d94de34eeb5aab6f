#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/report/figure.hpp"
#include "results/report/grid.hpp"

namespace sotto::report {

/// The whole page. `drawings` holds each figure's SVG element.
std::string render_page(const Grid& grid, const std::vector<Figure>& figures,
                        const std::vector<std::string>& drawings);

}  // namespace sotto::report
