#include "models/curves/spline_table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cancellation.hpp"
#include "models/curves/cost.hpp"

namespace sotto::curves {

SplineEntries::SplineEntries(int levels, std::size_t function_count, bool lanes_differ)
    : layout_{levels},
      width_(function_count == 1 ? 1 : 4),
      group_count_((function_count + width_ - 1) / width_) {
  if (lanes_differ) layout_.lane_stride = kLanes * get_rows_per_lane();
}

// An odd number of rows, so that the lanes map to different cache sets.
std::size_t SplineEntries::get_rows_per_lane() const {
  return (get_offset(0, group_count_) + kLanes - 1) / kLanes | 1U;
}

std::size_t SplineEntries::get_row_count() const {
  return get_rows_per_lane() * (layout_.lane_stride > 0 ? kLanes : 1);
}

void SplineEntries::allocate() {
  rows_.resize(get_row_count());
}

void SplineEntries::clear() {
  zero<FloatRow>(rows_);
}

SplineTable::SplineTable(Band band, int levels, std::size_t function_count, bool lanes_differ)
    : band_(band),
      function_count_(function_count),
      entries_(levels, function_count, lanes_differ) {}

void SplineTable::allocate() {
  const std::size_t cell_count = entries_.get_cell_count();
  entries_.allocate();
  if (uses_lane_transform()) {
    lane_transform_.emplace(band_, entries_.layout().levels);
    return;
  }
  const CosineTransform& transform = transform_.emplace(band_, entries_.layout().levels);
  rows_.resize(entries_.width() * cell_count);
  indices_.resize(rows_.size());
  for (std::size_t i = 0; i < indices_.size(); ++i) {
    const auto start = static_cast<std::uint32_t>(i % entries_.width() * cell_count);
    indices_[i] = start + transform.get_output_row(i / entries_.width());
  }
}

void SplineTable::fill(const Amplitudes& amplitudes) {
  if (!transform_ && !lane_transform_) allocate();
  const std::size_t width = entries_.width();
  for (std::size_t group = 0; group * width < function_count_; ++group) {
    const std::size_t count = std::min(width, function_count_ - group * width);
    uses_lane_transform() ? fill_by_lane(amplitudes, group, count)
                          : fill_by_rows(amplitudes, group, count);
    entries_.for_each_mirrored(group, [](float& outer, float inner) { outer = inner; });
  }
}

void SplineTable::fill_by_rows(const Amplitudes& amplitudes, std::size_t group, std::size_t count) {
  const std::size_t cell_count = entries_.get_cell_count();
  const std::size_t width = entries_.width();
  for (std::size_t i = 0; i < count; ++i)
    transform_.value().compute_cell_entries(amplitudes(group * width + i),
                                            {&rows_[i * cell_count], cell_count});
  kernels().rows_to_lanes(rows_.data(), indices_, entries_.get_lane_entries(0, group) + 2 * width,
                          entries_.layout().lane_stride);
}

void SplineTable::fill_by_lane(const Amplitudes& amplitudes, std::size_t group, std::size_t count) {
  LaneTransform& transform = lane_transform_.value();
  const std::size_t lane_count = entries_.layout().lane_stride > 0 ? kLanes : 1;
  if (entries_.width() == 1) {
    const std::span function_amplitudes = amplitudes(0);
    std::array<float, 2> extrema{};
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      poll_cancellation();
      if (lane < lane_count)
        extrema = transform.compute_cell_entries(function_amplitudes, lane,
                                                 entries_.get_lane_entries(lane) + 2);
      extrema_[0][lane] = extrema[0];
      extrema_[1][lane] = extrema[1];
    }
    return;
  }
  const std::size_t cell_count = entries_.get_cell_count();
  rows_.clear();
  for (std::size_t i = 0; i < count; ++i) rows_.append_range(amplitudes(4 * group + i));
  // With a stride that is a large power of two, the functions would compete for the same cache
  // lines.
  const std::size_t stride = cell_count + 2 * kLanes;
  planar_entries_.resize(4 * stride);
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    poll_cancellation();
    for (std::size_t i = 0; i < count; ++i)
      transform.compute_cell_entries({&rows_[i * band_.count], band_.count}, lane,
                                     &planar_entries_[i * stride]);
    float* interleaved = entries_.get_lane_entries(lane, group) + 8;
    for (std::size_t cell = 0; cell < cell_count; ++cell) {
      for (std::size_t i = 0; i < 4; ++i)
        interleaved[4 * cell + i] = planar_entries_[i * stride + cell];
    }
  }
}

std::array<FloatRow, 2> SplineTable::get_extrema() const {
  if (uses_lane_transform()) return extrema_;
  FloatRow low{};
  FloatRow high{};
  for (const FloatRow& row : rows_) {
    low = lanewise([](float a, float b) { return a < b ? a : b; }, low, row);
    high = lanewise([](float a, float b) { return a > b ? a : b; }, high, row);
  }
  return {low, high};
}

double SplineTable::find_argmin(std::size_t lane) const {
  double min_value = std::numeric_limits<double>::infinity();
  double argmin = 0;
  for (std::size_t first = 0; first <= entries_.get_cell_count(); ++first) {
    const float* e = entries_.get_lane_entries(lane) + first;
    if (6 * std::min({e[0], e[1], e[2], e[3]}) >= min_value) continue;
    // The cubic between two centres, and its one local minimum.
    const double value = e[0] + 4.0 * e[1] + e[2];
    const double slope = 3.0 * e[2] - 3.0 * e[0];
    const double square = 3 * (e[0] - 2.0 * e[1] + e[2]);
    const double cube = e[3] - 3.0 * e[2] + 3.0 * e[1] - e[0];
    const double stationary_point =
        -slope / (square + std::sqrt(square * square - 3 * cube * slope));
    for (const double s : {0.0, stationary_point}) {
      const double height = value + s * (slope + s * (square + s * cube));
      if (s >= 0 && s <= 1 && height < min_value) {
        min_value = height;
        argmin = static_cast<double>(first) - 0.5 + s;
      }
    }
  }
  return argmin / static_cast<double>(entries_.get_cell_count());
}

double SplineTable::estimate_cost() const {
  return static_cast<double>(function_count_) * estimate_transform_cost(entries_.layout().levels);
}

double SplineTable::estimate_bytes() const {
  const std::size_t rows = uses_lane_transform() ? entries_.get_cell_count() / 8 + band_.count
                                                 : entries_.get_cell_count();
  return entries_.estimate_bytes() +
         1.2 * static_cast<double>(entries_.width() * rows * sizeof(FloatRow));
}

}  // namespace sotto::curves
