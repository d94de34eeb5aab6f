// Rejection sampling, independently in each lane: see Kernels::accept_proposals.

void accept_proposals(const Proposals& proposals, const Envelope& envelope, WordRow& filled_counts,
                      std::span<WordRow> points) {
  std::array<WordRow, kChunkRows> indices;
  const std::size_t count = proposals.points.size();
  const auto spare_index = static_cast<std::uint32_t>(points.size() - 1);
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const Floats above = load(envelope.above, lane);
    const Floats scale = (above + load(envelope.below, lane)) * all(0x1p-31F);
    const Floats run_scale = load(envelope.run_scale, lane);
    // A separate loop, so that the logarithms do not delay the serial computation of the indices.
    for (std::size_t i = 0; i < count; i += 4) {
      const auto word = [&](std::size_t j) HWY_ATTR { return load(proposals.runs[i + j], lane); };
      const std::array logs = minus_twice_logs(std::array{word(0), word(1), word(2), word(3)});
      for (std::size_t j = 0; j < 4; ++j)
        hn::StoreU(hn::BitCast(kWords, hn::ConvertTo(kInts, logs[j] * run_scale)), kWords,
                   &indices[i + j][lane]);
    }
    Words index = load(filled_counts, lane);
    for (std::size_t i = 0; i < count; ++i) {
      const Words run = load(indices[i], lane);
      const Floats level = signed_value(hn::ShiftRight<1>(load(proposals.levels[i], lane))) * scale;
      const auto is_accepted =
          hn::RebindMask(kWords, level >= above - load(proposals.values[i], lane));
      const Words row =
          hn::IfThenElse(is_accepted, hn::Min(index + run, all(spare_index)), all(spare_index));
      hn::StoreU(row * all(std::uint32_t{kLanes}) + hn::Iota(kWords, lane), kWords,
                 &indices[i][lane]);
      // A run length is below 2^17, so the indices cannot overflow.
      index += hn::IfThenElse(is_accepted, run + all(1U), run);
    }
    hn::StoreU(hn::Min(index, all(spare_index)), kWords, &filled_counts[lane]);
  }
  const WordRow* HWY_RESTRICT proposed = proposals.points.data();
  std::uint32_t* HWY_RESTRICT accepted = points[0].data();
  for (std::size_t i = 0; i < count; ++i) {
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      accepted[indices[i][lane]] = proposed[i][lane];
  }
}
