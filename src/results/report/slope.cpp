#include "results/report/slope.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "results/report/text.hpp"

namespace sotto::report {
namespace {

constexpr double kStandardErrorsInInterval = 2 * 1.959963984540054;

double log_or_missing(double value) {
  return value > 0 && std::isfinite(value) ? std::log(value) : kMissing;
}

struct LogPoint {
  double x;
  double y;
  double theory;
  double error;
};

}  // namespace

std::optional<Slope> fit_slope(std::span<const Point> points, std::size_t min_point_count) {
  std::vector<LogPoint> used;
  Slope slope{0, 0, 0, 0, kMissing, kMissing};
  double least_error = INFINITY;
  for (const Point& point : points) {
    const LogPoint logs{
        log_or_missing(point.x), log_or_missing(point.y), log_or_missing(point.theory),
        (log_or_missing(point.high) - log_or_missing(point.low)) / kStandardErrorsInInterval};
    if (std::isnan(logs.x + logs.y + logs.error)) continue;
    if (used.empty()) slope.first_x = point.x;
    slope.last_x = point.x;
    if (logs.error > 0) least_error = std::min(least_error, logs.error);
    used.push_back(logs);
  }
  slope.points = used.size();
  const bool no_widths = std::isinf(least_error);
  if (used.size() < std::max<std::size_t>(min_point_count, no_widths ? 3 : 2)) return std::nullopt;

  // A solved count can have an interval of no width, which must not take all the weight.
  const auto weight = [&](const LogPoint& point) {
    return no_widths ? 1 : std::pow(std::max(point.error, least_error), -2);
  };
  const auto sum = [&](auto term) {
    double total = 0;
    for (const LogPoint& point : used) total += weight(point) * term(point);
    return total;
  };
  const double weights = sum([](const LogPoint&) { return 1.0; });
  const double mean_x = sum([](const LogPoint& p) { return p.x; }) / weights;
  const double mean_y = sum([](const LogPoint& p) { return p.y; }) / weights;
  const double spread = sum([&](const LogPoint& p) { return std::pow(p.x - mean_x, 2); });
  if (!(spread > 0)) return std::nullopt;
  slope.value = sum([&](const LogPoint& p) { return (p.x - mean_x) * (p.y - mean_y); }) / spread;
  slope.theory = sum([&](const LogPoint& p) { return (p.x - mean_x) * p.theory; }) / spread;

  // Points that scatter more than their intervals allow widen the error, by Birge's ratio.
  const double chi_square = sum(
      [&](const LogPoint& p) { return std::pow(p.y - mean_y - slope.value * (p.x - mean_x), 2); });
  const double scatter = used.size() > 2 ? chi_square / static_cast<double>(used.size() - 2) : 0;
  slope.standard_error = std::sqrt(std::max(scatter, no_widths ? 0.0 : 1.0) / spread);
  return slope;
}

double compute_theory_factor(std::span<const Point> points) {
  double least = kMissing;
  for (const Point& point : points) {
    least = std::fmin(least, log_or_missing(point.y) - log_or_missing(point.theory));
  }
  return std::exp(least);
}

double find_elbow_before(std::span<const Point> points, std::size_t index) {
  const double before = points[index - 1].x;
  const double after = points[index].x;
  if (points[0].x <= 0) return (before + after) / 2;
  const double middle = std::sqrt(before) * std::sqrt(after);
  if (index < 2 || index + 1 == points.size()) return middle;
  const auto slope_from = [&](std::size_t i) {
    return log_or_missing(points[i + 1].theory / points[i].theory) /
           std::log(points[i + 1].x / points[i].x);
  };
  const double share =
      (slope_from(index - 1) - slope_from(index)) / (slope_from(index - 2) - slope_from(index));
  return std::abs(share - 0.5) < 0.501 ? before * std::pow(after / before, share) : middle;
}

std::string format_slope(const Slope& slope) {
  const int decimals = slope.standard_error < 0.00095 ? 4 : slope.standard_error < 0.0095 ? 3 : 2;
  return format_decimal(slope.value, decimals) + " ± " +
         format_decimal(slope.standard_error, decimals);
}

}  // namespace sotto::report
