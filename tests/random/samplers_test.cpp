#include "sotto/random/samplers.hpp"

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <numbers>
#include <numeric>
#include <random>

#include "random/kernels.hpp"
#include "random/normal.hpp"
#include "sotto/random/categorical.hpp"
#include "support/catch.hpp"
#include "support/goodness.hpp"

using namespace sotto;

namespace {

using DoublesOnly = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

double phi(double x) {
  return std::erfc(-x / std::numbers::sqrt2) / 2;
}

double binomial_cdf(double trials, double probability, double successes) {
  if (successes < 0 || successes >= trials) return successes < 0 ? 0 : 1;
  return boost::math::ibetac(successes + 1, trials - successes, probability, DoublesOnly());
}

std::vector<double> sample_binomials(double trials, double probability, std::size_t rows = 4000) {
  Stream stream({11}, Purpose::data);
  std::vector<DoubleRow> successes(rows, DoubleRow::all(probability));
  draw_binomials(stream, std::vector(rows, DoubleRow::all(trials)), successes, successes);
  return flattened(successes);
}

}  // namespace

TEST_CASE("normals have the correct distribution, and the two of a pair are independent") {
  Stream stream({1}, Purpose::data);
  std::vector<FloatRow> rows(60003);
  draw_normals(stream, rows);
  CHECK(compute_kolmogorov_score(flattened(rows), phi) < kKolmogorovLimit);
  CHECK(compute_kolmogorov_score(flattened(rows), [](double x) { return phi(x / 1.02); }) >
        kKolmogorovLimit);

  std::vector<double> squares;
  std::vector<double> angles;
  for (std::size_t i = 0; i + 1 < rows.size(); i += 2) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      squares.push_back(std::pow(std::hypot(rows[i][lane], rows[i + 1][lane]), 2));
      if (squares.back() > 6) angles.push_back(std::atan2(rows[i][lane], rows[i + 1][lane]));
    }
  }
  CHECK(compute_kolmogorov_score(squares, [](double x) { return -std::expm1(-x / 2); }) <
        kKolmogorovLimit);
  CHECK(compute_kolmogorov_score(angles, [](double x) { return (x / std::numbers::pi + 1) / 2; }) <
        kKolmogorovLimit);
}

TEST_CASE("a normal's variance and far tails are right") {
  constexpr double kDraws = 0x1p28;
  constexpr std::array kLimits{3.0F, 4.0F, 4.7F, 5.2F};
  Stream stream({2}, Purpose::data);
  std::vector<FloatRow> rows(kChunkRows);
  std::array<double, kLimits.size()> tail_counts{};
  double squares = 0;
  for (int chunk = 0; chunk < kDraws / kLanes / kChunkRows; ++chunk) {
    draw_normals(stream, rows);
    for (const FloatRow& row : rows) {
      for (const float z : row) {
        squares += static_cast<double>(z) * z;
        if (std::abs(z) <= kLimits[0]) continue;
        for (std::size_t i = 0; i < kLimits.size(); ++i)
          tail_counts[i] += std::abs(z) > kLimits[i] ? 1 : 0;
      }
    }
  }
  CHECK(std::abs(squares / kDraws - 1) < 4 * std::sqrt(2 / kDraws));
  for (std::size_t i = 0; i < kLimits.size(); ++i) {
    CHECK(compute_count_z_score(tail_counts[i], kDraws, 2 * phi(-kLimits[i])) < 4);
  }
}

TEST_CASE("redrawn tail pairs follow the normal distribution out to 6.5 standard deviations") {
  constexpr int kPairs = 8'000'000;
  constexpr double kTailProbability = kTailWords * 0x1p-32;
  Stream stream({3}, Purpose::data);
  Draws draws(stream);
  constexpr std::array kLimits{5.0, 5.5, 6.0, 6.5};
  std::array<double, kLimits.size()> tail_counts{};
  for (int pair = 0; pair < kPairs; ++pair) {
    const auto [x, y] = draw_tail_pair(draws);
    for (std::size_t i = 0; i < kLimits.size(); ++i) {
      tail_counts[i] += std::max(std::abs(x), std::abs(y)) > kLimits[i] ? 1 : 0;
    }
  }
  for (std::size_t i = 0; i < kLimits.size(); ++i) {
    CHECK(compute_count_z_score(tail_counts[i], kPairs, 4 * phi(-kLimits[i]) / kTailProbability) <
          4);
  }
}

