#pragma once

// The root-transformed counts of a sample: section 6.2 of Vuursteen's thesis. They are close to
// N(0, I) only if every symbol has a large expected count.

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "models/discrete.hpp"

namespace sotto {

/// A symbol's coordinate is 2 (sqrt(count) - centre), the same formula as in
/// compute_centred_roots().
struct RootTransform {
  RootTransform(const std::vector<double>& null, double sample_size) : centres(null) {
    for (double& centre : centres) centre = std::sqrt(sample_size * centre);
  }

  [[nodiscard]] float compute_coordinate(std::size_t symbol, double count) const {
    return static_cast<float>(2 * (std::sqrt(count) - centres[symbol]));
  }
  /// Fills `rows` with the coordinates of the symbols from `first` on, for counts of 0.
  void write_zero_counts(std::size_t first, std::span<FloatRow> rows) const {
    for (FloatRow& row : rows) row.fill(compute_coordinate(first++, 0));
  }

  std::vector<double> centres;
};

/// Makes the population whose observation is the root-transformed counts of `sample_size` draws
/// from `symbols`.
std::unique_ptr<Population> make_root_count_population(const SymbolPopulation& symbols,
                                                       std::int64_t sample_size);

/// Makes a reader of that population that visits only the observed symbols. Returns null if one of
/// `views` reads most coordinates.
std::unique_ptr<SampleReader> make_sparse_root_reader(const SymbolPopulation& symbols,
                                                      double sample_size,
                                                      std::span<const View> views);

}  // namespace sotto
