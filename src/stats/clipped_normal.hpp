#pragma once

#include <array>
#include <optional>

#include "sotto/random/stream.hpp"
#include "stats/cumulants.hpp"

namespace sotto {

/// N(mean, 1) clipped to [-clip, clip], for a mean of at least 0: an atom at each limit, and a
/// truncated normal between them.
struct ClippedNormal {
  ClippedNormal(double mean_before_clipping, double limit);

  /// A draw from the truncated normal.
  [[nodiscard]] double draw_inside(Draws& draws) const;
  /// Returns the number of truncated normal terms from which the Cornish-Fisher quantiles of their
  /// sum are within 1e-5 in probability.
  [[nodiscard]] double get_min_expansion_terms() const;

  double mean;
  double clip;
  double probability_below;
  double probability_inside;
  Cumulants inside;
};

/// Samples sums of clipped normals, at a cost that does not grow with the term count. The number of
/// terms at each limit is exact. The others are summed by a Cornish-Fisher expansion or, if they
/// are too few for that, individually.
class ClippedSums {
 public:
  explicit ClippedSums(double clip);

  /// Returns whether draw() is cheaper than drawing `term_count` terms of mean 0 in vector code.
  [[nodiscard]] bool pays(double term_count) const;
  /// The same for terms with `means`.
  [[nodiscard]] bool pays(double term_count, const DoubleRow& means);
  DoubleRow draw(Stream& stream, double term_count, const DoubleRow& means);

 private:
  [[nodiscard]] bool is_long_sum(double term_count) const;
  void set_magnitudes(const DoubleRow& magnitudes);

  ClippedNormal centred_;
  /// The minimum term count at which draw() is cheaper: for mean 0, and for the first lane.
  double centred_break_even_;
  double first_lane_break_even_ = 0;
  /// By symmetry a lane's distribution depends only on |mean|, which for most signals is equal in
  /// every lane and column.
  DoubleRow magnitudes_ = DoubleRow::all(-1);
  std::array<std::optional<ClippedNormal>, kLanes> distributions_;
  DoubleRow probabilities_inside_{};
  /// The probability that a term is at the lower limit, given that it is clipped.
  DoubleRow lower_clip_probabilities_{};
  CumulantRows cumulants_{};
  DoubleRow min_expansion_terms_{};
  double max_required_terms_ = 0;
};

}  // namespace sotto
