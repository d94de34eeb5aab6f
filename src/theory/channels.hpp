#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "theory/divergences.hpp"

namespace sotto {

inline constexpr std::size_t kMaxChannelSymbols = 10'000'000;
/// The limit on output count times distinct likelihood ratios, when the output count is the binding
/// constraint.
inline constexpr double kMaxChannelCost = 3e8;

/// A local privacy constraint, under which any two symbols are neighbours.
struct LocalPrivacy {
  enum class Kind { differential, renyi, zero_concentrated };

  Kind kind = Kind::differential;
  /// Epsilon, or the rho of zero-concentrated privacy.
  double budget = 0;
  double delta = 0;
  /// The order of Renyi privacy; at least 1.
  double order = 2;

  [[nodiscard]] bool is_pure() const { return kind == Kind::differential && delta == 0; }
};

struct ChannelConstraint {
  /// The maximum output count: at least 2, and exactly 2 if `privacy` is not pure.
  std::optional<std::size_t> outputs;
  std::optional<LocalPrivacy> privacy;
};

/// A channel that partitions the symbols into runs of consecutive likelihood ratios, one for each
/// output, and reports the run by randomised response.
struct RunChannel {
  /// The run index of each symbol. Runs are in ascending order of p / q.
  std::vector<std::size_t> run_of_symbol;
  /// For each run, the probability of its own output, and that of any one other output.
  std::vector<double> keep;
  std::vector<double> other;

  [[nodiscard]] std::size_t outputs() const { return keep.size(); }
  [[nodiscard]] double probability(std::size_t symbol, std::size_t output) const {
    const std::size_t run = run_of_symbol[symbol];
    return run == output ? keep[run] : other[run];
  }
  /// Returns the distribution of the output, given the symbol's `distribution`.
  [[nodiscard]] std::vector<double> apply(const std::vector<double>& distribution) const;
  [[nodiscard]] DistributionPair apply(const DistributionPair& pair) const {
    return {apply(pair.p), apply(pair.q)};
  }
};

struct BestChannel {
  RunChannel channel;
  double divergence = 0;
  /// No channel within the constraint exceeds this. It is `divergence` where the method is exact,
  /// and absent where the search proves nothing.
  std::optional<double> upper_bound;
};

/// Throws InputError unless p and q have one length, within the limit.
void check_lengths(const DistributionPair& pair);

/// Returns the channel within `constraint` that maximises `divergence` between the outputs under
/// `pair`; docs/channels.md has the proofs. It may have fewer outputs than allowed. Throws
/// InputError if the problem exceeds the size limits.
BestChannel find_best_channel(const DistributionPair& pair, const ChannelConstraint& constraint,
                              Divergence divergence = Divergence::hellinger);

/// Scheffe's bit, 1 where p >= q, followed by the best binary channel that has the privacy.
RunChannel make_scheffe_channel(const DistributionPair& pair,
                                const std::optional<LocalPrivacy>& privacy = {},
                                Divergence divergence = Divergence::hellinger);

}  // namespace sotto
