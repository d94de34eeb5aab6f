#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "protocols/tuned/forecast.hpp"

namespace sotto::tuned {

/// The coordinates of a design in its family: the log column count; the log feature count relative
/// to the baseline or, for a norm, the middle cut's normal score; the log scale factor.
using Point = std::array<double, 3>;

/// The configuration of one method that maximises a machine group's information about a small
/// signal.
struct BaselineConfig {
  Method method = Method::quantiser;
  std::int64_t feature_count = 1;
  double information = -1;
};

/// Designs that differ only in their numeric parameters.
struct Family {
  /// As a DesignVariant names it.
  std::string name;
  View::Kind kind;
  std::int64_t dimension;
  Point low;
  Point high;
  std::vector<Point> starts;
  /// For a norm, the maximum level count.
  int levels = 0;
  /// For other views, the baseline of each machine group.
  std::vector<BaselineConfig> baselines{};

  /// Returns the design at `point` for `groups`. Group i uses the baseline with index `classes[i]`,
  /// or i if `classes` is empty.
  [[nodiscard]] Candidate make_candidate(const Point& point,
                                         const std::vector<MachineGroup>& groups,
                                         std::span<const std::size_t> classes = {}) const;
};

/// Returns the families that `problem.variant` allows. Simpler designs come first, and so win ties.
std::vector<Family> make_families(const Problem& problem);

}  // namespace sotto::tuned
