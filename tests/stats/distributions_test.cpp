#include <complex>
#include <numbers>
#include <random>

#include "sotto/random/samplers.hpp"
#include "stats/clipped_normal.hpp"
#include "stats/memoized_function.hpp"
#include "stats/p_value.hpp"
#include "stats/tabulated.hpp"
#include "support/catch.hpp"
#include "support/goodness.hpp"

using namespace sotto;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;

namespace {

/// The distribution of a sum of `term_count` truncated normals, by Gil-Pelaez's inversion of its
/// characteristic function. Both integrals are midpoint sums, and share nothing with the cumulants
/// under test.
class InvertedSum {
 public:
  InvertedSum(double mean, double clip, double term_count) {
    constexpr int kPointCount = 20000;
    std::vector<std::pair<double, double>> masses;
    double total = 0;
    for (int i = 0; i < kPointCount; ++i) {
      const double x = clip * ((2.0 * i + 1) / kPointCount - 1);
      total += masses.emplace_back(x, std::exp(x * mean - x * x / 2)).second;
    }
    double first = 0;
    double variance = 0;
    for (const auto& [x, mass] : masses) first += x * mass / total;
    for (const auto& [x, mass] : masses) variance += (x - first) * (x - first) * mass / total;
    centre_ = term_count * first;
    step_ = 0.2 / std::sqrt(term_count * variance);
    for (int k = 0; k < 60; ++k) {
      std::complex<double> one;
      for (const auto& [x, mass] : masses)
        one += std::polar(mass / total, (k + 0.5) * step_ * (x - first));
      values_.push_back(std::pow(one, term_count));
    }
  }

  [[nodiscard]] double cdf(double x) const {
    double sum = 0;
    for (double k = 0.5; const std::complex<double>& value : values_) {
      sum += (value * std::polar(1.0, -k * step_ * (x - centre_))).imag() / k;
      k += 1;
    }
    return 0.5 - sum / std::numbers::pi;
  }

 private:
  double centre_;
  double step_;
  std::vector<std::complex<double>> values_;
};

}  // namespace

TEST_CASE("far tail probabilities have small relative errors") {
  CHECK_THAT(noncentral_chi_square_tail(2, 1000, 1200), WithinRel(1.336066573112e-3, 1e-10));
  CHECK_THAT(noncentral_chi_square_tail(2, 1000, 1500), WithinRel(6.571636656922e-13, 1e-10));
  CHECK_THAT(noncentral_chi_square_tail(2, 1000, 2000), WithinRel(1.99652956159e-39, 1e-10));
  // Closed forms for 2 and 4 degrees of freedom, on both sides of the switch to a series.
  for (const double x : {10.0, 1300.0, 1400.0, 1e6, 1e30}) {
    CHECK_THAT(log_chi_square_tail(2, x), WithinRel(-x / 2, 1e-13));
    CHECK_THAT(log_chi_square_tail(4, x), WithinRel(std::log1p(x / 2) - x / 2, 1e-13));
    CHECK_THAT(log_chi_square_tail(1, x),
               WithinRel(std::numbers::ln2 + log_normal_tail(std::sqrt(x)), 1e-12));
  }
  CHECK_THAT(log_chi_square_cdf(4, 1e-200),
             WithinRel(2 * std::log(5e-201) - std::numbers::ln2, 1e-13));
  for (const double z : {-30.0, -1.0, 0.5, 35.0, 37.0, 1e4}) {
    CHECK_THAT(normal_score(log_normal_tail(z)), WithinRel(z, 1e-10));
  }
}

TEST_CASE("the normal approximations are continuous with the exact distributions") {
  CHECK_THAT(chi_square_tail(2e7, chi_square_upper_quantile(2e7, 0.05)), WithinAbs(0.05, 1e-8));
  // Condition on the outcome of the last trial.
  for (const double success_count : {50000.0, 50200.0, 50500.0}) {
    const double exact = (symmetric_binomial_sf(1e5, success_count) +
                          symmetric_binomial_sf(1e5, success_count - 1)) /
                         2;
    CHECK_THAT(symmetric_binomial_sf(1e5 + 1, success_count), WithinAbs(exact, 1e-9));
  }
}

