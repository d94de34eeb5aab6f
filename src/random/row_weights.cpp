#include "random/row_weights.hpp"

#include <algorithm>

namespace sotto {

void RowWeights::add_distribution(std::span<const double> probabilities) {
  const std::size_t offset = thresholds.size();
  const auto row_count = static_cast<std::uint32_t>(probabilities.size());
  thresholds.resize(offset + row_count);
  aliases.resize(offset + row_count);
  conditional_probabilities.resize(offset + row_count);

  std::vector<double> masses(row_count);
  std::vector<std::uint32_t> underfull;
  std::vector<std::uint32_t> overfull;
  double tail_probability = 0;
  for (std::uint32_t row = row_count; row-- > 0;) {
    tail_probability += probabilities[row];
    conditional_probabilities[offset + row] =
        tail_probability > 0 ? probabilities[row] / tail_probability : 0;
    masses[row] = probabilities[row] * row_count;
    aliases[offset + row] = row;
    (masses[row] < 1 ? underfull : overfull).push_back(row);
  }
  // Vose's construction. A row that is left over has mass 1 up to rounding, and is its own alias.
  while (!underfull.empty() && !overfull.empty()) {
    const std::uint32_t row = underfull.back();
    const std::uint32_t donor = overfull.back();
    underfull.pop_back();
    thresholds[offset + row] =
        static_cast<std::uint32_t>(std::clamp(masses[row] * 0x1p32 + 0.5, 0.0, 0x1p32 - 1));
    aliases[offset + row] = donor;
    masses[donor] -= 1 - masses[row];
    if (masses[donor] >= 1) continue;
    overfull.pop_back();
    underfull.push_back(donor);
  }
}

}  // namespace sotto
