// The fast Fourier transform of each lane: radix 4, by decimation in frequency.

struct Complex {
  Floats real;
  Floats imaginary;
};

HWY_INLINE Complex load_pair(const FloatRow* rows, std::size_t index, std::size_t lane) {
  return {load(rows[2 * index], lane), load(rows[2 * index + 1], lane)};
}

HWY_INLINE void store_pair(Complex z, FloatRow* rows, std::size_t index, std::size_t lane) {
  store(z.real, rows[2 * index], lane);
  store(z.imaginary, rows[2 * index + 1], lane);
}

HWY_INLINE Complex plus(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}

HWY_INLINE Complex minus(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}

HWY_INLINE Complex times(Complex a, Complex b) {
  return {fused(a.real, b.real, hn::Neg(a.imaginary * b.imaginary)),
          fused(a.real, b.imaginary, a.imaginary * b.real)};
}

HWY_INLINE Complex multiply_by_root(Complex z, std::complex<float> root) {
  return times(z, {all(root.real()), all(root.imag())});
}

template <bool kUsesTwiddles>
HWY_INLINE void butterfly(FloatRow* rows, std::size_t quarter, const std::complex<float>* roots,
                          std::size_t root) {
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const Complex a = load_pair(rows, 0, lane);
    const Complex b = load_pair(rows, quarter, lane);
    const Complex c = load_pair(rows, 2 * quarter, lane);
    const Complex d = load_pair(rows, 3 * quarter, lane);
    const Complex even = plus(a, c);
    const Complex odd = plus(b, d);
    const Complex u = minus(a, c);
    const Complex v = minus(b, d);
    const Complex first{u.real + v.imaginary, u.imaginary - v.real};
    const Complex second = minus(even, odd);
    const Complex third{u.real - v.imaginary, u.imaginary + v.real};
    store_pair(plus(even, odd), rows, 0, lane);
    store_pair(kUsesTwiddles ? multiply_by_root(second, roots[2 * root]) : second, rows, quarter,
               lane);
    store_pair(kUsesTwiddles ? multiply_by_root(first, roots[root]) : first, rows, 2 * quarter,
               lane);
    store_pair(kUsesTwiddles ? multiply_by_root(third, roots[3 * root]) : third, rows, 3 * quarter,
               lane);
  }
}

/// Depth first, so that the small transforms stay in the cache. The size is at least 4.
void apply_fft(FloatRow* rows, std::size_t size, const std::complex<float>* roots,
               std::size_t stride) {
  const std::size_t quarter = size / 4;
  butterfly<false>(rows, quarter, roots, 0);
  for (std::size_t j = 1; j < quarter; ++j)
    butterfly<true>(&rows[2 * j], quarter, roots, j * stride);
  for (FloatRow* part = rows; part != rows + 2 * size; part += 2 * quarter) {
    if (quarter > 4) {
      apply_fft(part, quarter, roots, 4 * stride);
    } else if (quarter == 4) {
      butterfly<false>(part, 1, roots, 0);
    } else if (quarter == 2) {
      for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
        const Complex a = load_pair(part, 0, lane);
        const Complex b = load_pair(part, 1, lane);
        store_pair(plus(a, b), part, 0, lane);
        store_pair(minus(a, b), part, 1, lane);
      }
    }
  }
}

void add_mixtures(const FloatRow* rows, std::span<const Mixture> mixtures, DoubleRow* sums) {
  constexpr std::size_t kPrefetchDistance = 8;
  for (std::size_t i = 0; i < mixtures.size(); ++i) {
    for (const std::uint32_t pair :
         mixtures[std::min(i + kPrefetchDistance, mixtures.size() - 1)].pairs) {
      hwy::Prefetch(&rows[std::size_t{2} * pair]);
      hwy::Prefetch(&rows[std::size_t{2} * pair + 1]);
    }
    const auto [pairs, factors] = mixtures[i];
    FloatRow sum;
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const Complex direct = load_pair(rows, pairs[0], lane);
      const Complex other = load_pair(rows, pairs[1], lane);
      store(fused(all(factors[0]), direct.real, all(factors[1]) * direct.imaginary) +
                fused(all(factors[2]), other.real, all(factors[3]) * other.imaginary),
            sum, lane);
    }
    add_to(sums[i], sum, i == 0 ? 1 : std::numbers::sqrt2);
  }
}

void fold_frequencies(const float* half_amplitudes, const Folds& folds, const FloatRow* twiddles,
                      std::span<const std::complex<float>> shifts, FloatRow* HWY_RESTRICT rows) {
  for (std::int64_t t = 0; t < std::ssize(shifts); ++t) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const auto sum_folds = [&](const std::vector<Fold>& residue_folds) HWY_ATTR {
        Complex sum{all(0.0F), all(0.0F)};
        for (const auto& [twiddle, first, step] : residue_folds) {
          const Floats half = all(half_amplitudes[first + step * t]);
          sum = {fused(half, load(twiddle[0], lane), sum.real),
                 fused(half, load(twiddle[1], lane), sum.imaginary)};
        }
        return sum;
      };
      const std::array sums{sum_folds(folds[0]), sum_folds(folds[1]), sum_folds(folds[2]),
                            sum_folds(folds[3])};
      const Complex total = plus(plus(sums[0], sums[2]), plus(sums[1], sums[3]));
      const Complex even = minus(sums[0], sums[2]);
      const Complex odd = minus(sums[1], sums[3]);
      const Complex rotated_total{even.real + odd.imaginary, even.imaginary - odd.real};
      store_pair(times(plus(total, multiply_by_root(rotated_total, shifts[t])),
                       load_pair(twiddles, t, lane)),
                 rows, t, lane);
    }
  }
}

std::array<float, 2> unfold_cells(const FloatRow* rows, std::span<const std::uint32_t> indices,
                                  float* HWY_RESTRICT entries) {
  constexpr std::size_t kPrefetchDistance = 8;
  const std::size_t last = indices.size() - 1;
  Floats low = all(0.0F);
  Floats high = all(0.0F);
  for (std::size_t q = 0; q < indices.size() / 2; ++q, entries += 4 * kLanes) {
    for (const std::size_t pair :
         {std::size_t{indices[q + kPrefetchDistance]}, last - indices[q + kPrefetchDistance]}) {
      hwy::Prefetch(&rows[2 * pair]);
      hwy::Prefetch(&rows[2 * pair + 1]);
    }
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const Complex direct = load_pair(rows, indices[q], lane);
      const Complex mirrored = load_pair(rows, last - indices[q], kLanes - kFloatStep - lane);
      const std::array parts{direct.real, direct.imaginary,
                             hn::Reverse(kFloats, mirrored.imaginary),
                             hn::Reverse(kFloats, mirrored.real)};
      for (std::size_t i = 0; i < parts.size(); ++i)
        hn::StoreU(parts[i], kFloats, &entries[i * kLanes + lane]);
      low = hn::Min(low, hn::Min(hn::Min(parts[0], parts[1]), hn::Min(parts[2], parts[3])));
      high = hn::Max(high, hn::Max(hn::Max(parts[0], parts[1]), hn::Max(parts[2], parts[3])));
    }
  }
  return {hn::GetLane(hn::MinOfLanes(kFloats, low)), hn::GetLane(hn::MaxOfLanes(kFloats, high))};
}