TEST_CASE("P(noncentral > central chi-square) matches the closed form") {
  for (const double noncentrality : {0.0, 1e-6, 0.3, 7.0, 300.0, 500.0, 1e27}) {
    CHECK_THAT(probability_of_exceeding_central(2, noncentrality),
               WithinAbs(1 - std::exp(-noncentrality / 4) / 2, 1e-14));
  }
  CHECK_THAT(probability_of_exceeding_central(1e6, 1000), WithinAbs(normal_cdf(0.5), 1e-3));
}

TEST_CASE("tabulated scores are within 1e-7 of their functions") {
  const double degrees = GENERATE(1, 2, 3, 7, 20, 64, 1001, 1e6);
  for (const auto score :
       {fisher_score, pearson_score, mudholkar_george_score, edgington_score, stouffer_score}) {
    const auto exact = [&](double x) { return score(PValue::from_chi_square(degrees, x)); };
    Stream stream({1}, Purpose::data);
    std::vector<DoubleRow> points(60);
    draw_chi_squares(stream, degrees, points);
    for (int i = 0; i < 20; ++i) {
      points[i] = lanewise([&](double x) { return x * std::exp(i - 8.0); }, points[i]);
    }
    std::vector<DoubleRow> scores = points;
    TabulatedScore(degrees, exact).apply(scores);
    const std::vector<double> actual = flattened(scores);
    double max_error = 0;
    for (std::size_t i = 0; const double x : flattened(points)) {
      max_error =
          std::max(max_error, std::abs(actual[i++] - exact(x)) / std::max(1.0, std::abs(exact(x))));
    }
    INFO(degrees);
    CHECK(max_error < 1e-7);
  }
}

TEST_CASE("the score of 0 is finite, and is computed once") {
  int call_count = 0;
  const TabulatedScore logarithm(1, [&](double x) {
    ++call_count;
    return std::log(x);
  });
  std::vector<DoubleRow> zeros(3);
  logarithm.apply(zeros);
  CHECK(flattened(zeros) == std::vector(3 * kLanes, std::log(1e-30)));
  CHECK(call_count == 1);
}

TEST_CASE("the expansion of a sum of truncated normals is within 1e-5 of the inverted CDF") {
  const double clip = GENERATE(1e-4, 0.009, 0.011, 0.1, 0.3, 0.5, 1, 2, 4, 6);
  const double excess = GENERATE(-10, -3, -2, -0.9, -0.3, 0, 0.7, 2, 4, 6);
  const double mean = std::max(0.0, clip + excess);
  const ClippedNormal distribution(mean, clip);
  const InvertedSum exact(mean, clip, distribution.get_min_expansion_terms());
  Cumulants sum;
  sum.add(distribution.inside, distribution.get_min_expansion_terms());
  double max_error = 0;
  double max_normal_error = 0;
  for (int step = -50; step <= 50; ++step) {
    const double z = step / 10.0;
    max_error = std::max(max_error, std::abs(exact.cdf(sum.quantile(z)) - normal_cdf(z)));
    max_normal_error =
        std::max(max_normal_error,
                 std::abs(exact.cdf(sum.mean + z * std::sqrt(sum.variance)) - normal_cdf(z)));
  }
  INFO(clip << " " << mean);
  CHECK(max_error < 1e-5);
  if (clip < 2) CHECK(max_normal_error > 1e-5);
}

