#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/answer.hpp"
#include "stats/calibration.hpp"

namespace sotto {

/// The 95% interval of a rho that was estimated from a pilot. A result is measured again at its
/// limits, and the distances are added in quadrature to those of the simulation's own interval.
struct PilotInterval {
  /// Empty unless the rho in `values`, a sample set's, is an `effect_size` with confidence limits.
  static std::optional<PilotInterval> from_values(const Values& values);

  /// The lower limit, then the upper if it is feasible in the model. Otherwise the result at the
  /// upper limit is extrapolated from that at the lower.
  [[nodiscard]] std::vector<double> list_feasible_limits() const;
  /// `limit_powers` and `limit_solutions` are measured at list_feasible_limits().
  [[nodiscard]] Estimate widen_power(const Estimate& power,
                                     std::span<const double> limit_powers) const;
  [[nodiscard]] Estimate widen_solution(const Estimate& solution,
                                        std::span<const double> limit_solutions) const;
  /// `rho_low`, `rho_high` and `simulation_error`, the half-width that `precision` limits.
  [[nodiscard]] Fields make_fields(double simulation_error) const;

  Estimate rho;
  bool is_high_feasible;
};

/// A solved rho as a multiple of the `effect_size` in `values`, with the error of both.
Estimate divide_by_effect_size(const Estimate& solution, const Values& values);

}  // namespace sotto
