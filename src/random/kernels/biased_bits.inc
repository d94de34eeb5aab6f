// A Bernoulli draw is 1 if its uniform is below the probability. Their digits are compared in
// order, and only undecided draws take another digit. While many are undecided, each takes one
// binary digit, which decides half of them; the last few take a byte each, which decides nearly
// all.

constexpr std::uint32_t kMaxOpenForBytes = 32;
constexpr std::uint32_t kBitRowsAtOnce = 64;

using Words = hn::Vec<decltype(kWords)>;

/// The comparison in one vector's lanes.
struct BitLanes {
  /// The probability's next 62 binary digits, from the top of `high` on.
  Words high;
  Words low;
  Words open;
  Words ones;

  template <int kDigits>
  HWY_INLINE void settle(Words below, Words tied) {
    ones += below;
    high = hn::ShiftLeft<kDigits>(high) | hn::ShiftRight<32 - kDigits>(low);
    low = hn::ShiftLeft<kDigits>(low);
    // A uniform that has matched all of the probability's digits is not below it.
    open = hn::IfThenZeroElse((high | low) == hn::Zero(kWords), tied);
  }
};
using BitRow = std::array<BitLanes, kVectorsPerRow>;

/// Counts the ones in the first `bits` bits of each lane of `words`, whose first `full_rows` rows
/// are used entirely.
HWY_INLINE Words count_ones(std::span<const WordRow> words, std::size_t lane, std::size_t full_rows,
                            hn::Vec<decltype(kInts)> bits) {
  Words sum = hn::Zero(kWords);
  for (std::size_t i = 0; i < full_rows; ++i)
    sum += hn::PopulationCount(hn::LoadU(kWords, &words[i][lane]));
  for (std::size_t i = full_rows; i < words.size(); ++i) {
    const auto unused = hn::Set(kInts, static_cast<std::int32_t>(32 * i + 32)) - bits;
    const Words shift =
        hn::BitCast(kWords, hn::Min(hn::Max(unused, hn::Zero(kInts)), hn::Set(kInts, 31)));
    const auto any = hn::RebindMask(kWords, unused < hn::Set(kInts, 32));
    sum +=
        hn::PopulationCount(hn::IfThenElseZero(any, hn::LoadU(kWords, &words[i][lane]) >> shift));
  }
  return sum;
}

HWY_INLINE void compare_bits(Stream& stream, std::uint32_t max_undecided, BitRow& row) {
  std::array<Words, kVectorsPerRow> differing;
  differing.fill(hn::Zero(kWords));
  std::array<WordRow, kBitRowsAtOnce> words;
  for (std::uint32_t bit_offset = 0; bit_offset < max_undecided;
       bit_offset += 32 * kBitRowsAtOnce) {
    const std::uint32_t rows = std::min(kBitRowsAtOnce, (max_undecided - bit_offset + 31) / 32);
    stream.fill({words.data(), rows + rows % 2});
    for (std::size_t v = 0; v < row.size(); ++v) {
      const auto bits = hn::BitCast(kInts, row[v].open - hn::Set(kWords, bit_offset));
      const std::int32_t min_bits =
          rows == 1 ? 0 : std::max(0, hn::GetLane(hn::MinOfLanes(kInts, bits)));
      differing[v] += count_ones({words.data(), rows}, v * kFloatStep,
                                 std::min<std::size_t>(rows, min_bits / 32), bits);
    }
  }
  for (std::size_t v = 0; v < row.size(); ++v) {
    const Words digit_is_one =
        hn::BitCast(kWords, hn::ShiftRight<31>(hn::BitCast(kInts, row[v].high)));
    row[v].settle<1>(differing[v] & digit_is_one, row[v].open - differing[v]);
  }
}

