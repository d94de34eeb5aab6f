// A squared norm as a sum over pairs of observations. With angles u and v, the band [a, b) has
//   sum_k 2 cos(k u) cos(k v) = D(u - v) + D(u + v),  where D(x) = sum_k cos(k x),
// which the Christoffel-Darboux formula writes as (C_b - C_a) / (cos u - cos v), where
//   C_k = cos(k u) cos((k - 1) v) - cos((k - 1) u) cos(k v).

/// D(x) = ((sin bx - sin ax) cot(x / 2) - cos bx + cos ax) / 2.
HWY_NOINLINE void add_dirichlet_kernel(const WordRow& angles, Band band, FloatRow& sum) {
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const Words x = load(angles, lane);
    const Words low = x * all(band.first);
    const Words high = x * all(band.end());
    const Floats half = signed_value(x) * all(0x1p-33F);
    const Floats cotangent = sine_of_turns(all(0.25F) - hn::Abs(half)) / sine_of_turns(half);
    const Floats twice = fused(sine(high) - sine(low), cotangent, cosine(low) - cosine(high));
    const Floats value =
        hn::IfThenElse(half == all(0.0F), all(static_cast<float>(band.count)), twice * all(0.5F));
    store(load(sum, lane) + value, sum, lane);
  }
}

/// Adds the term of the pair (`u`, `v`) to the lanes of `sum` where their cosines differ by less
/// than `near_threshold`.
HWY_NOINLINE void add_near_pair(const PairTerms& u, const PairTerms& v, Band band,
                                float near_threshold, FloatRow& sum) {
  FloatRow kernel{};
  add_dirichlet_kernel(lanewise(std::minus(), u.point, v.point), band, kernel);
  add_dirichlet_kernel(lanewise(std::plus(), u.point, v.point), band, kernel);
  for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
    const auto is_near = hn::Abs(load(u.cosine, lane) - load(v.cosine, lane)) < all(near_threshold);
    const Floats term = load(u.weight, lane) * load(v.weight, lane) * load(kernel, lane);
    store(load(sum, lane) + hn::IfThenElseZero(is_near, term), sum, lane);
  }
}

void compute_pair_terms(const Observations& sample, Band band, PairTerms* HWY_RESTRICT terms) {
  for (std::size_t i = 0; i < sample.points.size(); ++i) {
    terms[i].point = sample.points[i];
    terms[i].weight = sample.weights[i];
    for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
      const Words point = load(sample.points[i], lane);
      const Words low = point * all(band.first);
      const Words high = point * all(band.end());
      store(cosine(point), terms[i].cosine, lane);
      const std::array phases{high, high - point, low, low - point};
      for (std::size_t e = 0; e < phases.size(); ++e) {
        store(load(sample.weights[i], lane) * cosine(phases[e]), terms[i].ends[e], lane);
      }
    }
  }
}

void sum_pairs(std::span<const PairTerms> terms, Band band, float near_threshold, DoubleRow& sum) {
  const auto twice = [](float far_sum, float near_sum) { return 2 * (far_sum + near_sum); };
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const PairTerms& u = terms[i];
    FloatRow far_sum{};
    FloatRow near_sum{};
    for (const PairTerms& v : terms.first(i)) {
      auto any_near = hn::FirstN(kFloats, 0);
      for (std::size_t lane = 0; lane < kLanes; lane += kFloatStep) {
        const Floats gap = load(u.cosine, lane) - load(v.cosine, lane);
        const Floats plus = fused(load(u.ends[0], lane), load(v.ends[1], lane),
                                  load(u.ends[3], lane) * load(v.ends[2], lane));
        const Floats minus = fused(load(u.ends[1], lane), load(v.ends[0], lane),
                                   load(u.ends[2], lane) * load(v.ends[3], lane));
        const auto is_near = hn::Abs(gap) < all(near_threshold);
        any_near = hn::Or(any_near, is_near);
        store(load(far_sum, lane) + hn::IfThenZeroElse(is_near, (plus - minus) / gap), far_sum,
              lane);
      }
      if (!hn::AllFalse(kFloats, any_near)) add_near_pair(u, v, band, near_threshold, near_sum);
    }
    add_to(sum, lanewise(twice, far_sum, near_sum));
    FloatRow diagonal_kernel = FloatRow::all(static_cast<float>(band.count));
    add_dirichlet_kernel(lanewise(std::plus(), u.point, u.point), band, diagonal_kernel);
    add_to(sum, lanewise([](float y, float kernel) { return y * y * kernel; }, u.weight,
                         diagonal_kernel));
  }
}
