#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "sotto/core/huge_pages.hpp"

namespace sotto {

/// Repetitions are simulated 16 at a time, one in each lane of a row. The width is logical: it
/// does not depend on the processor, and rows are full however few machines there are.
inline constexpr std::size_t kLanes = 16;

/// One number for each of 16 repetitions.
template <class Number>
struct alignas(64) Row : std::array<Number, kLanes> {
  /// Returns a row with `value` in every lane.
  static Row all(Number value) {
    Row row;
    row.fill(value);
    return row;
  }
};
/// A row of 32-bit words.
using WordRow = Row<std::uint32_t>;
/// A row in single precision.
using FloatRow = Row<float>;
/// A row in double precision.
using DoubleRow = Row<double>;

/// The number of float rows to draw at once, so that they stay in the level-1 cache.
inline constexpr std::size_t kChunkRows = 256;

/// Applies `function` to the corresponding lanes of `rows`, and returns the row of results.
template <class Function, class... Rows>
auto lanewise(Function function, const Rows&... rows) {
  Row<decltype(function(rows[0]...))> result;
  for (std::size_t lane = 0; lane < kLanes; ++lane) result[lane] = function(rows[lane]...);
  return result;
}

/// Adds `term` to `sum` in each lane.
inline DoubleRow& operator+=(DoubleRow& sum, const DoubleRow& term) {
  return sum = lanewise([](double a, double b) { return a + b; }, sum, term);
}

/// Rounds each lane of `row` to single precision.
inline FloatRow to_float(const DoubleRow& row) {
  return lanewise([](double x) { return static_cast<float>(x); }, row);
}

/// Returns the absolute value of each lane of `row`.
inline DoubleRow compute_magnitudes(const DoubleRow& row) {
  return lanewise([](double x) { return std::abs(x); }, row);
}

/// Returns whether every lane of `row` equals `value`, without the per-lane branches of ==.
template <class Number>
bool is_all(const Row<Number>& row, std::type_identity_t<Number> value) {
  std::conditional_t<sizeof(Number) == 8, std::uint64_t, std::uint32_t> differences = 0;
  for (Number x : row) {
    x -= value;
    if constexpr (std::is_floating_point_v<Number>) x = std::abs(x);
    differences |= std::bit_cast<decltype(differences)>(x);
  }
  return differences == 0;
}

/// Sets `rows` to 0 with memset, which uses the processor's widest vectors.
template <class RowType>
void zero(std::span<RowType> rows) {
  std::memset(rows.data(), 0, rows.size_bytes());
}

/// A scratch buffer that is allocated once and then reused.
template <class RowType>
class Scratch {
 public:
  /// Returns the first `count` rows, growing the buffer if necessary. Earlier contents are kept,
  /// but growth invalidates earlier spans.
  std::span<RowType> take(std::size_t count) {
    if (rows_.size() < count) rows_.resize(count);
    return {rows_.data(), count};
  }

 private:
  LargeVector<RowType> rows_;
};

/// Adds the matrix `rows`, which has sums.size() columns, column by column to `sums`, after
/// limiting each entry to [-clip, clip]. An infinite `clip` limits nothing.
void add_columns(std::span<const FloatRow> rows, float clip, std::span<DoubleRow> sums);

/// Sets every entry of `rows` to `value`. It stores full vectors, so later vector loads do not
/// stall.
void set_all(std::span<DoubleRow> rows, double value);

/// Sets `rows[i]` to `magnitude` in the lanes where bit `first` + i of `words` is 1, and to
/// -`magnitude` elsewhere.
void convert_bits_to_signs(std::span<const WordRow> words, std::size_t first, double magnitude,
                           std::span<DoubleRow> rows);

/// Replaces each entry of `rows` by 1 if it is positive, and otherwise by 0.
void mark_positive(std::span<DoubleRow> rows);

/// Adds `rows[i]` to `sums[(first + i) % sums.size()]`.
void add_cyclic(std::span<const DoubleRow> rows, std::size_t first, std::span<DoubleRow> sums);
/// Adds 1 to `sums[(first + i) % sums.size()]` in the lanes where `rows[i]` is positive.
void count_positive_cyclic(std::span<const DoubleRow> rows, std::size_t first,
                           std::span<DoubleRow> sums);

/// Multiplies every entry of `rows` by `scale`, and clamps it to [`min_value`, `max_value`].
void scale_and_clamp(std::span<DoubleRow> rows, double scale, double min_value, double max_value);

/// Sets `rows[i]` to `gain * rows[i] + scales[i] * normals[i]`.
void mix_in_normals(std::span<DoubleRow> rows, double gain, const FloatRow* normals,
                    const DoubleRow* scales);

/// Sets `roots[i]` to `2 * (sqrt(counts[i]) - centres[i])`.
void compute_centred_roots(std::span<const DoubleRow> counts, const double* centres,
                           FloatRow* roots);

/// A scale factor that is applied as a multiplication followed by a division.
struct Fraction {
  double numerator = 1;
  double denominator = 1;
};

/// Returns the sum over `rows` of (row - `centre`)^2, times `scale`.
DoubleRow sum_of_squares(std::span<const DoubleRow> rows, double centre, Fraction scale = {});

/// Returns whether every entry of `rows` is one of 0, 1, ..., `max_value`.
bool are_integers_up_to(std::span<const DoubleRow> rows, double max_value);

/// Adds exp(row - `shift`) to `sum` for each of `rows`, none of which may exceed `shift`.
void add_exponentials(std::span<const DoubleRow> rows, const DoubleRow& shift, DoubleRow& sum);

/// Applies a sequence of Householder reflections to `vector`, in each lane.
/// \param normals The hyperplanes' normals, each of norm sqrt(2), vector.size() rows apart. Normal
///   t acts on the entries from t on, so its last t rows are unused.
void reflect(std::span<const FloatRow> normals, std::span<FloatRow> vector);

/// Replaces every entry of `rows` by its standard normal CDF, to within 1e-15.
void apply_normal_cdf(std::span<DoubleRow> rows);

/// Returns the name of the vector instruction set in use, such as "AVX2" or "AVX3" (AVX-512).
const char* get_instruction_set();

}  // namespace sotto
