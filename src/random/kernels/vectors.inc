// The vector types that cover a row, and the arithmetic that the kernels share.
//
// Kernels load and store as if rows were not aligned, which costs nothing where they are: g++
// has put a row that a function returns at any multiple of 16 bytes.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, kLanes> kFloats;
constexpr hn::CappedTag<std::int32_t, kLanes> kInts;
constexpr hn::CappedTag<std::uint32_t, kLanes> kWords;
constexpr hn::CappedTag<double, kLanes / 2> kDoubles;
constexpr std::size_t kFloatStep = hn::MaxLanes(kFloats);
constexpr std::size_t kDoubleStep = hn::MaxLanes(kDoubles);
constexpr std::size_t kVectorsPerRow = kLanes / kFloatStep;
using Floats = hn::Vec<decltype(kFloats)>;
using Doubles = hn::Vec<decltype(kDoubles)>;

HWY_INLINE Floats all(float value) {
  return hn::Set(kFloats, value);
}

HWY_INLINE Doubles all(double value) {
  return hn::Set(kDoubles, value);
}

/// Returns min(`probability`, 1 - `probability`); 0 if rounding has taken it outside [0, 1].
HWY_INLINE Doubles rarer_probability(Doubles probability) {
  return hn::Max(hn::Min(probability, all(1.0) - probability), all(0.0));
}

/// a * b + c with one rounding, also where the processor has no such instruction.
template <class Vector>
HWY_INLINE Vector fused(Vector a, Vector b, Vector c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  const hn::DFromV<Vector> tag;
  std::array<Row<hn::TFromV<Vector>>, 3> lanes;
  hn::StoreU(a, tag, lanes[0].data());
  hn::StoreU(b, tag, lanes[1].data());
  hn::StoreU(c, tag, lanes[2].data());
  for (std::size_t i = 0; i < hn::Lanes(tag); ++i) {
    lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  }
  return hn::LoadU(tag, lanes[0].data());
#endif
}

/// Horner's rule, constant term first.
template <class Vector, class Number, std::size_t kTerms>
HWY_INLINE Vector polynomial(Vector x, const std::array<Number, kTerms>& coefficients) {
  Vector sum = all(coefficients.back());
#pragma GCC unroll 16
  for (std::size_t k = kTerms - 1; k > 0; --k) sum = fused(sum, x, all(coefficients[k - 1]));
  return sum;
}

/// The same for several interleaved vectors, which hides the latency of the multiply-adds.
template <std::size_t kCount, std::size_t kTerms>
HWY_INLINE std::array<Floats, kCount> polynomials(const std::array<Floats, kCount>& x,
                                                  const std::array<float, kTerms>& coefficients) {
  std::array<Floats, kCount> sum;
  sum.fill(all(coefficients.back()));
#pragma GCC unroll 16
  for (std::size_t k = kTerms - 1; k > 0; --k) {
    for (std::size_t v = 0; v < kCount; ++v) sum[v] = fused(sum[v], x[v], all(coefficients[k - 1]));
  }
  return sum;
}

template <class Number>
HWY_INLINE Doubles load_as_doubles(const Number* numbers) {
  return hn::PromoteTo(kDoubles, hn::LoadU(hn::Rebind<Number, decltype(kDoubles)>(), numbers));
}

/// One vector of 32-bit numbers, from the doubles that `at` gives from this lane on. They meet in
/// registers, since a wide load would wait for narrow stores.
template <class Tag, class At>
HWY_INLINE hn::Vec<Tag> narrowed([[maybe_unused]] Tag tag, At at, std::size_t lane) {
  const hn::Rebind<hn::TFromD<Tag>, decltype(kDoubles)> half;
#if HWY_TARGET == HWY_SCALAR
  return hn::DemoteTo(half, at(lane));
#else
  return hn::Combine(tag, hn::DemoteTo(half, at(lane + kDoubleStep)), hn::DemoteTo(half, at(lane)));
#endif
}

template <class Mask>
HWY_INLINE unsigned lane_bits(Mask mask, std::size_t first_lane) {
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(kDoubles, mask, bits.data());
  return static_cast<unsigned>(bits[0]) << first_lane;
}
