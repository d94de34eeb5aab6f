// Inverts binomials of a few trials by summing their probabilities from 0, in single precision. A
// lane is resolved only if its uniform is further from every partial sum than their errors.

/// Row n has the binomial coefficients of n, and then zeros.
constexpr auto kPascal = [] {
  std::array<std::array<float, kMaxFewTrials + 2>, kMaxFewTrials + 1> rows{};
  std::array<double, kMaxFewTrials + 1> exact{1};
  for (std::size_t n = 0; n < rows.size(); ++n) {
    for (std::size_t k = n; k > 0; --k) exact[k] += exact[k - 1];
    for (std::size_t k = 0; k <= n; ++k) rows[n][k] = static_cast<float>(exact[k]);
  }
  return rows;
}();

std::size_t leading_few_trials(std::span<const DoubleRow> trials, double* counts) {
  std::size_t i = 0;
  for (; i < trials.size() && trials[i][0] <= kMaxFewTrials && holds_only(trials[i], trials[i][0]);
       ++i)
    counts[i] = trials[i][0];
  return i;
}

/// The search in one vector's lanes, for the count of the rarer value.
struct FewTrials {
  const float* coefficients;
  /// All ones in the lanes that count the complementary outcome.
  Words turned;
  Floats odds;
  /// -p^k (1 - p)^(n - k).
  Floats power;
  /// The uniform plus the margin, minus the probabilities so far.
  Floats left;
  /// The smallest non-negative `left`, whose bits order as integers. Its lowest bits are kCountBits
  /// minus the number of probabilities subtracted.
  Words nearest;
  static constexpr std::uint32_t kCountBits = 127;

  /// Each trial brings at most six roundings, of 6e-8 each, into a probability.
  static HWY_INLINE float margin(int trials) { return 4e-7F * static_cast<float>(trials + 1); }

  HWY_INLINE void start(int trials, const DoubleRow& probability, const WordRow& word,
                        std::size_t lane) {
    const auto rarer = [&](std::size_t from) HWY_ATTR {
      return rarer_probability(hn::LoadU(kDoubles, &probability[from]));
    };
    const Floats rare = narrowed(kFloats, rarer, lane);
    const Words uniform = hn::LoadU(kWords, &word[lane]);
    // For a probability near 1/2, a uniform above 1/2 needs fewer steps from the other end.
    turned = hn::BitCast(kWords, hn::ShiftRight<31>(hn::BitCast(kInts, uniform))) &
             hn::BitCast(kWords, hn::VecFromMask(kFloats, rare > all(0.4F)));
    const auto is_complemented = hn::MaskFromVec(hn::BitCast(kFloats, turned));
    const Floats p = hn::IfThenElse(is_complemented, all(1.0F) - rare, rare);
    Floats square = hn::IfThenElse(is_complemented, rare, all(1.0F) - rare);
    coefficients = kPascal[trials].data();
    odds = p / square;
    power = all(-1.0F);
    for (int exponent = trials; exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) power *= square;
      if (exponent > 1) square *= square;
    }
    const auto high_bits = hn::BitCast(kInts, hn::ShiftRight<1>(uniform ^ turned));
    left = fused(hn::ConvertTo(kFloats, high_bits), all(0x1p-31F), all(margin(trials)));
    nearest = hn::Set(kWords, 0x7FFFFFFFU);
  }

  HWY_INLINE void step(int k) {
    left = fused(power, all(coefficients[k]), left);
    // The tiny term keeps it from becoming subnormal, which is slow.
    power = fused(power, odds, all(-1e-36F));
    const Words code = hn::Set(kWords, kCountBits - 1 - k);
    nearest =
        hn::Min(nearest, hn::OrAnd(code, hn::BitCast(kWords, left), hn::Set(kWords, ~kCountBits)));
  }

  /// Returns the count, or -1 in unresolved lanes.
  [[nodiscard]] HWY_INLINE Words count(int trials) const {
    const auto is_near = nearest < hn::BitCast(kWords, all(2 * margin(trials)));
    const Words result = hn::AndNot(nearest, hn::Set(kWords, kCountBits));
    return hn::IfThenElse(hn::MaskFromVec(turned), hn::Set(kWords, trials) - result, result) |
           hn::VecFromMask(kWords, is_near);
  }
};

void invert_few_trials(std::span<const double> trials, const DoubleRow* probabilities,
                       const WordRow* words, DoubleRow* successes, unsigned* fallback_masks) {
  // Searches are interleaved to hide the latency of a step.
  constexpr std::size_t kInterleaveCount = 4;
  for (std::size_t first = 0; first < trials.size(); first += kInterleaveCount) {
    const std::size_t count = std::min(kInterleaveCount, trials.size() - first);
    const auto row = [=](std::size_t i) { return first + std::min(i, count - 1); };
    const auto max_trials = static_cast<int>(std::ranges::max(trials.subspan(first, count)));
    std::array<Row<std::int32_t>, kInterleaveCount> counts;
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      std::array<FewTrials, kInterleaveCount> searches;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kInterleaveCount; ++i)
        searches[i].start(static_cast<int>(trials[row(i)]), probabilities[row(i)], words[row(i)],
                          lane);
      for (int k = 0; k <= max_trials; k += 2) {
        Floats highest = all(-1.0F);
#pragma GCC unroll 4
        for (FewTrials& search : searches) {
          search.step(k);
          search.step(k + 1);
          highest = hn::Max(highest, search.left);
        }
        if (hn::AllTrue(kFloats, highest < all(0.0F))) break;
      }
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kInterleaveCount; ++i) {
        const Words result = searches[i].count(static_cast<int>(trials[row(i)]));
        hn::StoreU(hn::BitCast(kInts, result), kInts, &counts[i][lane]);
      }
    }
    for (std::size_t i = first; i < first + count; ++i) {
      unsigned fallback_mask = 0;
      for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
        const Doubles rarer = load_as_doubles(&counts[i - first][lane]);
        const Doubles probability = hn::LoadU(kDoubles, &probabilities[i][lane]);
        const Doubles result =
            hn::IfThenElse(probability > all(0.5), all(trials[i]) - rarer, rarer);
        hn::StoreU(hn::IfThenElse(rarer < all(0.0), probability, result), kDoubles,
                   &successes[i][lane]);
        fallback_mask |= lane_bits(rarer < all(0.0), lane);
      }
      fallback_masks[i] = fallback_mask;
    }
  }
}
