#include "stats/calibration.hpp"

#include <array>
#include <bit>
#include <limits>
#include <random>

#include "stats/distributions.hpp"
#include "stats/min_p_combiner.hpp"
#include "support/catch.hpp"

using namespace sotto;

TEST_CASE("a simulated threshold has exactly its level, whatever the ties") {
  std::mt19937 engine(1);
  for (int trial = 0; trial < 200; ++trial) {
    // Under the null each of the values is equally likely to be the one that is tested.
    std::vector<double> values(2 + engine() % 30);
    const auto distinct = 1 + engine() % 40;
    for (double& value : values) value = static_cast<double>(engine() % distinct);
    const double level = static_cast<double>(1 + engine() % 999) / 1000;
    double size = 0;
    for (std::size_t tested = 0; tested < values.size(); ++tested) {
      std::vector<double> others = values;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(tested));
      size += Calibration(SortedSample(others)).rate(SortedSample({values[tested]}), level);
    }
    CHECK_THAT(size / values.size(), Catch::Matchers::WithinAbs(level, 1e-12));
  }
}

TEST_CASE("the symmetric binomial rule has exactly its level") {
  for (int trial_count = 1; trial_count <= 12; ++trial_count) {
    std::vector<double> outcomes(1U << trial_count);
    for (unsigned bits = 0; bits < outcomes.size(); ++bits)
      outcomes[bits] = std::abs(std::popcount(bits) - trial_count / 2.0);
    for (const double level : {1e-6, 0.05, 0.25, 0.5, 0.99}) {
      CHECK_THAT(Calibration(make_symmetric_binomial_rule(trial_count))
                     .rate(SortedSample(outcomes), level),
                 Catch::Matchers::WithinRel(level, 1e-9));
    }
  }
}

TEST_CASE("intervals are Wilson's, and hold at rates of 0 and 1") {
  const Calibration test(normal_null(1));
  std::vector<double> values(100, 0.0);
  const Estimate none = test.estimate(SortedSample(values), 0.05);
  CHECK(none.value == 0);
  CHECK(none.low == 0);
  CHECK_THAT(none.high, Catch::Matchers::WithinAbs(0.0369935, 1e-6));
  std::fill_n(values.begin(), 20, 9.0);
  CHECK_THAT(test.estimate(SortedSample(values), 0.05).low,
             Catch::Matchers::WithinAbs(0.1333669, 1e-6));
  const Estimate all = test.estimate(SortedSample(std::vector(100, 9.0)), 0.05);
  CHECK(all.high == 1);
  CHECK_THAT(all.low, Catch::Matchers::WithinAbs(1 - 0.0369935, 1e-6));
}

TEST_CASE("the interval covers the power only if it includes the threshold's error") {
  constexpr int kSeedCount = 1000;
  const double exact = normal_cdf(1.8 - 1.6448536269514722);
  std::mt19937 engine(2);
  const auto sample = [&](double mean) {
    std::normal_distribution<double> normal(mean);
    std::vector<double> values(1000);
    for (double& value : values) value = normal(engine);
    return SortedSample(values);
  };
  const auto covers = [&](const Estimate& power) {
    return power.low <= exact && exact <= power.high ? 1 : 0;
  };
  int covered_count = 0;
  int naive_covered_count = 0;
  for (int seed = 0; seed < kSeedCount; ++seed) {
    const Calibration test(sample(0));
    const SortedSample alternative = sample(1.8);
    covered_count += covers(test.estimate(alternative, 0.05));
    const Calibration taken_as_exact(
        [&](double level) { return RejectionRule{test.threshold(level)}; });
    naive_covered_count += covers(taken_as_exact.estimate(alternative, 0.05));
  }
  CHECK(std::abs(covered_count - 0.95 * kSeedCount) < 3.5 * std::sqrt(kSeedCount * 0.95 * 0.05));
  CHECK(naive_covered_count < 0.8 * kSeedCount);
}

TEST_CASE("components are combined by their minimum p-value") {
  const std::vector<double> null_components{1, 10, 2, 20, 3, 20, 4, 40};
  const std::vector<double> values{4, 0, 0, 20, 5, 0};
  CHECK(MinPCombiner(null_components, 2).smallest(values) == std::vector<double>{-0.25, -0.75, 0});
}

TEST_CASE("p-values from the guide table equal those of a binary search") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::size_t null_count = GENERATE(1, 2, 7, 1001, 20'000);
  const std::size_t family = GENERATE(0, 1, 2, 3, 4);
  std::mt19937 engine(3);
  std::normal_distribution<double> normal;
  // Smooth, tied, long-tailed, constant, and often infinite.
  const auto draw = [&](std::size_t component) {
    const double z = normal(engine);
    const std::array draws{z, std::round(3 * z), 1 / (z * z * z), 5.0,
                           std::abs(z) > 1 ? z * kInfinity : z};
    return draws[(family + component) % draws.size()];
  };
  std::vector<double> values(std::size_t{2} * 3001);
  std::vector<double> null_components(2 * null_count);
  for (std::vector<double>* sample : {&values, &null_components}) {
    for (std::size_t i = 0; i < sample->size(); ++i) (*sample)[i] = draw(i % 2);
  }
  std::vector<double> expected(values.size() / 2, -1);
  for (std::size_t component = 0; component < 2; ++component) {
    std::vector<double> column;
    for (std::size_t i = component; i < null_components.size(); i += 2)
      column.push_back(null_components[i]);
    std::ranges::sort(column);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto tail = column.end() - std::ranges::lower_bound(column, values[2 * i + component]);
      expected[i] = std::max(expected[i], -static_cast<double>(tail) / column.size());
    }
  }
  CAPTURE(null_count, family);
  CHECK(std::ranges::equal(MinPCombiner(null_components, 2).smallest(values), expected));
}

TEST_CASE("p-values are combined identically in every batch of repetitions") {
  const MinPCombiner combiner(std::vector<double>{1, 10, 2, 20, 3, 20, 4, 40}, 2);
  std::vector<double> values;
  std::vector<double> expected;
  for (int i = 0; i < 1'500'000; ++i) {
    values.insert(values.end(), {4, 0, 0, 20, 5, 0});
    expected.insert(expected.end(), {-0.25, -0.75, 0});
  }
  CHECK(std::ranges::equal(combiner.smallest(values), expected));
}

TEST_CASE("tiny statistics with many ties are sorted") {
  std::mt19937 engine(GENERATE(range(0U, 20U)));
  std::vector<double> values(20'000);
  for (double& value : values)
    value = engine() % 4 == 0 ? -1e-21 * (engine() % 50'000) : -1e-17 * (1 + engine() % 2);
  const SortedSample sample(values);
  std::ranges::sort(values, std::greater());
  std::size_t mismatch_count = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    mismatch_count += sample.ranked(i + 1) == values[i] ? 0 : 1;
  CHECK(mismatch_count == 0);
}

TEST_CASE("infinite statistics stay infinite, and tied") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const SortedSample sample({1, kInfinity, -kInfinity, 3, kInfinity, 0, 2});
  CHECK(sample.count_at_least(kInfinity) == 2);
  CHECK(sample.ranked(3) == 3);
  CHECK(sample.ranked(7) == -kInfinity);
}
