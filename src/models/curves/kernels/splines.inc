// Tables of cubic B-splines, of which each lane has its own.

constexpr hn::CappedTag<float, 4> kQuad;
/// The number of observations whose entries are prefetched before any is used.
constexpr std::size_t kFetchedRows = 16;

/// With more floats per lane, a table is unlikely to be in the cache, so reads are prefetched.
constexpr std::size_t kMaxCachedFloats = 1 << 13;

HWY_INLINE WordRow compute_lane_offsets(std::size_t lane_stride) {
  WordRow starts;
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    starts[lane] = static_cast<std::uint32_t>(lane * lane_stride);
  return starts;
}

void rows_to_lanes(const FloatRow* rows, std::span<const std::uint32_t> indices, float* lanes,
                   std::size_t lane_stride) {
  const WordRow starts = compute_lane_offsets(lane_stride);
  for (std::size_t i = 0; i < indices.size(); i += 4, lanes += 4) {
    for (std::size_t j = i + 16; j < std::min(i + 20, indices.size()); ++j)
      hwy::Prefetch(&rows[indices[j]]);
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const auto row = [&](std::size_t j) HWY_ATTR { return load(rows[indices[i + j]], lane); };
      write_columns<false>({row(0), row(1), row(2), row(3)}, lanes, &starts[lane]);
    }
  }
}

void lanes_to_rows(const float* lanes, std::size_t lane_stride,
                   std::span<const std::uint32_t> indices, FloatRow* rows) {
  const WordRow starts = compute_lane_offsets(lane_stride);
  for (std::size_t i = 0; i < indices.size(); i += 4, lanes += 4) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const std::array columns = load_columns(lanes, &starts[lane]);
      for (std::size_t j = 0; j < 4; ++j) store(columns[j], rows[indices[i + j]], lane);
    }
  }
}

/// Returns six times the values of the four B-splines that are nonzero `s` cells above a centre.
HWY_INLINE std::array<Floats, 4> compute_spline_values(Floats s) {
  const Floats r = all(1.0F) - s;
  const Floats s2 = s * s;
  const Floats r2 = r * r;
  return {r2 * r, fused(s2, fused(s, all(3.0F), all(-6.0F)), all(4.0F)),
          fused(r2, fused(r, all(3.0F), all(-6.0F)), all(4.0F)), s2 * s};
}

/// Also multiplies them by `weights[i]`, unless `weights` is null.
HWY_INLINE std::array<Floats, 4> compute_spline_values(Floats s, const FloatRow* weights,
                                                       std::size_t i, std::size_t lane) {
  std::array splines = compute_spline_values(s);
  if (weights == nullptr) return splines;
  for (Floats& spline : splines) spline *= load(weights[i], lane);
  return splines;
}

HWY_INLINE Floats dot(const std::array<Floats, 4>& a, const std::array<Floats, 4>& b) {
  return fused(a[3], b[3], fused(a[2], b[2], fused(a[1], b[1], a[0] * b[0])));
}

/// Calls action(i, entries, fractions) for each of `points`. `entries` is the index in `table` of
/// the point's first nonzero B-spline, and `fractions` is its distance in cells from the centre
/// below it.
template <int kWidth, class Action>
HWY_INLINE void for_each_point_entry(std::span<const WordRow> points, const float* table,
                                     const SplineLayout& layout, Action action) {
  const int shift = 31 - layout.levels;
  const Words half_cell = all(kQuarterTurn >> layout.levels);
  const Words within_cell = all((1U << shift) - 1);
  const Floats per_cell = all(1 / static_cast<float>(1U << shift));
  const Words stride = all(static_cast<std::uint32_t>(layout.lane_stride));
  const bool uses_prefetch = layout.lane_stride > kMaxCachedFloats;
  std::array<WordRow, kFetchedRows> entries;
  std::array<FloatRow, kFetchedRows> fractions;
  for (std::size_t offset = 0; offset < points.size(); offset += kFetchedRows) {
    const std::size_t count = std::min(kFetchedRows, points.size() - offset);
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const Words start = hn::Iota(kWords, lane) * stride;
      for (std::size_t i = 0; i < count; ++i) {
        const Words index = magnitude(load(points[offset + i], lane)) + half_cell;
        const Words entry = hn::ShiftLeft<kWidth / 2>(hn::ShiftRightSame(index, shift));
        hn::StoreU(start + entry, kWords, &entries[i][lane]);
        store(signed_value(index & within_cell) * per_cell, fractions[i], lane);
      }
    }
    for (std::size_t i = 0; i < count && uses_prefetch; ++i) {
#pragma GCC unroll 16
      for (const std::uint32_t entry : entries[i]) {
        hwy::Prefetch(&table[entry]);
        if (kWidth > 1) hwy::Prefetch(&table[entry + 3 * kWidth]);
      }
    }
    for (std::size_t i = 0; i < count; ++i) action(offset + i, entries[i], fractions[i]);
  }
}

void evaluate_spline(std::span<const WordRow> points, const float* table,
                     const SplineLayout& layout, FloatRow* HWY_RESTRICT values) {
  const auto read = [=](std::size_t i, const WordRow& entries, const FloatRow& fractions) HWY_ATTR {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const std::array splines = compute_spline_values(load(fractions, lane));
      store(dot(splines, load_columns(table, &entries[lane])), values[i], lane);
    }
  };
  for_each_point_entry<1>(points, table, layout, read);
}

