#pragma once

#include <span>
#include <vector>

#include "models/curves/cost.hpp"
#include "models/curves/spline_table.hpp"

namespace sotto::curves {

/// Returns the factor that converts the coefficient of the basis function of `frequency` to the
/// amplitude of its cosine.
double get_basis_scale(std::size_t frequency);

/// A sum of cosines in each lane, evaluated term by term or from a table.
class Series {
 public:
  /// With `is_fixed`, all lanes and repetitions have one function.
  Series(Band band, int levels, bool is_fixed = false);

  [[nodiscard]] Band band() const { return band_; }
  /// Returns the amplitudes for modification, and invalidates the table.
  std::span<FloatRow> amplitudes();
  [[nodiscard]] std::span<const FloatRow> get_amplitudes() const { return amplitudes_; }

  /// Returns the cost of evaluate(), whose unit is a point.
  [[nodiscard]] Cost estimate_cost(bool uses_table) const;
  /// Returns whether the table is the cheaper way to evaluate the series at `points` points.
  [[nodiscard]] bool is_table_cheaper(double points) const {
    return estimate_cost(true).compute_total(points) < estimate_cost(false).compute_total(points);
  }
  [[nodiscard]] double estimate_bytes(bool uses_table) const;

  void evaluate(std::span<const WordRow> points, bool uses_table, FloatRow* values);
  const SplineTable& table();
  /// Evaluates the series of `lane` at `t`, in double precision.
  [[nodiscard]] double at(double t, std::size_t lane) const;

 private:
  Band band_;
  bool is_fixed_;
  LargeVector<FloatRow> amplitudes_;
  SplineTable table_;
  bool table_is_current_ = false;
};

}  // namespace sotto::curves
