#pragma once

#include <cstdint>
#include <span>

#include "sotto/random/rows.hpp"
#include "sotto/random/stream.hpp"

namespace sotto {

/// Fills `rows` with standard normals from `stream`, whose tails are accurate beyond 9 standard
/// deviations.
void draw_normals(Stream& stream, std::span<FloatRow> rows);
/// Fills `rows[i]` with normals from `stream` of variance 1 and mean `means[i % means.size()]`. A
/// mean far below a float's spacing is preserved in expectation.
void draw_normals(Stream& stream, std::span<const FloatRow> means, std::span<FloatRow> rows);

/// Fills `rows` with uniform angles in units of 2 pi / 2^32, two from each word of `stream`. Each
/// pair is a random point of a lattice, on which harmonics below kUncorrelatedFrequencyLimit of the
/// two angles are uncorrelated. If rows.size() is a multiple of 4, the second half is paired with
/// the first.
void draw_paired_angles(Stream& stream, std::span<WordRow> rows);
/// The frequency below which harmonics of two angles from draw_paired_angles() are uncorrelated.
inline constexpr std::int64_t kUncorrelatedFrequencyLimit = 1 << 15;

/// Fills `rows` with chi-square draws from `stream`.
/// \param degrees The degrees of freedom: any non-negative integer.
void draw_chi_squares(Stream& stream, double degrees, std::span<DoubleRow> rows);
/// Fills `rows` with noncentral chi-square draws from `stream`.
/// \param degrees The degrees of freedom: an integer, at least 1 unless `noncentrality` is 0.
/// \param noncentrality The squared norm of the mean.
void draw_noncentral_chi_squares(Stream& stream, double degrees, double noncentrality,
                                 std::span<DoubleRow> rows);

/// Draws `count` (below 2^31) Bernoulli(`probability`) trials from `stream` in each lane. A trial
/// consumes two random bits on average, and one if `probability` is 1/2.
/// \param[out] successes The number of successes.
void count_biased_bits(Stream& stream, std::uint32_t count, const DoubleRow& probability,
                       DoubleRow& successes);
/// Draws `counts[i]` Bernoulli trials from `stream` in each lane of `columns[i]`.
/// \param[in,out] columns The success probabilities on input, and the numbers of successes on
///   output.
void count_biased_bits(Stream& stream, std::span<const double> counts,
                       std::span<DoubleRow> columns);

/// Sets `successes[i]` to a draw of Binomial(`trials[i]`, `probabilities[i]`) from `stream`, at a
/// cost that does not grow with `trials`. `successes` may alias `probabilities`.
void draw_binomials(Stream& stream, std::span<const DoubleRow> trials,
                    std::span<const DoubleRow> probabilities, std::span<DoubleRow> successes);
/// Draws binomials from `stream`, with `trials[i]` trials in every lane of `columns[i]`.
/// \param[in,out] columns The success probabilities on input, and the numbers of successes on
///   output.
void draw_binomials(Stream& stream, std::span<const double> trials, std::span<DoubleRow> columns);

}  // namespace sotto
