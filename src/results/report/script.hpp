#pragma once

#include <string>

#include "results/report/canvas.hpp"
#include "results/report/figure.hpp"

namespace sotto::report {

/// "NAME.svg" or "NAME.pdf".
std::string file_name(const Figure& figure, Format format);

/// The gnuplot commands that write the figure's file into the current directory.
std::string make_figure_script(const Figure& figure, Format format);

}  // namespace sotto::report
