#include "models/curves/series.hpp"

#include <cmath>
#include <numbers>

namespace sotto::curves {

double get_basis_scale(std::size_t frequency) {
  return frequency == 0 ? 1 : std::numbers::sqrt2;
}

Series::Series(Band band, int levels, bool is_fixed)
    : band_(band), is_fixed_(is_fixed), table_(band, levels, 1, !is_fixed) {}

std::span<FloatRow> Series::amplitudes() {
  table_is_current_ = false;
  amplitudes_.resize(band_.count);
  return amplitudes_;
}

Cost Series::estimate_cost(bool uses_table) const {
  if (!uses_table) return {0, estimate_recurrence_cost(band_.count)};
  return {is_fixed_ ? 0 : table_.estimate_cost(), kLookupCost};
}

double Series::estimate_bytes(bool uses_table) const {
  return static_cast<double>(band_.count * sizeof(FloatRow)) +
         (uses_table ? table_.estimate_bytes() : 0);
}

const SplineTable& Series::table() {
  if (!table_is_current_) table_.fill([&](std::size_t) { return get_amplitudes(); });
  table_is_current_ = true;
  return table_;
}

void Series::evaluate(std::span<const WordRow> points, bool uses_table, FloatRow* values) {
  if (!uses_table) return kernels().sum_series(points, band_, amplitudes_.data(), values);
  const SplineEntries& entries = table().entries();
  kernels().evaluate_spline(points, entries.get_lane_entries(0), entries.layout(), values);
}

double Series::at(double t, std::size_t lane) const {
  double sum = 0;
  for (std::uint32_t i = 0; i < band_.count; ++i) {
    sum += amplitudes_[i][lane] * std::cos(std::numbers::pi * t * (band_.first + i));
  }
  return sum;
}

}  // namespace sotto::curves
