#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace sotto {

/// Distributions on the rows of one table, in the forms from which a RowPicker draws. Each array
/// holds one entry for each row, for one distribution after another.
struct RowWeights {
  /// Walker's alias method: a uniformly drawn row is kept if a random word is below its threshold,
  /// and is otherwise replaced by its alias.
  std::vector<std::uint32_t> thresholds;
  std::vector<std::uint32_t> aliases;
  /// The probability of a row, given that no earlier row was drawn.
  std::vector<double> conditional_probabilities;

  /// Appends a distribution. `probabilities` must sum to 1.
  void add_distribution(std::span<const double> probabilities);
  [[nodiscard]] std::size_t get_memory_bytes() const {
    return thresholds.size() * (2 * sizeof(std::uint32_t) + sizeof(double));
  }
};

}  // namespace sotto
