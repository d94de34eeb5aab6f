// Rows of a table, picked at random: see TableKernels.

using Picks = hn::Vec<decltype(kWords)>;

/// The upper halves of the 64-bit products.
HWY_INLINE Picks high_products(Picks words, std::uint32_t factor) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(kWords,
                 static_cast<std::uint32_t>(std::uint64_t{hn::GetLane(words)} * factor >> 32U));
#else
  const hn::RepartitionToWide<decltype(kWords)> pairs;
  const Picks odd_words = hn::BitCast(kWords, hn::ShiftRight<32>(hn::BitCast(pairs, words)));
  const auto even = hn::MulEven(words, hn::Set(kWords, factor));
  const auto odd = hn::MulEven(odd_words, hn::Set(kWords, factor));
  return hn::OddEven(hn::BitCast(kWords, odd), hn::BitCast(kWords, hn::ShiftRight<32>(even)));
#endif
}

// Lemire, "Fast random integer generation in an interval".
bool choose_rows(std::uint32_t row_count, std::uint32_t width, WordRow* words, std::size_t count) {
  const Picks rejection_threshold = hn::Set(kWords, -row_count % row_count);
  Picks rejections = hn::Zero(kWords);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const Picks word = hn::LoadU(kWords, &words[i][lane]);
      // All ones, which is kRejectedPick.
      const Picks rejected =
          hn::VecFromMask(kWords, word * hn::Set(kWords, row_count) < rejection_threshold);
      const Picks start = high_products(word, row_count) * hn::Set(kWords, width);
      hn::StoreU(hn::Or(start, rejected), kWords, &words[i][lane]);
      rejections = hn::Or(rejections, rejected);
    }
  }
  return !hn::AllTrue(kWords, rejections == hn::Zero(kWords));
}

void apply_aliases(const std::uint32_t* thresholds, const std::uint32_t* aliases,
                   const WordRow& offsets, std::uint32_t width, const WordRow* words,
                   std::span<WordRow> picks) {
  for (std::size_t i = 0; i < picks.size(); ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const Picks row = hn::LoadU(kWords, &picks[i][lane]);
      const auto index = hn::BitCast(kInts, row + hn::LoadU(kWords, &offsets[lane]));
      const auto is_kept =
          hn::LoadU(kWords, &words[i][lane]) < hn::GatherIndex(kWords, thresholds, index);
      const Picks chosen = hn::IfThenElse(is_kept, row, hn::GatherIndex(kWords, aliases, index));
      hn::StoreU(chosen * hn::Set(kWords, width), kWords, &picks[i][lane]);
    }
  }
}

void place_rows(const float* table, std::size_t width, std::span<const WordRow> picks, float scale,
                const FloatRow* shift, FloatRow* out, std::size_t stride) {
  for (std::size_t i = 0; i < picks.size(); ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      // A local copy, so that the compiler knows that the stores do not alias it.
      std::array<std::uint32_t, kFloatStep> local_picks;
      std::copy_n(&picks[i][lane], kFloatStep, local_picks.begin());
      for (std::size_t first = 0; first < width; first += 4) {
        const std::array<Floats, 4> columns = load_columns(table + first, local_picks.data());
#pragma GCC unroll 4
        for (std::size_t k = 0; k < 4; ++k) {
          if (first + k >= width) break;
          const Floats mean = hn::LoadU(kFloats, &shift[first + k][lane]);
          hn::StoreU(columns[k] * all(scale) + mean, kFloats, &out[i * stride + first + k][lane]);
        }
      }
    }
  }
}

void add_rows(const float* table, std::size_t width, std::span<const WordRow> picks, float* sums,
              std::size_t stride) {
  constexpr std::size_t kInterleaveCount = 8;
  for (std::size_t lane = 0; lane < kLanes; lane += kInterleaveCount) {
    for (std::size_t first = 0; first < width; first += kFloatStep) {
      std::array<Floats, kInterleaveCount> partial;
      partial.fill(all(0.0F));
      for (const WordRow& pick : picks) {
#pragma GCC unroll 8
        for (std::size_t k = 0; k < kInterleaveCount; ++k) {
          partial[k] += hn::LoadU(kFloats, table + first + pick[lane + k]);
        }
      }
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kInterleaveCount; ++k) {
        float* sum = sums + (lane + k) * stride + first;
        hn::StoreU(hn::LoadU(kFloats, sum) + partial[k], kFloats, sum);
      }
    }
  }
}

void add_numbers(const float* table, const WordRow* picks, std::size_t depth, float scale,
                 const FloatRow& shift, std::span<FloatRow> sums) {
  for (FloatRow& sum : sums) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      Floats partial = all(0.0F);
      for (std::size_t k = 0; k < depth; ++k) partial += load_columns(table, &picks[k][lane])[0];
      partial += hn::LoadU(kFloats, &sum[lane]);
      hn::StoreU(partial * all(scale) + hn::LoadU(kFloats, &shift[lane]), kFloats, &sum[lane]);
    }
    picks += depth;
  }
}

void add_multiples(const float* row, std::size_t width, const DoubleRow& multiplicity,
                   DoubleRow* sums) {
  for (std::size_t i = 0; i < width; ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      const Doubles term =
          hn::LoadU(kDoubles, &multiplicity[lane]) * all(static_cast<double>(row[i]));
      hn::StoreU(hn::LoadU(kDoubles, &sums[i][lane]) + term, kDoubles, &sums[i][lane]);
    }
  }
}
