// Cosines with consecutive frequencies, by Chebyshev's recurrence.

/// The recurrence restarts after this many terms, when its error is typically 4e-6.
constexpr std::uint32_t kMaxRunLength = 32;
/// The number of observations that are interleaved in the recurrence to hide its latency. Each
/// takes three registers.
constexpr std::size_t kRecurrenceBatchSize = kFloatStep == kLanes ? 8 : 4;

/// weight * cos(pi k t) at kRows points, for one k after another.
template <std::size_t kRows>
class Recurrence {
 public:
  using Terms = std::array<Floats, kRows>;

  /// Consecutive `points`, and their weights, are `stride` rows apart.
  HWY_INLINE Recurrence(const WordRow* points, std::size_t lane, bool advances,
                        std::size_t stride = 1)
      : points_(points), stride_(stride), lane_(lane) {
    if (!advances) return;
    twice_step_ = compute_terms(1);
    for (Floats& step : twice_step_) step += step;
  }

  /// For contiguous `points`; `steps` holds cos(pi t) of each.
  HWY_INLINE Recurrence(const WordRow* points, std::size_t lane, const FloatRow* steps)
      : Recurrence(points, lane, false) {
    for (std::size_t i = 0; i < kRows; ++i)
      twice_step_[i] = load(steps[i], lane) + load(steps[i], lane);
  }

  /// Calls use(k, terms) for each k of the band; null weights are 1.
  template <class Use>
  HWY_INLINE void for_each(Band band, const FloatRow* weights, Use use) const {
    for (std::uint32_t first = band.first; first < band.end(); first += kMaxRunLength)
      for_each_in_run({first, std::min(kMaxRunLength, band.end() - first)}, weights, use);
  }

 private:
  template <class Use>
  HWY_INLINE void for_each_in_run(Band run, const FloatRow* weights, Use use) const {
    Terms even;
    Terms odd;
    if (run.first <= 1 && run.count > 2) {
      even.fill(all(1.0F));
      even = apply_weights(even, weights);
      odd = apply_weights(get_first_cosines(), weights);
      if (run.first == 1) {
        advance(even, odd);
        std::swap(even, odd);
      }
      use(run.first, even);
    } else {
      even = apply_weights(compute_terms(run.first), weights);
      use(run.first, even);
      if (run.count == 1) return;
      odd = apply_weights(compute_terms(run.first + 1), weights);
    }
    for (std::uint32_t k = run.first + 1;; k += 2) {
      use(k, odd);
      if (k + 1 == run.end()) return;
      advance(even, odd);
      use(k + 1, even);
      if (k + 2 == run.end()) return;
      advance(odd, even);
    }
  }

  [[nodiscard]] HWY_INLINE Terms compute_terms(std::uint32_t frequency) const {
    std::array<Words, kRows> phases;
    for (std::size_t i = 0; i < kRows; ++i)
      phases[i] = load(points_[i * stride_], lane_) * all(frequency);
    return compute_cosine_array(phases);
  }

  [[nodiscard]] HWY_INLINE Terms get_first_cosines() const {
    Terms terms;
    for (std::size_t i = 0; i < kRows; ++i) terms[i] = twice_step_[i] * all(0.5F);
    return terms;
  }

  [[nodiscard]] HWY_INLINE Terms apply_weights(Terms terms, const FloatRow* weights) const {
    if (weights == nullptr) return terms;
    for (std::size_t i = 0; i < kRows; ++i) terms[i] *= load(weights[i * stride_], lane_);
    return terms;
  }

  /// Advances `terms` from frequency k - 2 to k, given the terms `previous` of k - 1.
  HWY_INLINE void advance(Terms& terms, const Terms& previous) const {
    for (std::size_t i = 0; i < kRows; ++i) {
#if HWY_NATIVE_FMA
      terms[i] = hn::MulSub(twice_step_[i], previous[i], terms[i]);
#else
      terms[i] = fused(twice_step_[i], previous[i], hn::Neg(terms[i]));
#endif
    }
  }

  const WordRow* points_;
  std::size_t stride_;
  std::size_t lane_;
  Terms twice_step_{};
};

// Terms are added in groups of four, so the sum does not depend on kRows.
template <bool kClips, std::size_t kRows>
HWY_INLINE void add_rows(const WordRow* points, const FloatRow* weights, Band band, float clip,
                         FloatRow* HWY_RESTRICT sums) {
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const auto add = [&](std::uint32_t k, const std::array<Floats, kRows>& terms) HWY_ATTR {
      const auto x = [&](std::size_t i) HWY_ATTR { return apply_clip<kClips>(terms[i], clip); };
      Floats sum = load(sums[k - band.first], lane);
      if constexpr (kRows == 1) sum += x(0);
      for (std::size_t i = 0; i + 4 <= kRows; i += 4)
        sum += (x(i) + x(i + 1)) + (x(i + 2) + x(i + 3));
      store(sum, sums[k - band.first], lane);
    };
    Recurrence<kRows>(points, lane, band.count > 2).for_each(band, weights, add);
  }
}