TEST_CASE("the aggregate sampler of a clipped sum matches per-term sampling") {
  const auto [mean, clip, term_count] = GENERATE(table<double, double, int>({{0, 1, 500},
                                                                             {-0.4, 0.05, 300},
                                                                             {2.5, 1, 200},
                                                                             {0.1, 3, 400},
                                                                             {-1, 0.5, 3},
                                                                             {0.05, 1, 64},
                                                                             {-0.3, 0.5, 150}}));
  Stream stream({2}, Purpose::data);
  std::vector<DoubleRow> aggregate(1000);
  ClippedSums sums(clip);
  for (DoubleRow& row : aggregate) row = sums.draw(stream, term_count, DoubleRow::all(mean));
  std::vector<DoubleRow> by_terms(aggregate.size());
  std::vector<FloatRow> normals(by_terms.size());
  const FloatRow means = FloatRow::all(static_cast<float>(mean));
  for (int i = 0; i < term_count; ++i) {
    draw_normals(stream, {&means, 1}, normals);
    add_columns(normals, static_cast<float>(clip), by_terms);
  }
  std::vector<double> reference = flattened(by_terms);
  std::ranges::sort(reference);
  const auto cdf = [&](double x) {
    return static_cast<double>(std::ranges::upper_bound(reference, x + 1e-9) - reference.begin()) /
           reference.size();
  };
  // Both samples are random, which doubles the variance.
  CHECK(compute_kolmogorov_score(flattened(aggregate), cdf, 1e-8) <
        std::numbers::sqrt2 * kKolmogorovLimit);
}

TEST_CASE("a short clipped sum uses the aggregate sampler only if its fallback is rare") {
  ClippedSums sums(1);
  CHECK_FALSE(sums.pays(30));
  CHECK(sums.pays(100));
  CHECK(sums.pays(100, DoubleRow::all(-0.02)));
  CHECK_FALSE(sums.pays(100, DoubleRow::all(1)));
  DoubleRow uneven{};
  uneven[3] = 0.02;
  CHECK_FALSE(sums.pays(100, uneven));
  CHECK(sums.pays(1000, uneven));
  CHECK_FALSE(ClippedSums(0.01).pays(1000));
}

TEST_CASE("a memoised function of a row equals the function of each lane") {
  const auto function = [](double x) { return std::exp(x); };
  const MemoizedFunction memoized(function);
  std::mt19937 engine(5);
  for (int i = 0; i < 300; ++i) {
    // Rows of one magnitude, and rows of up to three.
    const double magnitude = std::ldexp(engine() % 4, -3);
    DoubleRow row;
    for (double& x : row)
      x = (engine() % 2 == 0 ? magnitude : -magnitude) * (1 + engine() % (1 + i % 3));
    CHECK(memoized(row) == lanewise(function, row));
  }
}

TEST_CASE("the rounded expansion of a success count is within 1e-5 of the exact convolution") {
  constexpr int kTermCount = 4096;
  // A feature's success count in two Bernoulli trials: uniform under the null, and skewed under a
  // strong signal.
  const auto distribution =
      GENERATE(std::array{1.0 / 3, 1.0 / 3, 1.0 / 3}, std::array{0.03, 0.12, 0.85});
  std::vector<double> masses(2 * kTermCount + 3);
  masses[2] = 1;
  for (int term = 1; term <= kTermCount; ++term) {
    for (int k = 2 * term + 2; k >= 2; --k) {
      masses[k] = distribution[0] * masses[k] + distribution[1] * masses[k - 1] +
                  distribution[2] * masses[k - 2] + 1e-200;
    }
  }
  Cumulants sum;
  sum.add(Cumulants::from_moments(
              {distribution[1] + 2 * distribution[2], distribution[1] + 4 * distribution[2],
               distribution[1] + 8 * distribution[2], distribution[1] + 16 * distribution[2]}),
          kTermCount);
  sum.variance -= 1.0 / 12;
  double cdf = 0;
  double max_error = 0;
  for (int success_count = 0; success_count <= 2 * kTermCount; ++success_count) {
    cdf += masses[success_count + 2];
    double score = (success_count + 0.5 - sum.mean) / std::sqrt(sum.variance);
    if (std::abs(score) > 6) continue;
    for (int step = 0; step < 20; ++step)
      score -= (sum.quantile(score) - success_count - 0.5) / std::sqrt(sum.variance);
    max_error = std::max(max_error, std::abs(cdf - normal_cdf(score)));
  }
  CHECK(max_error < 1e-5);
}
