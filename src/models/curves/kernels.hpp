#pragma once

// The SIMD kernels of the regression and density models.
//
// A point t of [0, 1] is a 32-bit word w, read as a signed angle in units of 2^-32 turns, with
// t = |w| / 2^31. Then cos(pi k t) has the phase k * w mod 2^32, which is exact for any k.

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sotto/random/rows.hpp"

namespace sotto::curves {

/// Up to kChunkRows observations y * phi(t); a density's y are 1.
struct Observations {
  std::span<const WordRow> points;
  const FloatRow* weights = nullptr;
  /// False if all y are 1.
  bool is_weighted = true;

  /// Returns the weights from observation `first` on, or null if all weights are 1.
  [[nodiscard]] const FloatRow* get_weights_or_null(std::size_t first = 0) const {
    return is_weighted ? &weights[first] : nullptr;
  }
  [[nodiscard]] Observations slice(std::size_t first, std::size_t count) const {
    return {points.subspan(first, count), &weights[first], is_weighted};
  }
};

/// How a machine's sum is written to the output.
enum class WriteMode {
  set,
  add,
  /// Increments the output if the sum is positive.
  count_positive
};

/// The destination of a kernel's sums, for consecutive machines.
struct OutputSpan {
  /// The output rows of the first machine.
  std::span<DoubleRow> sums;
  /// The number of rows between the sums of consecutive machines; 0 for WriteMode::count_positive.
  std::size_t stride = 0;
  /// The number of observations per machine.
  std::size_t observation_count = 1;
  WriteMode write_mode = WriteMode::set;
};

/// The cosines with the frequencies first, ..., first + count - 1.
struct Band {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  [[nodiscard]] std::uint32_t end() const { return first + count; }
};

/// The maximum `band.count` for Kernels::read_short_samples.
inline constexpr std::uint32_t kMaxShortWidth = 128;

/// Cubic B-splines on 2^levels equal cells of [0, 1]. Entry j + 2 of a lane belongs to the spline
/// at the centre of cell j, so two entries lie beyond each end.
struct SplineLayout {
  int levels = 0;
  /// The number of floats between the entries of consecutive lanes; 0 if all lanes share their
  /// entries.
  std::size_t lane_stride = 0;
};

/// In each lane -below <= f <= above, and below <= 1. With the probability s = (1 - below) / (1 +
/// above), a uniform proposal for the density 1 + f is then accepted without evaluating f: the
/// squeeze.
struct Envelope {
  FloatRow below;
  FloatRow above;
  /// -1 / (2 ln s). floor(run_scale * -2 ln(uniform)) is the length of a run of proposals that the
  /// squeeze accepts.
  FloatRow run_scale;
};

/// Up to kChunkRows proposals that the squeeze did not accept. Their number is a multiple of 4.
struct Proposals {
  std::span<const WordRow> points;
  /// The value of f at each point.
  const FloatRow* values;
  /// For each proposal, a uniform for the preceding run length and one for the acceptance test.
  /// Together they are a point of a lattice on which such intervals are independent to 1e-8.
  const WordRow* runs;
  const WordRow* levels;
};

/// What the Christoffel-Darboux formula needs of an observation, for the band [a, b).
struct PairTerms {
  WordRow point;
  FloatRow weight;
  /// cos(pi t).
  FloatRow cosine;
  /// y cos(pi k t) for k = b, b - 1, a and a - 1.
  std::array<FloatRow, 4> ends;
};

/// How a cosine depends on the real and imaginary parts of two pairs of rows of a Fourier
/// transform.
struct Mixture {
  std::array<std::uint32_t, 2> pairs;
  std::array<float, 4> factors;
};

/// A run of signed frequencies in a LaneTransform, whose a / 2 are at first, first + step, ...
struct Fold {
  /// w^c: its real and its imaginary part.
  std::array<FloatRow, 2> twiddle;
  std::int64_t first;
  std::int64_t step;
};
/// Indexed by c mod 4.
using Folds = std::array<std::vector<Fold>, 4>;

/// The kernels for one instruction set. Every operation is one that IEEE 754 rounds exactly, and
/// sums have a fixed order, so all instruction sets give the same bits.
struct Kernels {
  /// Writes `weight` * sqrt(2) cos(pi k t) to `rows` for each k in `band`, each from its exact
  /// phase.
  void (*compute_cosines)(const WordRow& point, const FloatRow& weight, Band band, FloatRow* rows);
  /// Adds those terms, clipped to [-`clip`, `clip`], to `sums` for each observation of `sample`.
  void (*add_cosines)(const Observations& sample, Band band, float clip, DoubleRow* sums);
  /// Like add_cosines, for a `sample` whose points are the same in all lanes.
  void (*add_design_cosines)(const Observations& sample, Band band, float clip, DoubleRow* sums);
  /// Writes the sum over `band` of `coefficients[k]` * cos(pi k t) to `values`, for each of
  /// `points`.
  void (*sum_series)(std::span<const WordRow> points, Band band, const FloatRow* coefficients,
                     FloatRow* values);
  /// Writes each machine's sum of y * `values[i]`, with terms clipped to [-`clip`, `clip`], to
  /// `output`.
  void (*sum_products)(const Observations& observations, const FloatRow* values, float clip,
                       const OutputSpan& output);
  /// Writes each machine's sums of y times several series on a short `band` to `output`, computed
  /// from its sums of cosines. `amplitudes` is stored series by series; if it is null, the output
  /// is the squared norm of the machine's coefficients.
  void (*read_short_samples)(const Observations& observations, Band band,
                             const FloatRow* amplitudes, const OutputSpan& output);