/// Adds up to kRows observations of `sample`, from index `first` on, padded with weights of 0.
template <bool kClips, std::size_t kRows>
HWY_INLINE void add_last_rows(const Observations& sample, std::size_t first, Band band, float clip,
                              FloatRow* sums) {
  std::array<WordRow, kRows> points;
  std::array<FloatRow, kRows> weights;
  for (std::size_t i = 0; i < kRows; ++i) {
    const std::size_t from = std::min(first + i, sample.points.size() - 1);
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      hn::StoreU(load(sample.points[from], lane), kWords, &points[i][lane]);
      store(from == first + i ? load(sample.weights[from], lane) : all(0.0F), weights[i], lane);
    }
  }
  add_rows<kClips, kRows>(points.data(), weights.data(), band, clip, sums);
}

template <bool kClips>
HWY_NOINLINE void sum_sample(const Observations& sample, Band band, float clip, FloatRow* sums) {
  for (std::size_t k = 0; k < band.count; ++k) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) store(all(0.0F), sums[k], lane);
  }
  const std::size_t count = sample.points.size();
  std::size_t i = 0;
  for (; i + kRecurrenceBatchSize <= count; i += kRecurrenceBatchSize) {
    add_rows<kClips, kRecurrenceBatchSize>(&sample.points[i], sample.get_weights_or_null(i), band,
                                           clip, sums);
  }
  if (count - i > 4) {
    add_last_rows<kClips, kRecurrenceBatchSize>(sample, i, band, clip, sums);
  } else if (count - i == 4) {
    add_rows<kClips, 4>(&sample.points[i], sample.get_weights_or_null(i), band, clip, sums);
  } else if (count - i > 1) {
    add_last_rows<kClips, 4>(sample, i, band, clip, sums);
  } else if (count - i == 1) {
    add_rows<kClips, 1>(&sample.points[i], sample.get_weights_or_null(i), band, clip, sums);
  }
}

// The basis's factor sqrt(2) is applied last.
template <bool kClips>
void add_cosines_with(const Observations& sample, Band band, float clip, DoubleRow* sums) {
  constexpr float kRootTwo = std::numbers::sqrt2_v<float>;
  std::array<FloatRow, 4 * kMaxRunLength> partial;
  for (std::uint32_t offset = 0; offset < band.count; offset += partial.size()) {
    const Band part{band.first + offset,
                    std::min<std::uint32_t>(partial.size(), band.count - offset)};
    sum_sample<kClips>(sample, part, clip / kRootTwo, partial.data());
    for (std::size_t k = 0; k < part.count; ++k) add_to(sums[offset + k], partial[k], kRootTwo);
  }
}

void add_cosines(const Observations& sample, Band band, float clip, DoubleRow* sums) {
  (is_finite_clip(clip) ? add_cosines_with<true> : add_cosines_with<false>)(sample, band, clip,
                                                                            sums);
}

template <std::size_t kRows>
HWY_INLINE void sum_series_at(const WordRow* points, Band band, const FloatRow* coefficients,
                              FloatRow* HWY_RESTRICT values) {
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    std::array<Floats, kRows> sums;
    sums.fill(all(0.0F));
    const auto add = [&](std::uint32_t k, const std::array<Floats, kRows>& terms) HWY_ATTR {
      const Floats coefficient = load(coefficients[k - band.first], lane);
      for (std::size_t i = 0; i < kRows; ++i) sums[i] = fused(coefficient, terms[i], sums[i]);
    };
    Recurrence<kRows>(points, lane, band.count > 2).for_each(band, nullptr, add);
    for (std::size_t i = 0; i < kRows; ++i) store(sums[i], values[i], lane);
  }
}

void sum_series(std::span<const WordRow> points, Band band, const FloatRow* coefficients,
                FloatRow* values) {
  std::size_t i = 0;
  // Each point also holds a sum, so only four fit the registers.
  for (; i + 4 <= points.size(); i += 4) {
    sum_series_at<4>(&points[i], band, coefficients, &values[i]);
  }
  for (; i < points.size(); ++i) sum_series_at<1>(&points[i], band, coefficients, &values[i]);
}
