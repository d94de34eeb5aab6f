#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "results/report/figure.hpp"
#include "results/report/grid.hpp"

// Which part of a large grid is shown. docs/reports.md states the rules and the caps.
namespace sotto::report {

inline constexpr std::size_t kMaxPanels = 12;
/// For boundaries, phase diagrams and dot charts, whose panels are larger.
inline constexpr std::size_t kMaxLargePanels = 6;
inline constexpr std::size_t kMaxCurvesInFigure = 8;
inline constexpr std::size_t kMaxProtocols = 48;
inline constexpr std::size_t kMaxPointsInFigure = 2400;
inline constexpr std::size_t kMaxPointsInCurve = 200;
inline constexpr std::size_t kMaxTiles = 10000;
inline constexpr std::size_t kMaxBoundaryAxes = 3;
inline constexpr std::size_t kMaxRows = 1000;

/// The values of one axis that are shown.
struct Selection {
  const Dimension* dimension;
  std::vector<std::size_t> indices;

  /// Labels no wider than `max_width_ems`, numbered where shortening or rounding makes two alike.
  [[nodiscard]] std::vector<std::string> labels(double max_width_ems) const;
};

/// At most `limit` values, evenly spread, the ends included. When some must go, those without any
/// result go first. A sentence is added to `omissions` if any did.
Selection select_values(const Dimension& dimension, std::size_t limit,
                        std::vector<std::string>& omissions);

/// Thins the longest axis, the protocols last, until at most `limit` combinations are left.
std::vector<Selection> select_combinations(const Dimensions& dimensions, std::size_t limit,
                                           std::vector<std::string>& omissions);

/// What each combination adds to a cell's index, in row-major order.
std::vector<std::size_t> compute_offsets(const std::vector<Selection>& selections);

/// Gives `figure` a titled, empty panel for each shown combination of `dimensions`, and returns
/// their offsets.
std::vector<std::size_t> add_panels(Figure& figure, const Dimensions& dimensions,
                                    std::size_t limit);

}  // namespace sotto::report
