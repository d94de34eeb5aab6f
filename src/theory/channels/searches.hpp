#pragma once

#include <array>

#include "theory/channels.hpp"
#include "theory/channels/likelihood_ratio_order.hpp"

namespace sotto::channels {

/// Returns exp(-`epsilon`): under randomised response, the probability of any one other output
/// divided by that of the true one. It is 0 where its inverse would nearly overflow.
inline double compute_flip_odds(double epsilon) {
  return epsilon > 700 ? 0 : std::exp(-epsilon);
}

/// Returns the optimal cuts into at most `max_runs` runs, reported by randomised response with flip
/// `odds`.
Cuts find_best_cuts(const LikelihoodRatioOrder& ratio_order, const DivergenceTerm& term,
                    double odds, std::size_t max_runs);

/// A cut, and the binary channel that follows it. Run 0 is below the cut.
struct PrivateBit {
  std::array<double, 2> keep{1, 1};
  std::array<double, 2> other{0, 0};
  std::size_t cut = 1;
  double value = -1;
};

/// Returns the optimal binary channel that satisfies `privacy`. `ratio_order` must have at least
/// two classes.
PrivateBit find_best_private_bit(const LikelihoodRatioOrder& ratio_order,
                                 const DivergenceTerm& term, const LocalPrivacy& privacy);

/// Returns the most informative binary channel that satisfies the Renyi or zero-concentrated
/// `privacy`, among those whose two log odds of sending 1 have the mean `centre`.
PrivateBit make_boundary_channel(const LocalPrivacy& privacy, double centre);

}  // namespace sotto::channels
