// The common cases of the chi-square, binomial and normal distributions. Callers handle the
// remaining lanes with scalar code.

// Marsaglia and Tsang, "A simple method for generating gamma variables", with a tighter squeeze:
// the proposal a (1 + t)^3 is accepted with probability exp(-h), and h <= 3a t^4 / (4 min(1, 1 +
// t)).
unsigned propose_chi_square(double degrees, const FloatRow& normal, const WordRow& uniform,
                            DoubleRow& proposal) {
  const double a = degrees / 2 - 1.0 / 3;
  const Doubles scale = all(1 / std::sqrt(9 * a));
  unsigned fallback_mask = 0;
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    const Doubles t = load_as_doubles(&normal[lane]) * scale;
    const Doubles root = t + all(1.0);
    hn::StoreU(all(2 * a) * root * (root * root), kDoubles, &proposal[lane]);
    const auto* word = reinterpret_cast<const std::int32_t*>(&uniform[lane]);
    const Doubles u = fused(load_as_doubles(word), all(0x1p-32), all(0.5));
    const Doubles bound = all(0.75 * a) * ((t * t) * (t * t));
    fallback_mask |= lane_bits(u * hn::Min(root, all(1.0)) <= bound, lane);
  }
  return fallback_mask;
}

// The binomial quantile at Phi(w) is the floor of a continuous one, which has this Cornish-Fisher
// expansion in 1 / sigma (as in Giles, "Algorithm 955", for the Poisson distribution). The tests
// check the bound on its error; further than that from an integer, the floor is exact.
unsigned binomial_quantile(const DoubleRow& trials, const DoubleRow& probability,
                           const FloatRow& normal, DoubleRow& quantile) {
  unsigned fallback_mask = 0;
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    const Doubles p = hn::LoadU(kDoubles, &probability[lane]);
    const Doubles n = hn::LoadU(kDoubles, &trials[lane]);
    const Doubles w = load_as_doubles(&normal[lane]);
    const Doubles w2 = w * w;
    const Doubles pq = p * (all(1.0) - p);
    const Doubles skew = all(1.0) - (p + p);
    const Doubles variance = n * pq;
    const Doubles sigma = hn::Sqrt(variance);
    const Doubles inverse = all(1.0) / sigma;
    const Doubles order0 = fused(skew, w2 - all(1.0), all(3.0)) * all(1.0 / 6);
    const Doubles order1 = w * fused(w2, fused(pq, all(-2.0 / 72), all(-1.0 / 72)),
                                     fused(pq, all(14.0 / 72), all(-2.0 / 72)));
    const Doubles order2 =
        skew * (pq + all(2.0)) * polynomial(w2, std::array{-16.0 / 1620, 7.0 / 1620, 3.0 / 1620});
    const Doubles x =
        fused(n, p, fused(sigma, w, fused(fused(order2, inverse, order1), inverse, order0)));
    hn::StoreU(hn::Floor(x), kDoubles, &quantile[lane]);
    const Doubles error = fused(w2 * w2, w2 * all(0.002), all(0.02)) * inverse * inverse * inverse;
    // The bound holds neither far out, nor at the first and last count.
    const Doubles inside = hn::Min(all(kLargestExpandedScore * kLargestExpandedScore) - w2,
                                   hn::Min(x - all(1.0), n - x));
    const auto out_of_range = hn::Or(variance < all(kMinExpandedVariance), inside < all(0.0));
    fallback_mask |= lane_bits(hn::Or(out_of_range, hn::Abs(x - hn::Round(x)) < error), lane);
  }
  return fallback_mask;
}

/// (Phi(x) - 1/2) / x in x^2; the first term left out is below 1e-16 on [-1, 1].
constexpr auto kNormalCdfSeries = [] {
  std::array<double, 14> series{};
  double term = 0.3989422804014327;
  for (std::size_t k = 0; k < series.size(); ++k) {
    series[k] = term / static_cast<double>(2 * k + 1);
    term *= -0.5 / static_cast<double>(k + 1);
  }
  return series;
}();

bool central_normal_cdf(DoubleRow& row) {
  Doubles largest = all(0.0);
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    largest = hn::Max(largest, hn::Abs(hn::LoadU(kDoubles, &row[lane])));
  }
  if (!hn::AllTrue(kDoubles, largest <= all(1.0))) return false;
  for (std::size_t lane = 0; lane < kLanes; lane += kDoubleStep) {
    const Doubles x = hn::LoadU(kDoubles, &row[lane]);
    hn::StoreU(fused(x, polynomial(x * x, kNormalCdfSeries), all(0.5)), kDoubles, &row[lane]);
  }
  return true;
}
