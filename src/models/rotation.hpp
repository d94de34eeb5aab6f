#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sotto/models/view.hpp"
#include "sotto/random/stream.hpp"

namespace sotto {

/// The first rows of a uniformly random rotation in each lane, as a product of Householder
/// reflections (Stewart, "The efficient generation of random orthogonal matrices").
class Rotation {
 public:
  /// Returns whether the rotation of `view` in `dimension` coordinates, if it has one, fits the
  /// memory limit.
  static bool fits(const View& view, std::int64_t dimension);

  /// Draws the first `row_count` rows from `shared`. They do not change if `row_count` increases.
  void draw(Stream shared, std::size_t row_count, std::size_t dimension);
  /// Overwrites the first entries of `vector` with its rotated coordinates.
  void apply(std::span<FloatRow> vector) const;
  /// Writes row `index` of the rotation matrix to `direction`.
  void row(std::size_t index, std::span<FloatRow> direction) const;

 private:
  friend class BlockedRotation;

  /// The normal of reflection t starts at row t * dimension, and acts on the entries from t on.
  LargeVector<FloatRow> normals_;
  std::vector<FloatRow> signs_;
};

/// Applies a Rotation to long vectors, one column block at a time. A vector's inner products with
/// the normals are summed over the blocks, and the reflections are then computed from those alone
/// (Schreiber and Van Loan, "A storage-efficient WY representation for products of Householder
/// transformations").
class BlockedRotation {
 public:
  /// Returns whether this class supports `row_count` rows, and is the cheaper way to rotate
  /// `vector_count` vectors per repetition.
  static bool pays(std::int64_t row_count, std::int64_t dimension, double vector_count);

  BlockedRotation(std::size_t row_count, std::size_t dimension)
      : row_count_(row_count), dimension_(dimension) {}

  /// Returns the number of state rows per vector. The caller must initialise them to zero.
  [[nodiscard]] std::size_t get_state_row_count() const { return 2 * row_count_; }

  void draw(const Stream& shared);
  void focus(Window block);
  /// Accumulates the current column block of `vectors` into `states`. Both are stored vector by
  /// vector.
  void add(std::span<const FloatRow> vectors, std::span<DoubleRow> states);
  /// Adds `value` to entry `index` of the vector that `state` represents, in `lane` only.
  void add_entry(std::size_t index, std::size_t lane, double value,
                 std::span<DoubleRow> state) const;
  /// Returns the rotated coordinates, which overwrite part of `state`.
  std::span<DoubleRow> finish(std::span<DoubleRow> state) const;

  /// Returns the estimated cost of draw() and of rotating `vector_count` vectors, in normal draws.
  [[nodiscard]] double work(double vector_count) const;
  [[nodiscard]] double bytes() const {
    return static_cast<double>(row_count_ * dimension_ * sizeof(FloatRow));
  }

 private:
  std::size_t row_count_;
  std::size_t dimension_;
  Rotation rotation_;
  Window block_;
  /// The normals' entries in the current column block, ordered by sub-block and then by normal.
  std::vector<FloatRow> normals_;
  /// One sub-block of each vector.
  Scratch<FloatRow> vector_blocks_;
  /// At t * rows_ + s, for s < t: the inner product of the normals s and t.
  std::vector<DoubleRow> gram_matrix_;
};

/// The rows of a Rotation as an explicit matrix. Building it costs as much as rotating half as many
/// vectors as it has rows; it then rotates batches of vectors many times faster.
class RotationMatrix {
 public:
  /// Returns whether the matrix is the cheaper way to rotate `vector_count` vectors per repetition.
  static bool pay(std::size_t row_count, std::size_t dimension, double vector_count);

  void materialize(const Rotation& rotation, std::size_t row_count, std::size_t dimension);
  /// Fills `coordinates` with the rotated coordinates of `vectors`. Both are stored vector by
  /// vector.
  void project(std::span<const FloatRow> vectors, std::span<DoubleRow> coordinates) const;
  /// Fills `coordinates` with the rotated coordinates of `vector`, from index `first` on.
  void project(std::span<const DoubleRow> vector, std::size_t first,
               std::span<DoubleRow> coordinates) const;

 private:
  std::size_t dimension_ = 1;
  LargeVector<FloatRow> rows_;
};

}  // namespace sotto