// Four bytes to a word, in two passes of two, so that each has a spare bit above it: subtracting
// the byte from 256 + digit leaves that bit set exactly where the byte is not the larger.
HWY_INLINE void compare_bytes(Stream& stream, std::uint32_t max_undecided, BitRow& row) {
  std::array<WordRow, kMaxOpenForBytes / 4> words;
  const std::uint32_t rows = (max_undecided + 3) / 4;
  stream.fill({words.data(), rows + rows % 2});
  const auto halves = [](std::uint32_t value) { return hn::Set(kWords, value * 0x10001U); };
  const auto in_both_halves = [](Words low) { return low | hn::ShiftLeft<16>(low); };
  const auto add_halves = [](Words flags) {
    return hn::ShiftRight<24>(flags + hn::ShiftLeft<16>(flags));
  };
  for (std::size_t v = 0; v < row.size(); ++v) {
    const Words digit = in_both_halves(hn::ShiftRight<24>(row[v].high)) | halves(0x100);
    // Bit 8 of each half stays set while that half's byte belongs to an undecided draw.
    Words left = in_both_halves(row[v].open) + hn::Set(kWords, 0x00FE00FFU);
    Words below = hn::Zero(kWords);
    Words up_to = hn::Zero(kWords);
    const auto compare = [&](Words bytes) {
      const Words counts = left & halves(0x100);
      const Words margin = digit - (bytes & halves(0xFF));
      up_to += margin & counts;
      below += (margin - halves(1)) & counts;
      left -= halves(2);
    };
    for (std::size_t i = 0; i < rows; ++i) {
      const Words word = hn::LoadU(kWords, &words[i][v * kFloatStep]);
      compare(word);
      compare(hn::ShiftRight<8>(word));
    }
    row[v].settle<8>(add_halves(below), add_halves(up_to - below));
  }
}

// A probability of 1 would not fit the digits, so count whichever value is the rarer.
HWY_INLINE BitRow start_comparison(const WordRow& counts, const DoubleRow& probability) {
  const auto high = [&](std::size_t lane) HWY_ATTR {
    return rarer_probability(hn::LoadU(kDoubles, &probability[lane])) * all(0x1p31);
  };
  const auto low = [&](std::size_t lane)
                       HWY_ATTR { return (high(lane) - hn::Floor(high(lane))) * all(0x1p31); };
  BitRow row;
  for (std::size_t v = 0; v < row.size(); ++v) {
    const auto digits = [&](auto at) HWY_ATTR {
      return hn::BitCast(kWords, narrowed(kInts, at, v * kFloatStep));
    };
    row[v] = {digits(high), hn::ShiftLeft<1>(digits(low)), hn::Zero(kWords), hn::Zero(kWords)};
    row[v].settle<1>(hn::Zero(kWords), hn::LoadU(kWords, &counts[v * kFloatStep]));
  }
  return row;
}

void count_uneven_bits(Stream& stream, const WordRow& counts, const DoubleRow& probability,
                       DoubleRow& total) {
  BitRow row = start_comparison(counts, probability);
  for (;;) {
    Words open = hn::Zero(kWords);
    Words later_digits = hn::Zero(kWords);
    for (const BitLanes& lanes : row) {
      open = hn::Max(open, lanes.open);
      later_digits |= (lanes.high + lanes.high) | lanes.low;
    }
    if (hn::AllTrue(kWords, open == hn::Zero(kWords))) break;
    const std::uint32_t max_undecided = hn::GetLane(hn::MaxOfLanes(kWords, open));
    if (max_undecided > kMaxOpenForBytes || hn::AllTrue(kWords, later_digits == hn::Zero(kWords))) {
      compare_bits(stream, max_undecided, row);
    } else {
      compare_bytes(stream, max_undecided, row);
    }
  }
  Row<std::int32_t> ones;
  for (std::size_t v = 0; v < row.size(); ++v)
    hn::StoreU(hn::BitCast(kInts, row[v].ones), kInts, &ones[v * kFloatStep]);
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    const Doubles rarer = load_as_doubles(&ones[lane]);
    const auto are_zeros = hn::LoadU(kDoubles, &probability[lane]) > all(0.5);
    const Doubles count = load_as_doubles(reinterpret_cast<const std::int32_t*>(&counts[lane]));
    hn::StoreU(hn::IfThenElse(are_zeros, count - rarer, rarer), kDoubles, &total[lane]);
  }
}

