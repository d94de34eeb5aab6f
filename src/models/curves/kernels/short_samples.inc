// Complete samples of many machines, read in one call: see Kernels::read_short_samples.

/// Samples up to this size cannot fill the recurrence's pipeline, so machines are interleaved
/// instead.
constexpr std::size_t kMaxBatchedSampleSize = 3;

/// Sets or adds to the sums of cosines of kRecurrenceBatchSize machines, for one observation of
/// each.
template <bool kAdds>
HWY_INLINE void accumulate_cosine_batch(const Observations& observations, std::size_t first,
                                        std::size_t observation_count, Band band,
                                        FloatRow* HWY_RESTRICT sums) {
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const auto accumulate = [&](std::uint32_t k,
                                const std::array<Floats, kRecurrenceBatchSize>& terms) HWY_ATTR {
      for (std::size_t i = 0; i < kRecurrenceBatchSize; ++i) {
        FloatRow& sum = sums[i * band.count + k - band.first];
        store(kAdds ? load(sum, lane) + terms[i] : terms[i], sum, lane);
      }
    };
    Recurrence<kRecurrenceBatchSize>(&observations.points[first], lane, band.count > 2,
                                     observation_count)
        .for_each(band, observations.get_weights_or_null(first), accumulate);
  }
}

/// Writes the sums of y cos(pi k t) of up to kRecurrenceBatchSize machines to `sums`, machine by
/// machine. Both branches add in the same order, so the bits do not depend on the batch size.
HWY_INLINE void sum_machine_cosines(const Observations& observations, std::size_t machine_count,
                                    std::size_t observation_count, Band band, FloatRow* sums) {
  if (machine_count == kRecurrenceBatchSize && observation_count <= kMaxBatchedSampleSize) {
    accumulate_cosine_batch<false>(observations, 0, observation_count, band, sums);
    for (std::size_t i = 1; i < observation_count; ++i)
      accumulate_cosine_batch<true>(observations, i, observation_count, band, sums);
    return;
  }
  for (std::size_t i = 0; i < machine_count; ++i)
    sum_sample<false>(observations.slice(i * observation_count, observation_count), band, 0,
                      &sums[i * band.count]);
}

/// Returns the squared norm of the coefficients, which are sqrt(2) times `sums`, except for the
/// constant's.
HWY_INLINE FloatRow compute_squared_norm(const FloatRow* sums, Band band) {
  FloatRow norm;
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    Floats half = load(sums[0], lane) * load(sums[0], lane) * all(band.first == 0 ? 0.5F : 1.0F);
    for (std::size_t k = 1; k < band.count; ++k)
      half = fused(load(sums[k], lane), load(sums[k], lane), half);
    store(half + half, norm, lane);
  }
  return norm;
}

/// For one observation per machine and up to four directions, the cosines stay in registers.
/// Returns the number of machines processed.
HWY_NOINLINE std::size_t project_single_observations(const Observations& observations, Band band,
                                                     const FloatRow* amplitudes,
                                                     const OutputSpan output) {
  const std::size_t count =
      observations.points.size() / kProjectionBatchSize * kProjectionBatchSize;
  // A separate loop, so that the recurrence does not stall on these cosines.
  std::array<FloatRow, kChunkRows> steps;
  for (std::size_t first = 0; first < count; first += kProjectionBatchSize) {
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      std::array<Words, kProjectionBatchSize> phases;
      for (std::size_t i = 0; i < phases.size(); ++i)
        phases[i] = load(observations.points[first + i], lane);
      const std::array values = compute_cosine_array(phases);
      for (std::size_t i = 0; i < phases.size(); ++i) store(values[i], steps[first + i], lane);
    }
  }
  for (std::size_t first = 0; first < count; first += kProjectionBatchSize) {
    const auto entries = [&](std::size_t lane, auto use) HWY_ATTR {
      const auto from_zero = [&](std::uint32_t k, const auto& terms)
                                 HWY_ATTR { use(k - band.first, terms); };
      Recurrence<kProjectionBatchSize>(&observations.points[first], lane, &steps[first])
          .for_each(band, observations.get_weights_or_null(first), from_zero);
    };
    project_block<kProjectionBatchSize, 4>(entries, band.count, amplitudes, output, first, 0);
  }
  return count;
}

void read_short_samples(const Observations& observations, Band band, const FloatRow* amplitudes,
                        const OutputSpan& output_reference) {
  // A local copy, so that the compiler need not assume that the stores alias it.
  const OutputSpan output = output_reference;
  const std::size_t machine_count = observations.points.size() / output.observation_count;
  std::array<FloatRow, kRecurrenceBatchSize * kMaxShortWidth> sums;
  std::size_t first = 0;
  if (output.observation_count == 1 && output.sums.size() > 1 && output.sums.size() <= 4)
    first = project_single_observations(observations, band, amplitudes, output);
  for (; first < machine_count; first += kRecurrenceBatchSize) {
    const std::size_t count = std::min(kRecurrenceBatchSize, machine_count - first);
    sum_machine_cosines(
        observations.slice(first * output.observation_count, count * output.observation_count),
        count, output.observation_count, band, sums.data());
    if (amplitudes != nullptr)
      project_many(sums.data(), band.count, amplitudes, output, first, count);
    for (std::size_t i = 0; i < count && amplitudes == nullptr; ++i) {
      const FloatRow norm = compute_squared_norm(&sums[i * band.count], band);
      write_sums(&norm, output, first + i, 0);
    }
  }
}
