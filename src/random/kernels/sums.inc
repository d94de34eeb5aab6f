// Reductions over rows, separately in each lane.

template <bool kClips>
void add_columns_with(const FloatRow* rows, std::size_t depth, float clip, DoubleRow* sums,
                      std::size_t column_count) {
  for (std::size_t column = 0; column < column_count; ++column) {
    std::array<Floats, kVectorsPerRow> partial;
    partial.fill(all(0.0F));
    for (std::size_t i = 0; i < depth; ++i) {
      for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
        const Floats x = hn::LoadU(kFloats, &rows[i * column_count + column][v * kFloatStep]);
        partial[v] += kClips ? hn::Min(hn::Max(x, all(-clip)), all(clip)) : x;
      }
    }
    FloatRow sum;
    for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
      hn::StoreU(partial[v], kFloats, &sum[v * kFloatStep]);
    }
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      double* total = &sums[column][lane];
      hn::StoreU(hn::LoadU(kDoubles, total) + load_as_doubles(&sum[lane]), kDoubles, total);
    }
  }
}

void add_columns(const FloatRow* rows, std::size_t depth, float clip, DoubleRow* sums,
                 std::size_t column_count) {
  const bool clips = clip < std::numeric_limits<float>::infinity();
  (clips ? add_columns_with<true> : add_columns_with<false>)(rows, depth, clip, sums, column_count);
}

/// For kCount neighbouring sums, whose rows come every `stride`.
template <std::size_t kCount, class Step>
HWY_INLINE void fold_columns(std::span<const DoubleRow> rows, std::size_t stride, DoubleRow* sums,
                             Step step) {
  constexpr std::size_t kParts = kLanes / kDoubleStep;
  const auto part = [](auto* row, std::size_t v) {
    return &row[v / kParts][v % kParts * kDoubleStep];
  };
  std::array<Doubles, kCount * kParts> partial;
  for (std::size_t v = 0; v < partial.size(); ++v) partial[v] = hn::LoadU(kDoubles, part(sums, v));
  for (std::size_t i = 0; i < rows.size(); i += stride) {
#pragma GCC unroll 8
    for (std::size_t v = 0; v < partial.size(); ++v)
      partial[v] = step(partial[v], hn::LoadU(kDoubles, part(&rows[i], v)));
  }
  for (std::size_t v = 0; v < partial.size(); ++v) hn::StoreU(partial[v], kDoubles, part(sums, v));
}

/// Sets each sum to step(sum, entry) for the rows assigned to it cyclically.
template <class Step>
HWY_INLINE void fold_in_turn(std::span<const DoubleRow> rows, std::size_t sum_index,
                             std::span<DoubleRow> sums, Step step) {
  // Eight interleaved vectors hide the latency of a step.
  constexpr std::size_t kInterleaveCount = std::max<std::size_t>(1, 8 * kDoubleStep / kLanes);
  const std::size_t end = std::min(rows.size(), sums.size());
  // The sums before this index get one row more than the others.
  const std::size_t remainder = rows.size() % sums.size();
  for (std::size_t first = 0; first < end;) {
    const std::size_t uniform_count =
        std::min(sums.size() - sum_index, (first < remainder ? remainder : end) - first);
    const std::size_t count = uniform_count >= kInterleaveCount ? kInterleaveCount : 1;
    if (count == 1) {
      fold_columns<1>(rows.subspan(first), sums.size(), &sums[sum_index], step);
    } else {
      fold_columns<kInterleaveCount>(rows.subspan(first), sums.size(), &sums[sum_index], step);
    }
    first += count;
    sum_index = sum_index + count == sums.size() ? 0 : sum_index + count;
  }
}

void add_cyclic(std::span<const DoubleRow> rows, std::size_t first, std::span<DoubleRow> sums) {
  fold_in_turn(rows, first, sums, [](Doubles sum, Doubles x) HWY_ATTR { return sum + x; });
}