HWY_INLINE bool holds_only(const DoubleRow& row, double value) {
  auto are_equal = hn::LoadU(kDoubles, row.data()) == all(value);
  for (std::size_t lane = kDoubleStep; lane < kLanes; lane += kDoubleStep)
    are_equal = hn::And(are_equal, hn::LoadU(kDoubles, &row[lane]) == all(value));
  return hn::AllTrue(kDoubles, are_equal);
}

HWY_INLINE bool is_fair(const DoubleRow& probability) {
  return holds_only(probability, 0.5);
}

bool are_all_fair(std::span<const DoubleRow> probabilities) {
  std::size_t i = 0;
  while (i < probabilities.size() && is_fair(probabilities[i])) ++i;
  return i == probabilities.size();
}

HWY_INLINE std::uint32_t rows_for_bits(std::uint32_t bits) {
  return (bits + 63) / 64 * 2;
}

/// Adds the ones among the first `bits` bits down `words`, or with kFirst sets `total` to them.
template <bool kFirst>
HWY_INLINE void add_fair_bits(const WordRow* words, std::uint32_t bits, DoubleRow& total) {
  const std::uint32_t rows = (bits + 31) / 32;
  Row<std::int32_t> counted;
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const auto word = [&](std::size_t i) { return hn::LoadU(kWords, &words[i][lane]); };
    const auto unused = static_cast<int>(32 * rows - bits);
    Words ones = hn::PopulationCount(hn::ShiftRightSame(word(rows - 1), unused));
    for (std::size_t i = 0; i + 1 < rows; ++i) ones += hn::PopulationCount(word(i));
    hn::StoreU(hn::BitCast(kInts, ones), kInts, &counted[lane]);
  }
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    const Doubles ones = load_as_doubles(&counted[lane]);
    hn::StoreU(kFirst ? ones : ones + hn::LoadU(kDoubles, &total[lane]), kDoubles, &total[lane]);
  }
}

// For probability 1/2 the comparison ends after one digit, so the number of words is known in
// advance. Adjacent such columns request their words together, with the same results.
void count_biased_bits(Stream& stream, std::span<const double> counts, DoubleRow* columns) {
  constexpr std::uint32_t kBitsPerBatch = 32 * kBitRowsAtOnce;
  std::array<WordRow, kBitRowsAtOnce> words;
  const auto count = [&](std::size_t i) { return static_cast<std::uint32_t>(counts[i]); };
  for (std::size_t i = 0; i < counts.size();) {
    std::size_t end = i;
    std::uint32_t rows = 0;
    while (end < counts.size() && count(end) > 0 && is_fair(columns[end]) &&
           rows + rows_for_bits(count(end)) <= kBitRowsAtOnce) {
      rows += rows_for_bits(count(end++));
    }
    if (rows > 0) {
      stream.fill({words.data(), rows});
      for (const WordRow* column_words = words.data(); i < end;
           column_words += rows_for_bits(count(i++))) {
        add_fair_bits<true>(column_words, count(i), columns[i]);
      }
      continue;
    }
    if (count(i) > 0 && !is_fair(columns[i])) {
      count_uneven_bits(stream, WordRow::all(count(i)), columns[i], columns[i]);
    } else {
      for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep)
        hn::StoreU(all(0.0), kDoubles, &columns[i][lane]);
      for (std::uint32_t bit_offset = 0; bit_offset < count(i); bit_offset += kBitsPerBatch) {
        const std::uint32_t bits = std::min(kBitsPerBatch, count(i) - bit_offset);
        stream.fill({words.data(), rows_for_bits(bits)});
        add_fair_bits<false>(words.data(), bits, columns[i]);
      }
    }
    ++i;
  }
}