TEST_CASE("a mean far below a float's spacing is not lost") {
  const double shift = GENERATE(1e-6, 1e-8);
  std::vector<FloatRow> plain(50000);
  std::vector<FloatRow> shifted(plain.size());
  Stream first({4}, Purpose::data);
  Stream second = first;
  const FloatRow mean = FloatRow::all(static_cast<float>(shift));
  draw_normals(first, plain);
  draw_normals(second, {&mean, 1}, shifted);
  const std::vector<double> a = flattened(plain);
  const std::vector<double> b = flattened(shifted);
  const auto count = static_cast<double>(a.size());
  const double difference_sum =
      std::inner_product(b.begin(), b.end(), a.begin(), 0.0, std::plus(), std::minus());
  // Each difference is off by at most a float's spacing, about 1e-7.
  CHECK(std::abs(difference_sum / count - shift) < 4e-7 / std::sqrt(count));
}

TEST_CASE("chi-squares have the correct distribution, tail included") {
  const double degrees = GENERATE(1, 2, 3, 4, 5, 19, 1000, 1e6);
  INFO(degrees);
  Stream stream({5}, Purpose::data);
  std::vector<DoubleRow> rows(30001);
  draw_chi_squares(stream, degrees, rows);
  const std::vector<double> values = flattened(rows);
  const auto cdf = [&](double x) {
    return boost::math::gamma_p(degrees / 2, x / 2, DoublesOnly());
  };
  CHECK(compute_kolmogorov_score(values, cdf) < kKolmogorovLimit);
  CHECK(compute_kolmogorov_score(values, [&](double x) {
          return cdf(x + 0.03 * std::sqrt(degrees));
        }) > kKolmogorovLimit);
  const double far = 2 * boost::math::gamma_q_inv(degrees / 2, 1e-4, DoublesOnly());
  CHECK(compute_count_z_score(std::ranges::count_if(values, [&](double x) { return x > far; }),
                              values.size(), 1e-4) < 4);
}

TEST_CASE("a chi-square with 1e18 degrees of freedom is normal") {
  Stream stream({6}, Purpose::data);
  std::vector<DoubleRow> rows(4000);
  draw_noncentral_chi_squares(stream, 1e18, 1e9, rows);
  const auto cdf = [](double x) { return phi((x - 1e18 - 1e9) / std::sqrt(2e18)); };
  CHECK(compute_kolmogorov_score(flattened(rows), cdf) < kKolmogorovLimit);
}

TEST_CASE("binomials have the correct distribution at random sizes") {
  std::mt19937 engine(7);
  std::uniform_real_distribution<double> unit;
  for (int trial = 0; trial < 60; ++trial) {
    const double trials = std::floor(std::pow(1e5, unit(engine)));
    const double rare = std::pow(unit(engine), 3);
    const double probability = trial % 2 == 0 ? rare : 1 - rare;
    INFO(trials << " " << probability);
    const auto cdf = [&](double successes) { return binomial_cdf(trials, probability, successes); };
    CHECK(compute_kolmogorov_score(sample_binomials(trials, probability), cdf, 1) <
          kKolmogorovLimit);
  }
  CHECK(compute_kolmogorov_score(
            sample_binomials(1000, 0.5), [](double k) { return binomial_cdf(1001, 0.5, k); }, 1) >
        kKolmogorovLimit);
}

TEST_CASE("binomials are the same with trials for each row as for each lane") {
  std::mt19937 engine(6);
  std::vector<double> trials(300);
  std::vector<DoubleRow> columns(trials.size());
  std::vector<DoubleRow> rows;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    trials[i] = static_cast<double>(engine() % 90);
    rows.push_back(DoubleRow::all(trials[i]));
    for (double& probability : columns[i])
      probability = i % 50 < 20 ? 0.5 : static_cast<double>(engine()) * 0x1p-32;
  }
  Stream one({1}, Purpose::data);
  Stream other = one;
  std::vector<DoubleRow> successes(rows.size());
  draw_binomials(one, rows, columns, successes);
  draw_binomials(other, trials, columns);
  CHECK(columns == successes);
}

