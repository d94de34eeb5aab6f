#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace sotto {

/// The value of a clip or budget that imposes no limit.
inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// A contiguous range of an observation's coordinates.
struct Window {
  /// The index of the first coordinate.
  std::int64_t first = 0;
  /// The number of coordinates; 0 means all.
  std::int64_t width = 0;

  /// Returns whether the window covers all coordinates.
  [[nodiscard]] bool is_whole() const { return width == 0; }
  /// Returns the number of coordinates that it covers in a vector of size `dimension`.
  [[nodiscard]] std::int64_t resolve_width(std::int64_t dimension) const {
    return is_whole() ? dimension : width;
  }
  /// Returns the subspan of `items` that lies in the window, which may be empty.
  /// \param items One item per coordinate, from coordinate 0 on.
  template <class Item>
  [[nodiscard]] std::span<Item> of(std::span<Item> items) const {
    items = items.subspan(std::min(first, std::ssize(items)));
    return items.first(std::min(resolve_width(std::ssize(items)), std::ssize(items)));
  }
  /// Compares `first` and `width`.
  bool operator==(const Window&) const = default;
};

/// The number of coordinates in a column block. Long vectors are processed one block at a time, so
/// that their rows stay in the cache.
inline constexpr std::int64_t kColumnBlockSize = 256;

/// Returns whether a vector of `coordinate_count` coordinates is faster to process in blocks.
inline bool is_long(std::int64_t coordinate_count) {
  return coordinate_count > 2 * kColumnBlockSize;
}

/// Returns the first column block of a vector of `coordinate_count` coordinates.
inline Window get_first_column_block(std::int64_t coordinate_count) {
  return {0, std::min(kColumnBlockSize, coordinate_count)};
}

/// Calls `action` with the Window of each column block of `coordinate_count` coordinates, in order.
template <class Action>
void for_each_column_block(std::int64_t coordinate_count, Action action) {
  for (std::int64_t first = 0; first < coordinate_count; first += kColumnBlockSize)
    action(Window{first, std::min(kColumnBlockSize, coordinate_count - first)});
}

/// The features that a machine computes from its sample before encoding. With Z = sqrt(n) * (the
/// sample mean), a feature is |Z|^2, a coordinate of Z or, with a clip, the sum of that
/// coordinate's clipped observations.
struct View {
  /// The type of feature.
  enum class Kind {
    /// The squared norm |Z|^2.
    norm,
    /// Coordinates in the standard basis.
    coordinates,
    /// Coordinates after a uniformly random rotation that all machines share.
    rotated
  };

  /// The type of all its features.
  Kind kind = Kind::norm;
  /// The number of distinct features over all machines.
  std::int64_t columns = 1;
  /// The number of features per machine. Machine j reads the columns (j * per_machine + t) mod
  /// `columns`, for 0 <= t < per_machine.
  std::int64_t per_machine = 1;
  /// Each observation's coordinate is clipped to [-clip, clip].
  double clip = kUnlimited;
  /// The coordinate index of each column; null if column i is coordinate i. Only for groups that
  /// add to common totals.
  std::shared_ptr<const std::vector<std::uint32_t>> coordinate_indices{};
  /// The coordinates that the view treats as the entire observation. Only function models receive a
  /// partial window. The windows in a design are equal or disjoint, and each has its own rotation.
  Window window{};

  /// Makes the view of the squared norm.
  static View norm() { return {}; }
  /// Makes the view that assigns `dimension` coordinates round-robin, `per_machine` to a machine.
  static View dealt(std::int64_t dimension, std::int64_t per_machine) {
    return {Kind::coordinates, dimension, per_machine};
  }
  /// Makes the view in which every machine reads the first `direction_count` rotated coordinates.
  static View rotated(std::int64_t direction_count) {
    return {Kind::rotated, direction_count, direction_count};
  }

  /// Returns a copy whose `clip` is `limit`.
  [[nodiscard]] View clipped(double limit) const {
    return {kind, columns, per_machine, limit, coordinate_indices, window};
  }
  /// Returns whether `clip` is finite.
  [[nodiscard]] bool clips() const { return clip != kUnlimited; }

  /// Returns the factor that converts a coordinate's sum over `sample_size` observations to its
  /// feature.
  [[nodiscard]] double scale(std::int64_t sample_size) const {
    return clips() ? 1 : 1 / std::sqrt(static_cast<double>(sample_size));
  }

  /// Returns the coordinate index of `column`.
  [[nodiscard]] std::size_t get_coordinate(std::size_t column) const {
    return coordinate_indices ? (*coordinate_indices)[column] : column;
  }
  /// Returns whether each machine reads cyclically consecutive coordinates, each at most once.
  [[nodiscard]] bool reads_consecutive_coordinates() const {
    return !coordinate_indices && per_machine <= columns;
  }
  /// Returns one past the highest coordinate index that the view reads.
  [[nodiscard]] std::int64_t get_coordinate_end() const {
    return coordinate_indices ? std::int64_t{1} + *std::max_element(coordinate_indices->begin(),
                                                                    coordinate_indices->end())
                              : columns;
  }

  /// Returns how many of the first `machine_count` machines read `column`.
  [[nodiscard]] std::int64_t count_contributors(std::int64_t column,
                                                std::int64_t machine_count) const {
    const std::int64_t feature_count = machine_count * per_machine;
    return feature_count / columns + (column < feature_count % columns ? 1 : 0);
  }
  /// Returns the number of leading columns that have one more contributor than the last column,
  /// among `machine_count` machines.
  [[nodiscard]] std::int64_t count_remainder_columns(std::int64_t machine_count) const {
    return machine_count * per_machine % columns;
  }
};

}  // namespace sotto
