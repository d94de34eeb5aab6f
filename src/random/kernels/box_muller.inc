// Two normals from one 32-bit word w. The radius reads w and the angle reads a * w mod 2^32, so the
// pair of uniforms is a random point of a rank-1 lattice of 2^32 points: each is fully resolved,
// and together they fill the square evenly (Sloan and Joe, "Lattice Methods for Multiple
// Integration"). That takes half the random words of the plain method.

/// The continued fractions of a / 2^32 and a / 2^31 have no partial quotient above 4.
constexpr std::uint32_t kLatticeMultiplier = 0x9E36A115U;

// Least-squares fits, each within 1e-6, whose errors average to zero.
/// sin(pi t) / t and cos(pi t) in t^2, on [-1/2, 1/2].
constexpr std::array kSineSeries{3.14158273F, -5.16716814F, 2.54214311F, -0.555288553F};
constexpr std::array kCosineSeries{0.99999994F, -4.93479347F, 4.058424F, -1.3319701F, 0.219902426F};

/// The vectors of a pair of rows.
using PairVectors = std::array<Floats, 2 * kVectorsPerRow>;

HWY_INLINE auto load_words(const WordRow* pair, std::size_t v) {
  return hn::LoadU(kWords, &pair[v / kVectorsPerRow][v % kVectorsPerRow * kFloatStep]);
}

/// sqrt(-2 ln(w / 2^32)) from the high 31 bits of w, with the sign that its low bit gives.
HWY_INLINE PairVectors signed_radii(const WordRow* pair) {
  std::array<hn::Vec<decltype(kWords)>, 2 * kVectorsPerRow> words;
  for (std::size_t v = 0; v < words.size(); ++v) words[v] = load_words(pair, v);
  PairVectors radius = minus_twice_logs(words);
  for (std::size_t v = 0; v < radius.size(); ++v)
    radius[v] = hn::Xor(hn::Sqrt(radius[v]), hn::BitCast(kFloats, hn::ShiftLeft<31>(words[v])));
  return radius;
}

void lattice_partners(const WordRow* words, std::size_t count, WordRow* HWY_RESTRICT partners) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const auto word = hn::LoadU(kWords, &words[i][lane]);
      hn::StoreU(word * hn::Set(kWords, kLatticeMultiplier), kWords, &partners[i][lane]);
    }
  }
}

bool box_muller(const WordRow* HWY_RESTRICT words, std::size_t pair_count, MeanCycle& means,
                FloatRow* HWY_RESTRICT rows) {
  auto min_word = hn::Set(kWords, kTailWords);
  MeanCycle cycle = means;
  for (std::size_t pair = 0; pair < pair_count; ++pair, words += 2, rows += 4) {
    const PairVectors radius = signed_radii(words);
    PairVectors t;
    PairVectors t_squared;
    for (std::size_t v = 0; v < t.size(); ++v) {
      min_word = hn::Min(min_word, load_words(words, v));
      const auto angle_word = load_words(words, v) * hn::Set(kWords, kLatticeMultiplier);
      t[v] = hn::ConvertTo(kFloats, hn::BitCast(kInts, angle_word)) * all(0x1p-32F);
      t_squared[v] = t[v] * t[v];
    }
    std::array unit{polynomials(t_squared, kCosineSeries), polynomials(t_squared, kSineSeries)};
    for (std::size_t v = 0; v < t.size(); ++v) unit[1][v] *= t[v];
    for (std::size_t row = 0; row < 4; ++row) {
      const FloatRow& mean = cycle.advance();
      for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
        const std::size_t v = row / 2 * kVectorsPerRow + lane / kFloatStep;
        // The unrounded product dithers the sum, so a tiny mean is not rounded away.
        hn::StoreU(fused(radius[v], unit[row % 2][v], hn::LoadU(kFloats, &mean[lane])), kFloats,
                   &rows[row][lane]);
      }
    }
  }
  means = cycle;
  return !hn::AllTrue(kWords, min_word == hn::Set(kWords, kTailWords));
}