TEST_CASE("the binomial expansion is the exact quantile in every resolved lane") {
  std::mt19937 engine(8);
  std::uniform_real_distribution<double> unit;
  double error_count = 0;
  double resolved_count = 0;
  for (int trial = 0; trial < 8000; ++trial) {
    const double probability = 0.999 * unit(engine) + 1e-6;
    const double trials = std::ceil(kMinExpandedVariance * std::pow(80, unit(engine)) /
                                    (probability * (1 - probability)));
    const FloatRow scores =
        lanewise([&](float) { return static_cast<float>(8 * unit(engine) - 4); }, FloatRow{});
    DoubleRow successes;
    const unsigned fallback_mask = kernels().binomial_quantile(
        DoubleRow::all(trials), DoubleRow::all(probability), scores, successes);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if ((fallback_mask >> lane & 1U) != 0) continue;
      const double u = phi(scores[lane]);
      resolved_count += 1;
      error_count += binomial_cdf(trials, probability, successes[lane] - 1) < u &&
                             u <= binomial_cdf(trials, probability, successes[lane])
                         ? 0
                         : 1;
    }
  }
  CHECK(resolved_count > 0.95 * 8000 * kLanes);
  CHECK(error_count == 0);
}

TEST_CASE("the search in single precision is the exact quantile in every resolved lane") {
  std::mt19937 engine(9);
  std::uniform_real_distribution<double> unit;
  double error_count = 0;
  double resolved_count = 0;
  for (int trial = 0; trial < 8000; ++trial) {
    DoubleRow trials;
    DoubleRow probabilities;
    FloatRow scores;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const double rare = std::pow(1e-9, std::pow(unit(engine), 4)) / 2;
      trials[lane] = std::floor(unit(engine) * kMaxSearchedVariance / (rare * (1 - rare)));
      probabilities[lane] = lane % 2 == 0 ? rare : 1 - rare;
      scores[lane] = static_cast<float>(7 * unit(engine) - 3.5);
    }
    trials[0] = 100 / probabilities[0];
    DoubleRow successes = DoubleRow::all(-7);
    const unsigned resolved_mask =
        kernels().search_binomials(trials, probabilities, scores, successes);
    REQUIRE(resolved_mask % 2 == 0);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const auto cdf = [&](double count) {
        return binomial_cdf(trials[lane], probabilities[lane], count);
      };
      const double u = phi(scores[lane]);
      const bool is_resolved = (resolved_mask >> lane & 1U) != 0;
      resolved_count += is_resolved ? 1 : 0;
      // The errors must stay well inside the margin of 1e-4, which is what covers them.
      const bool is_correct =
          is_resolved ? cdf(successes[lane] - 1) + 7e-5 < u && u < cdf(successes[lane]) - 7e-5
                      : successes[lane] == -7;
      error_count += is_correct ? 0 : 1;
    }
  }
  CHECK(resolved_count > 0.9 * 8000 * (kLanes - 1));
  CHECK(error_count == 0);
}

TEST_CASE("the search among a few trials is the exact quantile in every resolved lane") {
  std::mt19937 engine(10);
  std::uniform_real_distribution<double> unit;
  double error_count = 0;
  double resolved_count = 0;
  double lane_count = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> trials(1 + trial % 7);
    std::vector<DoubleRow> probabilities(trials.size());
    std::vector<WordRow> words(trials.size());
    for (std::size_t i = 0; i < trials.size(); ++i) {
      trials[i] = static_cast<double>(engine() % (kMaxFewTrials + 1));
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const double rare = lane < 2 ? 0 : std::pow(1e-9, std::pow(unit(engine), 6)) / 2;
        probabilities[i][lane] = lane % 2 == 0 ? rare : 1 - rare;
        // Every fourth lies about as near to a partial sum as the margin.
        const double sum = binomial_cdf(trials[i], rare, std::floor(unit(engine) * trials[i]));
        const double u =
            lane % 4 == 3 ? sum + 1e-6 * trials[i] * (unit(engine) - 0.5) : unit(engine);
        words[i][lane] = static_cast<std::uint32_t>(std::clamp(u * 0x1p32, 0.0, 0x1p32 - 1));
      }
    }
    std::vector successes = probabilities;
    std::vector<unsigned> fallback_mask(trials.size());
    kernels().invert_few_trials(trials, successes.data(), words.data(), successes.data(),
                                fallback_mask.data());
    for (std::size_t entry = 0; entry < trials.size() * kLanes; ++entry) {
      const std::size_t i = entry / kLanes;
      const std::size_t lane = entry % kLanes;
      const double p = probabilities[i][lane];
      const double rarer = p > 0.5 ? trials[i] - successes[i][lane] : successes[i][lane];
      const auto cdf = [&](double k) { return binomial_cdf(trials[i], std::min(p, 1 - p), k); };
      const double u = words[i][lane] * 0x1p-32;
      const bool is_resolved = (fallback_mask[i] >> lane & 1U) == 0;
      // The errors must stay within half of the margin.
      const double slack = 2e-7 * (trials[i] + 1);
      const bool is_correct = is_resolved ? (rarer == 0 || cdf(rarer - 1) + slack < u) &&
                                                (rarer == trials[i] || u < cdf(rarer) - slack)
                                          : successes[i][lane] == p;
      error_count += is_correct ? 0 : 1;
      resolved_count += is_resolved && lane % 4 != 3 ? 1 : 0;
      lane_count += lane % 4 != 3 ? 1 : 0;
    }
  }
  CHECK(resolved_count > 0.99 * lane_count);
  CHECK(error_count == 0);
}