void spread_observations(const Observations& sample, float* table, const SplineLayout& layout) {
  const FloatRow* weights = sample.get_weights_or_null();
  const auto add = [=](std::size_t i, const WordRow& entries, const FloatRow& fractions) HWY_ATTR {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      write_columns<true>(compute_spline_values(load(fractions, lane), weights, i, lane), table,
                          &entries[lane]);
    }
  };
  for_each_point_entry<1>(sample.points, table, layout, add);
}

#if HWY_TARGET == HWY_SCALAR
/// The values of the four functions, one in each vector.
HWY_INLINE std::array<Floats, 4> evaluate_four_functions(const std::array<Floats, 4>& splines,
                                                         const float* table,
                                                         const std::uint32_t* entries) {
  std::array<Floats, 4> values;
  for (std::size_t i = 0; i < 4; ++i) {
    const float* at = &table[*entries + i];
    values[i] = dot(splines, {all(at[0]), all(at[4]), all(at[8]), all(at[12])});
  }
  return values;
}
#else
/// Vector j has entry j, with its four functions, of one lane and of every fourth after it.
HWY_INLINE std::array<Floats, 4> load_entries(const float* table, const std::uint32_t* entries) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // One load holds all that a lane needs. Highway has no such shuffle of blocks.
  const auto load_lane = [&](std::size_t lane)
                             HWY_ATTR { return _mm512_loadu_ps(&table[entries[lane]]); };
  const __m512 low_ab = _mm512_shuffle_f32x4(load_lane(0), load_lane(4), 0x44);
  const __m512 high_ab = _mm512_shuffle_f32x4(load_lane(0), load_lane(4), 0xEE);
  const __m512 low_cd = _mm512_shuffle_f32x4(load_lane(8), load_lane(12), 0x44);
  const __m512 high_cd = _mm512_shuffle_f32x4(load_lane(8), load_lane(12), 0xEE);
  return {Floats{_mm512_shuffle_f32x4(low_ab, low_cd, 0x88)},
          Floats{_mm512_shuffle_f32x4(low_ab, low_cd, 0xDD)},
          Floats{_mm512_shuffle_f32x4(high_ab, high_cd, 0x88)},
          Floats{_mm512_shuffle_f32x4(high_ab, high_cd, 0xDD)}};
#else
  return {load_quads(kFloats, table, entries), load_quads(kFloats, table + 4, entries),
          load_quads(kFloats, table + 8, entries), load_quads(kFloats, table + 12, entries)};
#endif
}

/// The values of the four functions, transposed: vector r has those of lanes r, r + 4, ...
HWY_INLINE std::array<Floats, 4> evaluate_four_functions(const std::array<Floats, 4>& splines,
                                                         const float* table,
                                                         const std::uint32_t* entries) {
  const auto evaluate_lanes = [&]<int kFirst>(std::integral_constant<int, kFirst>) HWY_ATTR {
    return dot({hn::Broadcast<kFirst>(splines[0]), hn::Broadcast<kFirst>(splines[1]),
                hn::Broadcast<kFirst>(splines[2]), hn::Broadcast<kFirst>(splines[3])},
               load_entries(table, entries + kFirst));
  };
  return {evaluate_lanes(std::integral_constant<int, 0>()),
          evaluate_lanes(std::integral_constant<int, 1>()),
          evaluate_lanes(std::integral_constant<int, 2>()),
          evaluate_lanes(std::integral_constant<int, 3>())};
}
#endif

void sum_splines(const Observations& observations, const float* table, const SplineLayout& layout,
                 float clip, std::size_t first, const OutputSpan& output_reference) {
  // A local copy, so that the compiler need not assume that the stores alias it.
  const OutputSpan output = output_reference;
  std::array<std::array<Floats, 4>, kVectorsPerRow> partial;
  for (auto& four : partial) four.fill(all(0.0F));
  std::size_t machine = 0;
  const auto flush_machine = [&]() HWY_ATTR {
    std::array<FloatRow, 4> rows;
    for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
      std::array four = partial[v];
      partial[v].fill(all(0.0F));
#if HWY_TARGET != HWY_SCALAR
      four = transposed(four[0], four[1], four[2], four[3]);
#endif
      for (std::size_t j = 0; j < 4; ++j) store(four[j], rows[j], v * kFloatStep);
    }
    for (std::size_t j = 0; j < output.sums.size(); ++j)
      write_sums(&rows[first + j], output, machine, j);
    ++machine;
  };
  const FloatRow* weights = observations.get_weights_or_null();
  const auto add = [&](std::size_t i, const WordRow& entries, const FloatRow& fractions) HWY_ATTR {
    for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
      const std::size_t lane = v * kFloatStep;
      const std::array splines = compute_spline_values(load(fractions, lane), weights, i, lane);
      const std::array values = evaluate_four_functions(splines, table, &entries[lane]);
      for (std::size_t r = 0; r < 4; ++r) partial[v][r] += apply_clip<true>(values[r], clip);
    }
    if (i + 1 == (machine + 1) * output.observation_count) flush_machine();
  };
  for_each_point_entry<4>(observations.points, table, layout, add);
}
