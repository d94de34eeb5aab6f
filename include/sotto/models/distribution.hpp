#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sotto/core/parameters.hpp"
#include "sotto/models/lazy_vector.hpp"

namespace sotto {

/// A shared probability mass function, indexed by symbol.
using SymbolProbabilities = std::shared_ptr<const std::vector<double>>;

/// Returns whether all `probabilities` are equal.
[[nodiscard]] bool is_uniform(const std::vector<double>& probabilities);

/// A categorical distribution at a fixed total variation distance from the null. Its direction may
/// be redrawn in each repetition.
class CategoricalAlternative {
 public:
  /// Constructs the distribution that has `probabilities` in every repetition.
  explicit CategoricalAlternative(SymbolProbabilities probabilities)
      : base_(std::move(probabilities)) {}
  /// Constructs an alternative to `null`.
  /// \param null The null distribution.
  /// \param parameters Supplies `alternative`, `rho`, `exponent` and `signal_file`.
  /// \throws Skip if no such alternative exists.
  CategoricalAlternative(SymbolProbabilities null, Parameters& parameters);

  /// Returns the size of the alphabet.
  [[nodiscard]] std::size_t get_symbol_count() const { return base_->size(); }
  /// Returns whether all repetitions have the same probabilities.
  [[nodiscard]] bool is_fixed() const { return shape_ == Shape::fixed; }

 private:
  friend class LazyCategoricalAlternative;
  enum class Shape { fixed, pairs, spike };

  void interpolate_towards(std::vector<double> target, Parameters& parameters);
  void plan_pairs();
  void plan_spike();
  [[nodiscard]] double compute_donated_mass(std::size_t spike_rank) const;

  /// The probabilities themselves for Shape::fixed, and otherwise the null.
  SymbolProbabilities base_;
  Shape shape_ = Shape::fixed;
  double distance_ = 0;
  /// For Shape::spike: the symbols in ascending order of probability.
  std::vector<std::uint32_t> sorted_symbols_;
  /// For Shape::spike: the number of symbols whose probability is at most 1 - `distance_`.
  std::uint32_t spike_candidate_count_ = 0;
};

/// The probability vector of a CategoricalAlternative in 16 repetitions.
class LazyCategoricalAlternative final : public LazyVector {
 public:
  /// Constructs the vector for `distribution`. Call draw() before write().
  explicit LazyCategoricalAlternative(CategoricalAlternative distribution)
      : distribution_(std::move(distribution)) {}

  /// Returns the alternative that the vector is drawn from.
  [[nodiscard]] const CategoricalAlternative& distribution() const { return distribution_; }

  /// Draws the alternative's direction in each lane from `stream`.
  void draw(Stream& stream) override;
  /// Fills `probabilities` with those of the symbols from `first` on.
  void write(std::int64_t first, std::span<DoubleRow> probabilities) const override;

 private:
  void write_pairs(std::size_t first, std::span<DoubleRow> probabilities) const;
  void write_spike(std::size_t first, std::span<DoubleRow> probabilities) const;

  CategoricalAlternative distribution_;
  /// One bit per pair of symbols, which selects the symbol whose probability increases.
  std::vector<WordRow> signs_;
  WordRow spike_symbols_{};
  /// The probability mass that each other symbol transfers to the spike.
  DoubleRow donated_masses_{};
};

/// Replaces `vector`, in each lane, by its Euclidean projection on the probability simplex.
void project_on_simplex(std::span<DoubleRow> vector);

}  // namespace sotto