TEST_CASE("shuffle_labels equals a Fisher-Yates shuffle with scalar draws") {
  const std::uint32_t length = GENERATE(1, 5, 8192);
  Stream stream({4}, Purpose::shared);
  std::vector<WordRow> labels(std::size_t{3} * length);
  shuffle_labels(stream, length, 3, labels);
  std::vector<WordRow> shuffled(labels.size());
  Draws draws(stream);
  for (std::uint32_t i = 0; i < shuffled.size(); ++i) {
    const std::uint32_t x = i % length;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      shuffled[i][lane] = x % 3;
      std::swap(shuffled[i][lane], shuffled[i - x + draws.below(x + 1)][lane]);
    }
  }
  CHECK(std::ranges::equal(labels, shuffled));
}

TEST_CASE("a long shuffle is balanced, and its labels are identically distributed at every index") {
  const std::uint32_t label_count = GENERATE(3, 256, 257);
  constexpr std::size_t kLength = 8300;
  constexpr std::size_t kShuffleCount = 100;
  std::vector<WordRow> labels(kShuffleCount * kLength);
  shuffle_labels(Stream({4}, Purpose::shared), kLength, label_count, labels);
  std::vector<std::size_t> counts(label_count);
  for (std::size_t x = 0; x < kLength; ++x) ++counts.at(labels[3 * kLength + x][5]);
  for (std::size_t label = 0; label < label_count; ++label)
    CHECK(counts[label] == (kLength + label_count - 1 - label) / label_count);

  const auto get_fraction_below = [&](std::uint32_t label) {
    return std::reduce(counts.begin(), counts.begin() + label) / static_cast<double>(kLength);
  };
  for (const std::size_t x : {0, 1, 511, 512, 8299}) {
    double low = 0;
    double equal_count = 0;
    for (std::size_t i = 0; i < kShuffleCount * kLanes; ++i) {
      const WordRow& row = labels[i / kLanes * kLength + x];
      low += row[i % kLanes] < label_count / 2 ? 1 : 0;
      equal_count += row[i % kLanes] == row[(i + 1) % kLanes] ? 1 : 0;
    }
    CAPTURE(label_count, x);
    CHECK(compute_count_z_score(low, kShuffleCount * kLanes, get_fraction_below(label_count / 2)) <
          4);
    CHECK(compute_count_z_score(low, kShuffleCount * kLanes,
                                get_fraction_below(label_count / 2) + 0.1) > 4);
    CHECK(compute_count_z_score(equal_count, kShuffleCount * kLanes, 1.0 / label_count) < 4);
  }
}

TEST_CASE("binomials at the extremes") {
  const std::vector<double> rare = sample_binomials(64279706454719456, 6.27043e-17, 20000);
  const auto count = static_cast<double>(rare.size());
  CHECK(std::abs(std::reduce(rare.begin(), rare.end()) / count - 4.030613997449) <
        4 * std::sqrt(4.03 / count));
  CHECK(compute_count_z_score(std::ranges::count(rare, 0), count, 0.01776341991013) < 4);
  CHECK(compute_kolmogorov_score(sample_binomials(1e12, 0.5 + 1e-7), [](double k) {
          return phi((k - 5e11 - 1e5) / 5e5);
        }) < kKolmogorovLimit);
  for (const double successes : sample_binomials(1e17, 1 - 1e-14, 100))
    CHECK(std::abs(1e17 - successes - 1000) < 250);
  for (const double trials : {0.0, 5.0, 1e3, 1e15}) {
    CHECK(sample_binomials(trials, 0, 1) == std::vector<double>(kLanes, 0));
    CHECK(sample_binomials(trials, 1, 1) == std::vector<double>(kLanes, trials));
  }
}