  /// Writes the inner products of `vector` with the row-major matrix `directions` to `products`.
  void (*project)(std::span<const DoubleRow> vector, const FloatRow* directions,
                  std::span<DoubleRow> products);
  /// Like project, for `vectors` of `width` rows each, one per machine.
  void (*project_all)(std::span<const FloatRow> vectors, std::size_t width,
                      const FloatRow* directions, const OutputSpan& output);

  void (*compute_pair_terms)(const Observations& sample, Band band, PairTerms* terms);
  /// Adds to `sum` the sum over `band` of (the sum of y sqrt(2) cos(pi k t))^2. Pairs whose cosines
  /// differ by less than `near_threshold` use a slower formula that has no cancellation.
  void (*sum_pairs)(std::span<const PairTerms> terms, Band band, float near_threshold,
                    DoubleRow& sum);

  /// The discrete Fourier transform of `size` pairs of rows (real, imaginary), in place and left in
  /// bit-reversed order. Root j * stride is exp(-2 pi i j / size).
  void (*apply_fft)(FloatRow* rows, std::size_t size, const std::complex<float>* roots,
                    std::size_t stride);
  /// Adds the `mixtures` of `rows` to `sums`, for the frequencies from 0 on, scaled as the basis
  /// is.
  void (*add_mixtures)(const FloatRow* rows, std::span<const Mixture> mixtures, DoubleRow* sums);
  /// Writes the input of a LaneTransform's FFT to `rows`. Each t has a pair of `twiddles` and a
  /// shift i u_t.
  void (*fold_frequencies)(const float* half_amplitudes, const Folds& folds,
                           const FloatRow* twiddles, std::span<const std::complex<float>> shifts,
                           FloatRow* rows);
  /// Writes the FFT's output `rows` to `entries` in cell order. Returns the minimum and maximum of
  /// the entries and 0.
  std::array<float, 2> (*unfold_cells)(const FloatRow* rows, std::span<const std::uint32_t> indices,
                                       float* entries);
  /// Copies `rows[indices[i]]` to float i of each lane in `lanes`. The size of `indices` is a
  /// multiple of 4.
  void (*rows_to_lanes)(const FloatRow* rows, std::span<const std::uint32_t> indices, float* lanes,
                        std::size_t lane_stride);
  /// The inverse of rows_to_lanes.
  void (*lanes_to_rows)(const float* lanes, std::size_t lane_stride,
                        std::span<const std::uint32_t> indices, FloatRow* rows);

  /// Writes six times the spline at each of `points` to `values`. `table` holds one function.
  void (*evaluate_spline)(std::span<const WordRow> points, const float* table,
                          const SplineLayout& layout, FloatRow* values);
  /// Adds 6 y times the B-splines at each observation of `sample` to `table`, which holds one
  /// function.
  void (*spread_observations)(const Observations& sample, float* table, const SplineLayout& layout);
  /// Writes to `output` each machine's sums of 6 y times the functions from index `first` on, with
  /// terms clipped to [-`clip`, `clip`]. `table` interleaves four functions.
  void (*sum_splines)(const Observations& observations, const float* table,
                      const SplineLayout& layout, float clip, std::size_t first,
                      const OutputSpan& output);

  /// Rejection sampling with a squeeze. `points` holds uniform points and a spare last row; the
  /// first `filled_counts` of each lane are final. Before each proposal a run of points is accepted
  /// unchanged, and the proposal replaces the next point with the probability (below + f) / (below
  /// + above).
  void (*accept_proposals)(const Proposals& proposals, const Envelope& envelope,
                           WordRow& filled_counts, std::span<WordRow> points);
};

/// The kernels for the best instruction set that this processor has.
const Kernels& kernels();

}  // namespace sotto::curves
