#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sotto/random/stream.hpp"

namespace sotto {

/// Returns true with `probability`. It nearly always consumes one word of `draws`.
bool draw_bernoulli(Draws& draws, double probability);

/// Fills each run of `length` entries of `rows` with a uniformly random permutation of the labels
/// 0, 1, ..., `label_count` - 1, 0, 1, ..., drawn from `stream` independently in each lane.
void shuffle_labels(Stream stream, std::size_t length, std::uint32_t label_count,
                    std::span<WordRow> rows);

/// How counts are sampled: draw by draw, or from their joint distribution at a cost that does not
/// grow with the number of draws.
enum class SamplingMethod { per_draw, aggregate };

/// Draws Binomial(`trials`, `probability`) from `stream` in each lane.
/// \param method With SamplingMethod::per_draw, `trials` must be below 2^31.
DoubleRow count_successes(Stream& stream, SamplingMethod method, const DoubleRow& trials,
                          const DoubleRow& probability);

/// Counts the outcomes of independent draws from any of several distributions.
class CountSampler {
 public:
  virtual ~CountSampler() = default;

  /// Sets the distributions to sample from.
  /// \param probabilities The concatenated probability vectors, with one row for each outcome.
  virtual void prepare(std::span<const DoubleRow> probabilities) = 0;
  /// Draws `draw_count` outcomes from `stream` in each lane.
  /// \param distribution_index Selects one of the distributions passed to prepare().
  /// \param[out] counts The number of draws of each outcome.
  virtual void count(Stream& stream, std::size_t distribution_index, double draw_count,
                     std::span<DoubleRow> counts) = 0;
  /// Estimates the cost, in normal draws, of preparing one distribution and counting `draw_count`
  /// draws.
  [[nodiscard]] virtual double work(double draw_count) const = 0;
};

/// The number of draws of one outcome in one lane.
struct OutcomeCount {
  std::uint32_t outcome;
  std::uint32_t lane;
  double count;
};

/// A CountSampler for categorical distributions, in which each draw has exactly one outcome.
class CategoricalSampler : public CountSampler {
 public:
  /// Draws `draw_count` outcomes of the first distribution from `stream` in each lane, without a
  /// pass over all outcomes.
  /// \param[out] occurrences Is replaced by the nonzero counts.
  virtual void count_sparse(Stream& stream, double draw_count,
                            std::vector<OutcomeCount>& occurrences) = 0;
  /// Estimates the cost, in normal draws, of count_sparse() with `draw_count` draws.
  [[nodiscard]] virtual double estimate_sparse_cost(double draw_count) const = 0;
  /// Estimates the cost, in normal draws, of preparing one distribution.
  [[nodiscard]] virtual double estimate_preparation_cost() const = 0;
};

/// Returns a sampler that uses `method`, for distributions with `outcome_count` outcomes.
std::unique_ptr<CategoricalSampler> make_count_sampler(std::size_t outcome_count,
                                                       SamplingMethod method);

/// Walker's alias method: a uniform cell, then a Bernoulli draw between the cell's outcome and its
/// alias.
class AliasTables final : public CategoricalSampler {
 public:
  /// Constructs a sampler for distributions with `outcome_count` outcomes.
  explicit AliasTables(std::size_t outcome_count);

  void prepare(std::span<const DoubleRow> probabilities) override;
  void count(Stream& stream, std::size_t distribution_index, double draw_count,
             std::span<DoubleRow> counts) override;
  void count_sparse(Stream& stream, double draw_count,
                    std::vector<OutcomeCount>& occurrences) override;
  [[nodiscard]] double work(double draw_count) const override;
  [[nodiscard]] double estimate_sparse_cost(double draw_count) const override;
  [[nodiscard]] double estimate_preparation_cost() const override;

  /// Draws one outcome from `draws`, with the probabilities of distribution `distribution_index` in
  /// `lane`.
  std::uint32_t draw(Draws& draws, std::size_t lane, std::size_t distribution_index = 0) const;
  /// Calls draw() with `draws` and `distribution_index` for each lane, in order.
  WordRow draw_row(Draws& draws, std::size_t distribution_index = 0) const;

 private:
  /// Returns the offset of the table for `distribution_index` and `lane`. Lanes share one table if
  /// their probabilities are equal.
  [[nodiscard]] std::size_t get_table_offset(std::size_t distribution_index,
                                             std::size_t lane) const {
    return (distribution_index * tables_per_distribution_ +
            (tables_per_distribution_ == 1 ? 0 : lane)) *
           stride_;
  }
  void build_table(double* keep_probabilities, std::uint32_t* aliases);
  void count_cells(Stream& stream, std::uint32_t draw_count);

  std::size_t outcome_count_;
  /// A power of two, so that a cell is a few bits of a word.
  std::size_t cell_count_;
  /// The distance between the offsets of consecutive tables.
  std::size_t stride_;
  std::size_t tables_per_distribution_ = 1;
  LargeVector<double> keep_probabilities_;
  LargeVector<std::uint32_t> aliases_;
  LargeVector<WordRow> cell_counts_;
  /// Scratch for one lane at a time, which stays in the cache.
  std::vector<std::uint32_t> lane_scratch_;
  Scratch<WordRow> sparse_rows_;
  /// All 0 between uses.
  Scratch<std::uint32_t> sparse_counts_;
};

}  // namespace sotto
