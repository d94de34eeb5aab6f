// Chi-squares of two degrees, from uniform words.

/// -2 ln(1 + f) / f on [sqrt(1/2) - 1, sqrt(2) - 1]: a least-squares fit within 1e-6, whose errors
/// average to zero.
constexpr std::array kLogSeries{-2.00000787F,  1.00002646F,  -0.666007936F, 0.498074621F,
                                -0.413208663F, 0.374437541F, -0.228348061F};

/// -2 ln(w / 2^32), from the high 31 bits of each word w.
template <std::size_t kCount>
HWY_INLINE std::array<Floats, kCount> minus_twice_logs(
    const std::array<hn::Vec<decltype(kWords)>, kCount>& words) {
  constexpr std::int32_t kRootHalfBits = 0x3F3504F3;
  std::array<Floats, kCount> fraction;
  std::array<Floats, kCount> exponent;
  for (std::size_t v = 0; v < kCount; ++v) {
    const auto high_bits = hn::BitCast(kInts, hn::ShiftRight<1>(words[v]));
    const auto offset = hn::BitCast(kInts, hn::ConvertTo(kFloats, high_bits)) -
                        hn::Set(kInts, kRootHalfBits + (31 << 23));
    const auto mantissa = offset & hn::Set(kInts, 0x7FFFFF);
    exponent[v] = hn::ConvertTo(kFloats, offset - mantissa);
    fraction[v] = hn::BitCast(kFloats, mantissa + hn::Set(kInts, kRootHalfBits)) - all(1.0F);
  }
  std::array logs = polynomials(fraction, kLogSeries);
  for (std::size_t v = 0; v < kCount; ++v)
    logs[v] = fused(fraction[v], logs[v], exponent[v] * all(-1.38629436F * 0x1p-23F));
  return logs;
}
