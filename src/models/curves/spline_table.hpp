#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "models/curves/cosine_transform.hpp"
#include "models/curves/lane_transform.hpp"

namespace sotto::curves {

/// The entries of splines, lane by lane. Several functions are stored in groups of four, whose
/// entries are interleaved. It allocates nothing before allocate().
class SplineEntries {
 public:
  SplineEntries(int levels, std::size_t function_count, bool lanes_differ);

  void allocate();
  [[nodiscard]] const SplineLayout& layout() const { return layout_; }
  [[nodiscard]] std::size_t get_cell_count() const { return std::size_t{1} << layout_.levels; }
  [[nodiscard]] double estimate_bytes() const {
    return static_cast<double>(get_row_count() * sizeof(FloatRow));
  }

  /// Returns the number of functions in a group: 1 or 4.
  [[nodiscard]] std::size_t width() const { return width_; }

  /// Returns the entries of `group` in `lane`, starting with the two padding entries below t = 0.
  [[nodiscard]] float* get_lane_entries(std::size_t lane, std::size_t group = 0) {
    return rows_[0].data() + get_offset(lane, group);
  }
  [[nodiscard]] const float* get_lane_entries(std::size_t lane, std::size_t group = 0) const {
    return rows_[0].data() + get_offset(lane, group);
  }
  void clear();

  /// Calls action(outer, inner) on each float beyond the ends and on its mirror image.
  template <class Action>
  void for_each_mirrored(std::size_t group, Action action) {
    const std::size_t last = get_cell_count() + 3;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      for (std::size_t outer = 0; outer < 2; ++outer) {
        for (float* entry = get_lane_entries(lane, group);
             entry != get_lane_entries(lane, group) + width_; ++entry) {
          action(entry[outer * width_], entry[(3 - outer) * width_]);
          action(entry[(last - outer) * width_], entry[(last - 3 + outer) * width_]);
        }
      }
    }
  }

 private:
  [[nodiscard]] std::size_t get_offset(std::size_t lane, std::size_t group) const {
    return lane * layout_.lane_stride + group * width_ * (get_cell_count() + 4);
  }
  [[nodiscard]] std::size_t get_rows_per_lane() const;
  [[nodiscard]] std::size_t get_row_count() const;

  SplineLayout layout_;
  std::size_t width_;
  std::size_t group_count_;
  LargeVector<FloatRow> rows_;
};

/// Cosine series on one band, as splines.
class SplineTable {
 public:
  SplineTable(Band band, int levels, std::size_t function_count, bool lanes_differ = true);

  /// Returns the amplitudes of the cosines of the function with index `function`.
  using Amplitudes = std::function<std::span<const FloatRow>(std::size_t function)>;
  void fill(const Amplitudes& amplitudes);

  [[nodiscard]] const SplineEntries& entries() const { return entries_; }
  /// For a table of one function: returns the minimum and maximum of its entries and 0.
  [[nodiscard]] std::array<FloatRow, 2> get_extrema() const;
  /// For a table of one function: returns the t that minimises it in `lane`.
  [[nodiscard]] double find_argmin(std::size_t lane) const;

  /// Returns the cost of fill().
  [[nodiscard]] double estimate_cost() const;
  [[nodiscard]] double estimate_bytes() const;

 private:
  [[nodiscard]] bool uses_lane_transform() const {
    return entries_.layout().levels >= LaneTransform::kMinLevels;
  }
  void allocate();
  /// Both fill the first `count` functions of `group`.
  void fill_by_rows(const Amplitudes& amplitudes, std::size_t group, std::size_t count);
  void fill_by_lane(const Amplitudes& amplitudes, std::size_t group, std::size_t count);

  Band band_;
  std::size_t function_count_;
  SplineEntries entries_;
  std::optional<CosineTransform> transform_;
  /// The entries of a group or, if uses_lane_transform(), its amplitudes.
  LargeVector<FloatRow> rows_;
  std::vector<std::uint32_t> indices_;
  std::optional<LaneTransform> lane_transform_;
  /// The entries of a group in one lane, one function after another.
  LargeVector<float> planar_entries_;
  std::array<FloatRow, 2> extrema_{};
};

}  // namespace sotto::curves
