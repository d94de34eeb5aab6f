#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "theory/channels/term.hpp"

namespace sotto::channels {

/// Ratios this close differ only by the rounding of their probabilities.
inline constexpr double kRatioTolerance = 1 + 1e-15;

/// The index of each run's first ratio class, starting with 0, followed by the class count.
using Cuts = std::vector<std::size_t>;

/// The symbols in ascending order of likelihood ratio p / q, grouped into classes of equal ratio.
class LikelihoodRatioOrder {
 public:
  explicit LikelihoodRatioOrder(const DistributionPair& pair);

  [[nodiscard]] std::size_t get_class_count() const { return ratios_.size(); }
  [[nodiscard]] double get_ratio(std::size_t ratio_class) const { return ratios_[ratio_class]; }
  [[nodiscard]] Mass get_mass_below(std::size_t cut) const { return below_[cut]; }
  [[nodiscard]] Mass get_mass_above(std::size_t cut) const { return above_[cut]; }
  /// Returns the mass of the classes [`first`, `end`). Summing from the nearer end keeps small
  /// tails precise.
  [[nodiscard]] Mass get_mass_between(std::size_t first, std::size_t end) const {
    const Mass up = below_[end] - below_[first];
    const Mass down = above_[first] - above_[end];
    return {below_[end].p < 0.5 ? up.p : down.p, below_[end].q < 0.5 ? up.q : down.q};
  }
  [[nodiscard]] std::vector<std::size_t> assign_runs(const Cuts& cuts) const;

 private:
  std::vector<std::size_t> class_of_symbol_;
  std::vector<double> ratios_;
  std::vector<Mass> below_;
  std::vector<Mass> above_;
};

}  // namespace sotto::channels
