#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sotto/random/stream.hpp"

namespace sotto {

struct PhiloxInput {
  /// Word 1 counts the blocks; the others stay fixed.
  std::array<std::uint32_t, 4> counter;
  std::array<std::uint32_t, 2> key;
};

/// A pair of rows takes 8 blocks. The first row has words 0 and 1 of each, the second 2 and 3.
inline constexpr std::uint32_t kBlocksPerRowPair = 8;

/// Box-Muller pairs from words below this lie beyond 4.7 standard deviations, and are redrawn.
inline constexpr std::uint32_t kTailWords = 1U << 16U;

/// The means of successive rows of normals, in a cycle.
struct MeanCycle {
  const FloatRow* first;
  const FloatRow* last;
  const FloatRow* next;

  const FloatRow& advance() {
    const FloatRow* current = next;
    next = next == last ? first : next + 1;
    return *current;
  }
};

/// The vector code, for one instruction set. Every operation in it is one that IEEE 754 rounds
/// exactly, and none mixes lanes, so all instruction sets give the same bits.
struct Kernels {
  const char* name;
  void (*philox)(const PhiloxInput& input, WordRow* rows, std::size_t pair_count);
  void (*lattice_partners)(const WordRow* words, std::size_t count, WordRow* partners);
  /// Four rows of normals from each pair of word rows; true if any word is below kTailWords.
  bool (*box_muller)(const WordRow* words, std::size_t pair_count, MeanCycle& means,
                     FloatRow* rows);
  void (*count_biased_bits)(Stream& stream, std::span<const double> counts, DoubleRow* columns);
  /// As count_biased_bits, for one column with a separate count in each lane.
  void (*count_uneven_bits)(Stream& stream, const WordRow& counts, const DoubleRow& probability,
                            DoubleRow& successes);
  /// Returns the mask of lanes whose proposal the squeeze could not accept.
  unsigned (*propose_chi_square)(double degrees, const FloatRow& normal, const WordRow& uniform,
                                 DoubleRow& proposal);
  /// Returns the mask of lanes in which the expansion does not determine the quantile.
  unsigned (*binomial_quantile)(const DoubleRow& trials, const DoubleRow& probability,
                                const FloatRow& normal, DoubleRow& quantile);
  /// Sets the quantile of lanes with a small variance, and returns the mask of those lanes.
  unsigned (*search_binomials)(const DoubleRow& trials, const DoubleRow& probability,
                               const FloatRow& normal, DoubleRow& quantile);
  /// Returns the number of leading rows whose trial count is equal in all lanes and at most
  /// kMaxFewTrials, and writes those trial counts to `counts`.
  std::size_t (*leading_few_trials)(std::span<const DoubleRow> trials, double* counts);
  bool (*are_all_fair)(std::span<const DoubleRow> probabilities);
  /// Inverts the CDF of the rarer outcome's count at words[i] / 2^32, for up to kMaxFewTrials
  /// trials. Lanes in `fallback_masks[i]` are unresolved, and hold their probability in `successes`
  /// instead. `successes` may alias `probabilities`.
  void (*invert_few_trials)(std::span<const double> trials, const DoubleRow* probabilities,
                            const WordRow* words, DoubleRow* successes, unsigned* fallback_masks);
  /// False, with the row unchanged, unless every entry is within [-1, 1].
  bool (*central_normal_cdf)(DoubleRow& row);
  void (*add_columns)(const FloatRow* rows, std::size_t depth, float clip, DoubleRow* sums,
                      std::size_t column_count);
  void (*set_all)(std::span<DoubleRow> rows, double value);
  /// Sets `rows[i]` to `magnitude` where bit `first` + i of `words` is set, and to -`magnitude`
  /// elsewhere.
  void (*convert_bits_to_signs)(const WordRow& words, int first, double magnitude,
                                std::span<DoubleRow> rows);
  void (*mark_positive)(std::span<DoubleRow> rows);
  void (*add_cyclic)(std::span<const DoubleRow> rows, std::size_t first, std::span<DoubleRow> sums);
  void (*count_positive_cyclic)(std::span<const DoubleRow> rows, std::size_t first,
                                std::span<DoubleRow> sums);
  void (*scale_and_clamp)(std::span<DoubleRow> rows, double scale, double min_value,
                          double max_value);
  void (*mix_in_normals)(std::span<DoubleRow> rows, double gain, const FloatRow* normals,
                         const DoubleRow* scales);
  void (*compute_centred_roots)(std::span<const DoubleRow> counts, const double* centres,
                                FloatRow* roots);
  void (*sum_squares)(const DoubleRow* rows, std::size_t count, double centre, Fraction scale,
                      DoubleRow& sum);
  bool (*are_integers_up_to)(const DoubleRow* rows, std::size_t count, double max_value);
  void (*add_exponentials)(const DoubleRow* rows, std::size_t count, const DoubleRow& shift,
                           DoubleRow& sum);
  void (*reflect)(const FloatRow* normals, std::size_t count, FloatRow* vector, std::size_t length);
};

/// Up to this trial count n, a float can hold the binomial coefficients and the first probability,
/// which is at least 0.4^n.
inline constexpr int kMaxFewTrials = 64;
/// Binomials with a smaller variance can be found by summing their probabilities.
inline constexpr double kMaxSearchedVariance = 16;
/// Binomials with a smaller variance do not use the quantile expansion.
inline constexpr double kMinExpandedVariance = 6;
/// The expansion is not used beyond this normal score, where its error bound has not been checked.
inline constexpr double kLargestExpandedScore = 4;

/// The kernels for the best instruction set that this processor has.
const Kernels& kernels();

}  // namespace sotto