void count_positive_cyclic(std::span<const DoubleRow> rows, std::size_t first,
                           std::span<DoubleRow> sums) {
  fold_in_turn(rows, first, sums, [](Doubles sum, Doubles x) HWY_ATTR {
    return hn::IfThenElse(x > all(0.0), sum + all(1.0), sum);
  });
}

void sum_squares(const DoubleRow* rows, std::size_t count, double centre, Fraction scale,
                 DoubleRow& sum) {
  std::array<Doubles, kLanes / kDoubleStep> partial;
  partial.fill(all(0.0));
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t v = 0; v < partial.size(); ++v) {
      const Doubles x = hn::LoadU(kDoubles, &rows[i][v * kDoubleStep]) - all(centre);
      partial[v] += x * x;
    }
  }
  for (std::size_t v = 0; v < partial.size(); ++v) {
    hn::StoreU(partial[v] * all(scale.numerator) / all(scale.denominator), kDoubles,
               &sum[v * kDoubleStep]);
  }
}

/// 2^f on [-1/2, 1/2], to 1e-11.
constexpr auto kPowerOfTwoSeries = [] {
  std::array<double, 10> series{1};
  for (std::size_t k = 1; k < series.size(); ++k) {
    series[k] = series[k - 1] * std::numbers::ln2 / static_cast<double>(k);
  }
  return series;
}();

void add_exponentials(const DoubleRow* rows, std::size_t count, const DoubleRow& shift,
                      DoubleRow& sum) {
  const hn::RebindToUnsigned<decltype(kDoubles)> bits;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      const Doubles x = hn::LoadU(kDoubles, &rows[i][lane]) - hn::LoadU(kDoubles, &shift[lane]);
      const Doubles power = hn::Max(x * all(std::numbers::log2e), all(-900.0));
      // Adding this rounds to an integer, and leaves it in the low bits as a biased exponent.
      const Doubles rounder = all(0x1p52 + 1023);
      const Doubles rounded = power + rounder;
      const Doubles scale = hn::BitCast(kDoubles, hn::ShiftLeft<52>(hn::BitCast(bits, rounded)));
      const Doubles fraction = polynomial(power - (rounded - rounder), kPowerOfTwoSeries);
      hn::StoreU(fused(fraction, scale, hn::LoadU(kDoubles, &sum[lane])), kDoubles, &sum[lane]);
    }
  }
}

using RowVectors = std::array<Floats, kVectorsPerRow>;

HWY_INLINE void add_product(const FloatRow& a, const FloatRow& b, RowVectors& dot) {
  for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
    const std::size_t lane = v * kFloatStep;
    dot[v] = fused(hn::LoadU(kFloats, &a[lane]), hn::LoadU(kFloats, &b[lane]), dot[v]);
  }
}

HWY_INLINE void subtract_multiple(const RowVectors& dot, const FloatRow& normal, FloatRow& entry) {
  for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
    const std::size_t lane = v * kFloatStep;
    hn::StoreU(
        fused(hn::Neg(dot[v]), hn::LoadU(kFloats, &normal[lane]), hn::LoadU(kFloats, &entry[lane])),
        kFloats, &entry[lane]);
  }
}

// One pass ends a reflection and starts the next.
void reflect(const FloatRow* HWY_RESTRICT normal, std::size_t count, FloatRow* HWY_RESTRICT vector,
             std::size_t length) {
  const std::size_t stride = length;
  RowVectors dot;
  dot.fill(all(0.0F));
  for (std::size_t i = 0; i < length; ++i) add_product(normal[i], vector[i], dot);
  for (; count > 1; --count, --length, normal += stride, ++vector) {
    RowVectors next;
    next.fill(all(0.0F));
    subtract_multiple(dot, normal[0], vector[0]);
    for (std::size_t i = 1; i < length; ++i) {
      hwy::Prefetch(normal + std::min(stride + i + 32, count * stride - 1));
      subtract_multiple(dot, normal[i], vector[i]);
      add_product(normal[stride + i - 1], vector[i], next);
    }
    dot = next;
  }
  for (std::size_t i = 0; i < length; ++i) subtract_multiple(dot, normal[i], vector[i]);
}
