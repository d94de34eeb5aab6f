// Elementwise operations on rows.

void scale_and_clamp(std::span<DoubleRow> rows, double scale, double min_value, double max_value) {
  for (DoubleRow& row : rows) {
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      const Doubles x = hn::LoadU(kDoubles, &row[lane]) * all(scale);
      hn::StoreU(hn::Min(hn::Max(x, all(min_value)), all(max_value)), kDoubles, &row[lane]);
    }
  }
}

void mix_in_normals(std::span<DoubleRow> rows, double gain, const FloatRow* normals,
                    const DoubleRow* scales) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      const Doubles noise =
          hn::LoadU(kDoubles, &scales[i][lane]) * load_as_doubles(&normals[i][lane]);
      hn::StoreU(all(gain) * hn::LoadU(kDoubles, &rows[i][lane]) + noise, kDoubles, &rows[i][lane]);
    }
  }
}

void compute_centred_roots(std::span<const DoubleRow> counts, const double* centres,
                           FloatRow* roots) {
  const hn::Rebind<float, decltype(kDoubles)> narrow;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    Doubles largest = all(0.0);
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      largest = hn::Max(largest, hn::LoadU(kDoubles, &counts[i][lane]));
    }
    // In a small sample, most counts are their own roots.
    const bool are_zero_or_one = hn::AllTrue(kDoubles, largest <= all(1.0));
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      Doubles x = hn::LoadU(kDoubles, &counts[i][lane]);
      if (!are_zero_or_one) x = hn::Sqrt(x);
      hn::StoreU(hn::DemoteTo(narrow, all(2.0) * (x - all(centres[i]))), narrow, &roots[i][lane]);
    }
  }
}

bool are_integers_up_to(const DoubleRow* rows, std::size_t count, double max_value) {
  auto is_valid = hn::FirstN(kDoubles, kDoubleStep);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      const Doubles x = hn::LoadU(kDoubles, &rows[i][lane]);
      is_valid = hn::And(is_valid, x == hn::Min(hn::Max(hn::Floor(x), all(0.0)), all(max_value)));
    }
  }
  return hn::AllTrue(kDoubles, is_valid);
}

void set_all(std::span<DoubleRow> rows, double value) {
  for (DoubleRow& row : rows) {
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep)
      hn::StoreU(all(value), kDoubles, &row[lane]);
  }
}

void convert_bits_to_signs(const WordRow& words, int first, double magnitude,
                           std::span<DoubleRow> rows) {
  const hn::RebindToUnsigned<decltype(kDoubles)> wide;
  const hn::Rebind<std::uint32_t, decltype(kDoubles)> narrow;
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    auto bits = hn::ShiftRightSame(hn::PromoteTo(wide, hn::LoadU(narrow, &words[lane])), first);
    for (DoubleRow& row : rows) {
      hn::StoreU(hn::Xor(all(-magnitude), hn::BitCast(kDoubles, hn::ShiftLeft<63>(bits))), kDoubles,
                 &row[lane]);
      bits = hn::ShiftRight<1>(bits);
    }
  }
}

void mark_positive(std::span<DoubleRow> rows) {
  for (DoubleRow& row : rows) {
    for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
      const auto is_positive = hn::LoadU(kDoubles, &row[lane]) > all(0.0);
      hn::StoreU(hn::IfThenElseZero(is_positive, all(1.0)), kDoubles, &row[lane]);
    }
  }
}
