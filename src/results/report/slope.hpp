#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>

namespace sotto::report {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// An estimate y at x, its 95% interval, and what theory says. A missing y is a gap in a curve.
struct Point {
  double x = kMissing;
  double y = kMissing;
  double low = kMissing;
  double high = kMissing;
  double theory = kMissing;
};

/// A straight line through ln y against ln x.
struct Slope {
  double value;
  double standard_error;
  /// The slope of the theory over the same points with the same weights; missing if it has gaps.
  double theory;
  std::size_t points;
  double first_x;
  double last_x;
};

/// Weighted least squares over the points whose x, y and interval are positive and finite.
/// Nothing if fewer than `min_point_count` (at least 2) are, or if the error cannot be estimated.
std::optional<Slope> fit_slope(std::span<const Point> points, std::size_t min_point_count);

/// The factor with which the theory touches the estimates from below, or kMissing.
double compute_theory_factor(std::span<const Point> points);

/// Where the theory bends between this point and the one before: where its two arms meet in
/// logarithms, or else midway.
double find_elbow_before(std::span<const Point> points, std::size_t index);

/// "−0.50 ± 0.01", with the decimals that the error calls for.
std::string format_slope(const Slope& slope);

}  // namespace sotto::report
