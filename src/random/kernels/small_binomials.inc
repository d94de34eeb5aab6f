// Inverts binomials of small variance by summing their probabilities from 0, in single precision.
// A lane is resolved only if its uniform is further from every partial sum than their errors, which
// are below 3e-5. Its count is then the exact one, regardless of intermediate rounding.

constexpr float kSearchMargin = 1e-4F;

/// Phi, to within 5e-7: Abramowitz and Stegun 26.2.17.
HWY_INLINE Floats rough_normal_cdf(Floats z) {
  constexpr std::array kSeries{0.31938153F, -0.356563782F, 1.781477937F, -1.821255978F,
                               1.330274429F};
  const Floats t = all(1.0F) / hn::MulAdd(hn::Abs(z), all(0.2316419F), all(1.0F));
  Floats sum = all(0.0F);
  for (std::size_t k = kSeries.size(); k-- > 0;) sum = (sum + all(kSeries[k])) * t;
  const Floats tail = sum * all(0.39894228F) * hn::Exp(kFloats, z * z * all(-0.5F));
  return hn::IfThenElse(z < all(0.0F), tail, all(1.0F) - tail);
}

/// -ln(1 - p) / p, for p up to 1/2, from the series of atanh(p / (2 - p)).
HWY_INLINE Floats log_miss_ratio(Floats p) {
  const Floats inverse = all(1.0F) / (all(2.0F) - p);
  const Floats square = (p * inverse) * (p * inverse);
  Floats sum = all(0.0F);
  for (int k = 6; k >= 0; --k)
    sum = hn::MulAdd(sum, square, all(2 / static_cast<float>(2 * k + 1)));
  return sum * inverse;
}

/// Replaces each of `scores` by the count of the rarer outcome, or by -1 if that is unresolved. The
/// row's vectors are interleaved, since each step depends on the previous one.
HWY_INLINE void search_counts(const FloatRow& means, const FloatRow& probabilities,
                              FloatRow& scores) {
  struct Search {
    Floats odds;
    Floats rate;
    Floats mass;
    Floats left;
    Floats surely;
    Floats perhaps;
  };
  std::array<Search, kVectorsPerRow> searches;
#pragma GCC unroll 2
  for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
    const Floats mean = hn::LoadU(kFloats, &means[v * kFloatStep]);
    const Floats p = hn::LoadU(kFloats, &probabilities[v * kFloatStep]);
    const Floats scale = all(1.0F) / (all(1.0F) - p);
    searches[v] = {p * scale,
                   mean * scale,
                   hn::Exp(kFloats, hn::Neg(mean) * log_miss_ratio(p)),
                   rough_normal_cdf(hn::LoadU(kFloats, &scores[v * kFloatStep])),
                   all(0.0F),
                   all(0.0F)};
  }
  for (int k = 1;; ++k) {
    Floats max_left = all(0.0F);
#pragma GCC unroll 2
    for (auto& [odds, rate, mass, left, surely, perhaps] : searches) {
      left -= mass;
      max_left = hn::Max(max_left, left);
      perhaps += hn::IfThenElseZero(left > all(-kSearchMargin), all(1.0F));
      const auto continues = left > all(kSearchMargin);
      surely += hn::IfThenElseZero(continues, all(1.0F));
      // A lane that has ended drops its mass before that becomes subnormal, which is slow.
      mass = hn::IfThenElseZero(continues, mass) * (rate * all(1 / static_cast<float>(k)));
      rate -= odds;
    }
    if (hn::AllFalse(kFloats, max_left > all(kSearchMargin))) break;
  }
  for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
    const Search& search = searches[v];
    hn::StoreU(hn::IfThenElse(search.surely == search.perhaps, search.surely, all(-1.0F)), kFloats,
               &scores[v * kFloatStep]);
  }
}

unsigned search_binomials(const DoubleRow& trials, const DoubleRow& probability,
                          const FloatRow& normal, DoubleRow& successes) {
  const hn::Rebind<float, decltype(kDoubles)> narrow;
  const auto is_small = [&](std::size_t lane) {
    const Doubles p = hn::LoadU(kDoubles, &probability[lane]);
    return hn::LoadU(kDoubles, &trials[lane]) * p * (all(1.0) - p) < all(kMaxSearchedVariance);
  };
  FloatRow means;
  FloatRow rarer;
  FloatRow counts;
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    const Doubles p = hn::LoadU(kDoubles, &probability[lane]);
    const Doubles rarer_p = hn::IfThenElseZero(is_small(lane), rarer_probability(p));
    const Doubles z = load_as_doubles(&normal[lane]);
    hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(kDoubles, &trials[lane]) * rarer_p), narrow,
               &means[lane]);
    hn::StoreU(hn::DemoteTo(narrow, rarer_p), narrow, &rarer[lane]);
    hn::StoreU(hn::DemoteTo(narrow, hn::IfThenElse(p > all(0.5), hn::Neg(z), z)), narrow,
               &counts[lane]);
  }
  search_counts(means, rarer, counts);
  unsigned resolved_mask = 0;
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    const Doubles count = load_as_doubles(&counts[lane]);
    const auto is_resolved = hn::And(is_small(lane), count >= all(0.0));
    const Doubles result = hn::IfThenElse(hn::LoadU(kDoubles, &probability[lane]) > all(0.5),
                                          hn::LoadU(kDoubles, &trials[lane]) - count, count);
    hn::StoreU(hn::IfThenElse(is_resolved, result, hn::LoadU(kDoubles, &successes[lane])), kDoubles,
               &successes[lane]);
    resolved_mask |= lane_bits(is_resolved, lane);
  }
  return resolved_mask;
}
