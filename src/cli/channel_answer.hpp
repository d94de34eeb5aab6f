#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "theory/channels.hpp"

namespace sotto {

struct NamedDivergence {
  Divergence divergence;
  std::string_view option;
  std::string_view field;
  std::string_view title;
};

inline constexpr std::array<NamedDivergence, 5> kDivergences{{
    {Divergence::hellinger, "hellinger", "hellinger_squared", "squared Hellinger distance"},
    {Divergence::total_variation, "tv", "total_variation", "total variation"},
    {Divergence::kl, "kl", "kl", "KL divergence"},
    {Divergence::chi_square, "chi-square", "chi_square", "chi-square divergence"},
    {Divergence::chernoff, "chernoff", "chernoff", "Chernoff information"},
}};

/// How well one channel lets p and q be told apart.
struct Separation {
  Separation(const DistributionPair& pair, double total_error)
      : samples(compute_sample_complexity(pair, total_error)) {
    for (std::size_t i = 0; i < kDivergences.size(); ++i) {
      divergences[i] = compute_divergence(pair, kDivergences[i].divergence);
    }
  }

  std::array<double, kDivergences.size()> divergences{};
  double samples;
};

/// What `sotto channel` prints.
struct ChannelAnswer {
  NamedDivergence objective;
  ChannelConstraint constraint;
  double total_error;
  BestChannel best;
  DistributionPair outputs;
  Separation found;
  Separation unconstrained;
  Separation scheffe;
  /// One for each symbol, if the files have labels.
  std::vector<std::string> labels;

  [[nodiscard]] bool is_exact() const {
    return best.upper_bound && *best.upper_bound <= best.divergence * (1 + 1e-9);
  }
};

}  // namespace sotto
