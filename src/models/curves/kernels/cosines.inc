// Cosines of exact phases.

/// sin(2 pi x) / x in x^2 on [-1/4, 1/4]: a least-squares fit, within 1e-8.
constexpr std::array kSineCoefficients{6.28318501F, -41.3416328F, 81.6000061F, -76.5320358F,
                                       39.4278679F};
constexpr std::uint32_t kQuarterTurn = 1U << 30U;

HWY_INLINE Words magnitude(Words phase) {
  return hn::BitCast(kWords, hn::Abs(hn::BitCast(kInts, phase)));
}

HWY_INLINE Floats sine_of_turns(Floats x) {
  return x * polynomial(x * x, kSineCoefficients);
}

HWY_INLINE Floats turns_to_quarter(Words phase) {
  return signed_value(all(kQuarterTurn) - magnitude(phase)) * all(0x1p-32F);
}

/// Adding half a turn to `phase` only negates the result, so its mean over uniform phases is
/// exactly 0.
HWY_INLINE Floats cosine(Words phase) {
  return sine_of_turns(turns_to_quarter(phase));
}

HWY_INLINE Floats sine(Words phase) {
  return cosine(phase - all(kQuarterTurn));
}

/// Bit-identical to cosine() for each of `phases`, with the steps interleaved.
template <std::size_t kCount>
HWY_INLINE std::array<Floats, kCount> compute_cosine_array(
    const std::array<Words, kCount>& phases) {
  std::array<Floats, kCount> x;
  std::array<Floats, kCount> square;
  for (std::size_t i = 0; i < kCount; ++i) x[i] = turns_to_quarter(phases[i]);
  for (std::size_t i = 0; i < kCount; ++i) square[i] = x[i] * x[i];
  std::array sum = polynomials(square, kSineCoefficients);
  for (std::size_t i = 0; i < kCount; ++i) sum[i] *= x[i];
  return sum;
}

void compute_cosines(const WordRow& point, const FloatRow& weight, Band band,
                     FloatRow* HWY_RESTRICT rows) {
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const Words step = load(point, lane);
    const Floats scale = load(weight, lane) * all(std::numbers::sqrt2_v<float>);
    Words phase = step * all(band.first);
    for (std::size_t k = 0; k < band.count; ++k, phase += step) {
      store(scale * cosine(phase), rows[k], lane);
    }
  }
}

// One row holds the points of 16 observations, so a cosine costs a sixteenth as much.
void add_design_cosines(const Observations& sample, Band band, float clip, DoubleRow* sums) {
  std::array<WordRow, kChunkRows / kLanes> points{};
  std::array<FloatRow, kChunkRows / kLanes> values;
  const std::size_t count = sample.points.size();
  for (std::size_t i = 0; i < count; ++i) points[i / kLanes][i % kLanes] = sample.points[i][0];
  for (std::uint32_t k = 0; k < band.count; ++k) {
    for (std::size_t row = 0; row * kLanes < count; ++row) {
      compute_cosines(points[row], FloatRow::all(1), {band.first + k, 1}, &values[row]);
    }
    const auto value = [&](std::size_t i, std::size_t /*lane*/)
                           HWY_ATTR { return all(values[i / kLanes][i % kLanes]); };
    sum_products_with(sample, value, clip, {{&sums[k], 1}, 0, count, WriteMode::add});
  }
}