TEST_CASE("biased bits are binomial, with a separate probability in each lane") {
  const std::uint32_t count = GENERATE(1, 2, 7, 31, 32, 33, 100, 2049, 5000);
  const DoubleRow probabilities{{0.5, 0.25, 0.75, 1e-3, 0.999, 0.5 + 0x1p-9, 1.0 / 3, 0.9, 0.1,
                                 0x1p-8, 1 - 0x1p-8, 0.4999, 0.6, 0.01, 0.375, 0.7071}};
  Stream stream({9}, Purpose::data);
  std::vector<DoubleRow> rows(20000);
  for (DoubleRow& row : rows) count_biased_bits(stream, count, probabilities, row);
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    INFO(count << " " << probabilities[lane]);
    std::vector<double> successes;
    successes.reserve(rows.size());
    for (const DoubleRow& row : rows) successes.push_back(row[lane]);
    CHECK(compute_count_z_score(std::reduce(successes.begin(), successes.end()), 20000.0 * count,
                                probabilities[lane]) < 4.5);
    CHECK(compute_kolmogorov_score(
              successes, [&](double k) { return binomial_cdf(count, probabilities[lane], k); }, 1) <
          kKolmogorovLimit);
  }
}

TEST_CASE("batched Bernoulli columns equal columns drawn individually") {
  std::mt19937 engine(3);
  std::vector<double> counts(400);
  std::vector<DoubleRow> batched(counts.size(), DoubleRow::all(0.5));
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts[i] = static_cast<double>(engine() % (1U << engine() % 14));
    if (engine() % 8 == 0) batched[i][engine() % kLanes] = 0.3;
  }
  std::vector<DoubleRow> individual = batched;
  Stream one({9}, Purpose::data);
  Stream other = one;
  count_biased_bits(one, counts, batched);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    count_biased_bits(other, static_cast<std::uint32_t>(counts[i]), individual[i], individual[i]);
  }
  CHECK(batched == individual);
}

TEST_CASE("paired angles lie on a lattice with no correlated low harmonics") {
  Stream stream({4}, Purpose::data);
  std::vector<WordRow> rows(4);
  draw_paired_angles(stream, rows);
  // The mean of exp(i (j x + k y)) over the lattice is 0 unless j x + k y is 0 all over it.
  const auto find_min_frequency = [](std::uint32_t x, std::uint32_t y) {
    std::uint32_t multiplier = 0;
    for (int bit = 0; bit < 32; ++bit) multiplier |= (multiplier * x ^ y) & 1U << bit;
    std::int64_t min_frequency = std::numeric_limits<std::int64_t>::max();
    for (std::uint32_t k = 1; k < 1U << 17U; ++k) {
      const std::int64_t j = static_cast<std::int32_t>(k * multiplier);
      min_frequency = std::min(min_frequency, std::max<std::int64_t>(k, std::abs(j)));
    }
    return min_frequency;
  };
  int odd_words = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (rows[0][lane] % 2 == 0) continue;
    ++odd_words;
    CHECK(find_min_frequency(rows[0][lane], rows[2][lane]) >= kUncorrelatedFrequencyLimit);
    CHECK(find_min_frequency(rows[0][lane], 1001 * rows[0][lane]) < kUncorrelatedFrequencyLimit);
  }
  CHECK(odd_words > 0);
}

TEST_CASE("the vector normal cdf and exponential agree with the C library") {
  std::vector<DoubleRow> rows(400);
  for (std::size_t i = 0; i < rows.size() * kLanes; ++i)
    rows[i / kLanes][i % kLanes] = (static_cast<double>(i) - 3200) / 400;
  std::vector<DoubleRow> cdfs = rows;
  apply_normal_cdf(cdfs);
  double max_cdf_error = 0;
  double max_exponential_error = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    DoubleRow exponential{};
    add_exponentials({&rows[i], 1}, DoubleRow::all(8), exponential);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      max_cdf_error = std::max(max_cdf_error, std::abs(cdfs[i][lane] - phi(rows[i][lane])));
      max_exponential_error = std::max(
          max_exponential_error, std::abs(exponential[lane] / std::exp(rows[i][lane] - 8) - 1));
    }
  }
  CHECK(max_cdf_error < 1e-15);
  CHECK(max_exponential_error < 2e-11);
}
