#pragma once

#include <span>
#include <vector>

#include "sotto/random/stream.hpp"
#include "stats/cumulants.hpp"

namespace sotto::clipped_norm {

/// From this machine count on, a shell with few machines hardly affects the distribution of a
/// total.
inline constexpr double kMinMachinesInShells = 1e4;

/// The distribution of (|Z|^2 - V) / sqrt(d), partitioned into shells at 0 and at plus and minus
/// each clip. A level's total is the sum of the values inside its clip, plus the clip times the
/// signed count of those outside.
class Shells {
 public:
  /// Each element of `clips` is half of the previous one.
  Shells(double dimension, double noncentrality, std::vector<double> clips);

  /// Writes to `sums` each level's sum of the clipped statistic over `machine_count` machines. The
  /// shells' counts are exact; each shell's sum is drawn from its cumulants.
  void draw(Stream& data, double machine_count, std::span<DoubleRow> sums) const;

  struct Shell {
    /// The first level whose clip is inside it, and the side of 0 that it is on.
    std::size_t first_clipped_level;
    double sign;
    double probability;
    Cumulants cumulants;
  };
  [[nodiscard]] const std::vector<Shell>& get_shells() const { return shells_; }

 private:
  std::vector<double> clips_;
  std::vector<Shell> shells_;
  /// The probability of shell i, given that the index is at least i.
  std::vector<double> conditional_probabilities_;
};

}  // namespace sotto::clipped_norm
