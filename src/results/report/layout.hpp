#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "results/report/figure.hpp"

namespace sotto::report {

/// In points, from the figure's top left corner.
struct Box {
  double left;
  double top;
  double width;
  double height;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

enum class Align { left, center, right };

struct Label {
  std::string text;
  double x;
  double y;
  double size;
  Align align = Align::left;
  int degrees = 0;
  std::string exponent{};
};

/// A legend's sample, centred on (x, y).
struct LegendSample {
  LegendEntry entry;
  double x;
  double y;
  double width;
};

/// The positions of all elements, so that SVG and PDF agree and long labels cannot shrink the
/// panels.
struct FigureLayout {
  double width = 0;
  double height = 0;
  /// One for each panel.
  std::vector<Box> frames;
  std::vector<Label> labels;
  std::vector<LegendSample> samples;
};

FigureLayout compute_layout(const Figure& figure);

}  // namespace sotto::report
