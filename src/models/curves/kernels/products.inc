// Rows as vectors, and sums of their products.

using Words = hn::Vec<decltype(kWords)>;

HWY_INLINE Words all(std::uint32_t word) {
  return hn::Set(kWords, word);
}

HWY_INLINE Floats load(const FloatRow& row, std::size_t lane) {
  return hn::LoadU(kFloats, &row[lane]);
}

HWY_INLINE Words load(const WordRow& row, std::size_t lane) {
  return hn::LoadU(kWords, &row[lane]);
}

HWY_INLINE void store(Floats value, FloatRow& row, std::size_t lane) {
  hn::StoreU(value, kFloats, &row[lane]);
}

HWY_INLINE void add_to(DoubleRow& sum, const FloatRow& term, double scale = 1) {
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    hn::StoreU(hn::LoadU(kDoubles, &sum[lane]) + load_as_doubles(&term[lane]) * all(scale),
               kDoubles, &sum[lane]);
  }
}

template <bool kClips>
HWY_INLINE Floats apply_clip(Floats x, float clip) {
  return kClips ? hn::Min(hn::Max(x, all(-clip)), all(clip)) : x;
}

HWY_INLINE Floats signed_value(Words word) {
  return hn::ConvertTo(kFloats, hn::BitCast(kInts, word));
}

HWY_INLINE bool is_finite_clip(float clip) {
  return clip < std::numeric_limits<float>::infinity();
}

/// Writes `sums` to output row `j` of kMachines consecutive machines, from index `machine` on.
template <std::size_t kMachines = 1>
HWY_INLINE void write_sums(const FloatRow* sums, const OutputSpan& output, std::size_t machine,
                           std::size_t j) {
  DoubleRow* rows = &output.sums[j] + machine * output.stride;
  if (output.write_mode == WriteMode::count_positive) {
    FloatRow counts;
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      Floats count = all(0.0F);
      for (std::size_t i = 0; i < kMachines; ++i)
        count = hn::IfThenElse(load(sums[i], lane) > all(0.0F), count + all(1.0F), count);
      store(count, counts, lane);
    }
    return add_to(*rows, counts);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kMachines; ++i) {
    DoubleRow& row = rows[i * output.stride];
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      const Doubles sum = load_as_doubles(&sums[i][lane]);
      hn::StoreU(output.write_mode == WriteMode::set ? sum : hn::LoadU(kDoubles, &row[lane]) + sum,
                 kDoubles, &row[lane]);
    }
  }
}

template <class Value>
HWY_INLINE void sum_products_with(const Observations& observations, Value value, float clip,
                                  const OutputSpan output) {
  for (std::size_t i = 0, machine = 0; i < observations.points.size(); ++machine) {
    std::array<Floats, kVectorsPerRow> partial;
    partial.fill(all(0.0F));
    for (const std::size_t end = i + output.observation_count; i < end; ++i) {
      for (std::size_t v = 0; v < kVectorsPerRow; ++v) {
        const std::size_t lane = v * kFloatStep;
        partial[v] += apply_clip<true>(load(observations.weights[i], lane) * value(i, lane), clip);
      }
    }
    FloatRow row;
    for (std::size_t v = 0; v < kVectorsPerRow; ++v) store(partial[v], row, v * kFloatStep);
    write_sums(&row, output, machine, 0);
  }
}

void sum_products(const Observations& observations, const FloatRow* values, float clip,
                  const OutputSpan& output) {
  const auto value = [=](std::size_t i, std::size_t lane)
                         HWY_ATTR { return load(values[i], lane); };
  sum_products_with(observations, value, clip, output);
}

HWY_INLINE Floats load(const DoubleRow& row, std::size_t lane) {
  const auto entries = [&](std::size_t from) HWY_ATTR { return hn::LoadU(kDoubles, &row[from]); };
  return narrowed(kFloats, entries, lane);
}

/// The inner products of the vectors of kMachines machines from `machine` on, with up to kCount
/// directions from `first` on. entries(lane, use) calls use(k, entry k of each) for each k in turn.
template <std::size_t kMachines, std::size_t kCount, class Entries>
HWY_INLINE void project_block(Entries entries, std::size_t width, const FloatRow* directions,
                              const OutputSpan& output, std::size_t machine, std::size_t first) {
  const std::size_t count = std::min(kCount, output.sums.size() - first);
  std::array<const FloatRow*, kCount> direction_rows;
  for (std::size_t j = 0; j < kCount; ++j)
    direction_rows[j] = &directions[(first + std::min(j, count - 1)) * width];
  std::array<std::array<FloatRow, kMachines>, kCount> rows;
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    std::array<std::array<Floats, kMachines>, kCount> sums;
    for (auto& direction : sums) direction.fill(all(0.0F));
    entries(lane, [&](std::size_t k, const std::array<Floats, kMachines>& x) HWY_ATTR {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < kCount; ++j) {
        for (std::size_t i = 0; i < kMachines; ++i)
          sums[j][i] = fused(x[i], load(direction_rows[j][k], lane), sums[j][i]);
      }
    });
#pragma GCC unroll 4
    for (std::size_t j = 0; j < kCount; ++j) {
      for (std::size_t i = 0; i < kMachines; ++i) store(sums[j][i], rows[j][i], lane);
    }
  }
#pragma GCC unroll 4
  for (std::size_t j = 0; j < kCount; ++j) {
    if (j < count) write_sums<kMachines>(rows[j].data(), output, machine, first + j);
  }
}

/// Projects kMachines consecutive `vectors` on all `directions`.
template <std::size_t kMachines, class RowType>
HWY_INLINE void project_machines(const RowType* vectors, std::size_t width,
                                 const FloatRow* directions, const OutputSpan& output,
                                 std::size_t machine) {
  const auto entries = [=](std::size_t lane, auto use) HWY_ATTR {
    for (std::size_t k = 0; k < width; ++k) {
      std::array<Floats, kMachines> x;
      for (std::size_t i = 0; i < kMachines; ++i) x[i] = load(vectors[i * width + k], lane);
      use(k, x);
    }
  };
  std::size_t j = 0;
  for (; j + 1 < output.sums.size(); j += 4)
    project_block<kMachines, 4>(entries, width, directions, output, machine, j);
  if (j < output.sums.size())
    project_block<kMachines, 1>(entries, width, directions, output, machine, j);
}

void project(std::span<const DoubleRow> vector, const FloatRow* directions,
             std::span<DoubleRow> products) {
  project_machines<1>(vector.data(), vector.size(), directions, {products}, 0);
}

/// Each machine takes a register for each of four directions.
constexpr std::size_t kProjectionBatchSize = kFloatStep == kLanes ? 4 : 2;

/// Projects the `vectors` of `count` machines, whose outputs start at machine index `first`.
HWY_NOINLINE void project_many(const FloatRow* vectors, std::size_t width,
                               const FloatRow* directions, const OutputSpan output,
                               std::size_t first, std::size_t count) {
  std::size_t i = 0;
  for (; i + kProjectionBatchSize <= count; i += kProjectionBatchSize)
    project_machines<kProjectionBatchSize>(&vectors[i * width], width, directions, output,
                                           first + i);
  for (; i < count; ++i)
    project_machines<1>(&vectors[i * width], width, directions, output, first + i);
}

void project_all(std::span<const FloatRow> vectors, std::size_t width, const FloatRow* directions,
                 const OutputSpan& output) {
  project_many(vectors.data(), width, directions, output, 0, vectors.size() / width);
}
