// Philox4x32-10. Each word of a block sits in the low half of a 64-bit lane, where the 32-bit
// multiplication reads it; the high halves hold unused bits.

constexpr hn::CappedTag<std::uint64_t, kBlocksPerRowPair> kBlocks;
using Blocks = hn::Vec<decltype(kBlocks)>;

HWY_INLINE Blocks all_words(std::uint32_t word) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(kBlocks, word);
#else
  return hn::BitCast(kBlocks, hn::Set(kWords, word));
#endif
}

HWY_INLINE Blocks multiply_low(Blocks word, std::uint32_t multiplier) {
#if HWY_TARGET == HWY_SCALAR
  return (word & hn::Set(kBlocks, 0xFFFFFFFFU)) * hn::Set(kBlocks, multiplier);
#else
  return hn::MulEven(hn::BitCast(kWords, word), hn::Set(kWords, multiplier));
#endif
}

/// A shuffle, because many processors have more units for it than for a shift.
HWY_INLINE Blocks high_word(Blocks product) {
#if HWY_TARGET == HWY_SCALAR
  return hn::ShiftRight<32>(product);
#else
  return hn::BitCast(kBlocks, hn::Shuffle2301(hn::BitCast(kWords, product)));
#endif
}

HWY_INLINE void store_word_pairs(Blocks low, Blocks high, std::uint32_t* words) {
#if HWY_TARGET == HWY_SCALAR
  words[0] = static_cast<std::uint32_t>(hn::GetLane(low));
  words[1] = static_cast<std::uint32_t>(hn::GetLane(high));
#else
  const auto odd = hn::BitCast(kWords, high_word(high));
  hn::StoreU(hn::OddEven(odd, hn::BitCast(kWords, low)), kWords, words);
#endif
}

/// The vectors that go through the rounds interleaved, to hide their latency. Each takes four
/// registers, and only AVX-512 has enough of them for more than one pair of rows.
constexpr std::size_t kBlockStep = hn::MaxLanes(kBlocks);
constexpr std::size_t kPairsAbreast = kBlockStep == kBlocksPerRowPair ? 6 : 1;

template <std::size_t kPairs>
HWY_INLINE void philox_pairs(const PhiloxInput& input, std::size_t first, WordRow* rows) {
  constexpr std::size_t kVectors = kBlocksPerRowPair / kBlockStep;
  std::array<std::array<Blocks, 4>, kPairs * kVectors> states;
  Blocks position = hn::Iota(kBlocks, 0) + all_words(input.counter[1] + first * kBlocksPerRowPair);
  for (auto& x : states) {
    x = {all_words(input.counter[0]), position, all_words(input.counter[2]),
         all_words(input.counter[3])};
    position += hn::Set(kBlocks, kBlockStep);
  }
  std::array key{all_words(input.key[0]), all_words(input.key[1])};
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
#pragma GCC unroll 8
    for (auto& x : states) {
      const Blocks product0 = multiply_low(x[0], 0xD2511F53U);
      const Blocks product1 = multiply_low(x[2], 0xCD9E8D57U);
      x = {high_word(product1) ^ (x[1] ^ key[0]), product1, high_word(product0) ^ (x[3] ^ key[1]),
           product0};
    }
    key = {key[0] + all_words(0x9E3779B9U), key[1] + all_words(0xBB67AE85U)};
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < states.size(); ++i) {
    WordRow* pair = &rows[2 * (first + i / kVectors)];
    const std::size_t lane = 2 * kBlockStep * (i % kVectors);
    store_word_pairs(states[i][0], states[i][1], &pair[0][lane]);
    store_word_pairs(states[i][2], states[i][3], &pair[1][lane]);
  }
}

template <std::size_t kPairs>
HWY_NOINLINE void philox_runs(const PhiloxInput& source_input, std::size_t first, std::size_t end,
                              WordRow* HWY_RESTRICT rows) {
  // A local copy, so that the compiler knows that the stores do not alias it.
  const PhiloxInput input = source_input;
  for (; first < end; first += kPairs) philox_pairs<kPairs>(input, first, rows);
}

/// From 1 to kPairsAbreast - 1 pairs.
template <std::size_t kPairs = 1>
HWY_INLINE void philox_rest(const PhiloxInput& input, std::size_t first, std::size_t count,
                            WordRow* rows) {
  if constexpr (kPairs < kPairsAbreast) {
    if (count == kPairs) return philox_pairs<kPairs>(input, first, rows);
    philox_rest<kPairs + 1>(input, first, count, rows);
  }
}

void philox(const PhiloxInput& input, WordRow* HWY_RESTRICT rows, std::size_t pair_count) {
  const std::size_t batched_count =
      pair_count < kPairsAbreast ? 0 : pair_count - pair_count % kPairsAbreast;
  if (batched_count > 0) philox_runs<kPairsAbreast>(input, 0, batched_count, rows);
  philox_rest(input, batched_count, pair_count - batched_count, rows);
}
