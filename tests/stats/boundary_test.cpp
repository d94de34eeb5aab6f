// Tests the search on curves whose crossing is known, measured with binomial noise.

#include "stats/boundary.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "stats/distributions.hpp"
#include "support/catch.hpp"

namespace sotto {
namespace {

constexpr SearchRange kReals{1e-12, 1e9, false, 2};
constexpr SearchRange kCounts{1, 1e12, true, 4};

/// A one-sided normal test whose shift grows as value^exponent, with power 0.8 at `root`.
auto make_power_curve(double root, double exponent) {
  const double shift = normal_quantile(0.8) - normal_quantile(0.05);
  return [=](double at) {
    return normal_cdf(normal_quantile(0.05) + shift * std::pow(at / root, exponent));
  };
}

/// Independent repetitions at each value; more of them extend those already drawn.
struct NoisyCurve {
  NoisyCurve(std::function<double(double)> curve, SearchRange range, double start,
             std::uint64_t seed = 1)
      : power(std::move(curve)), random(seed), problem{range, start} {
    problem.work = [](double) { return 10.0; };
    problem.measure = [this](const std::vector<EvaluationPoint>& requests) {
      std::vector<Estimate> estimates;
      estimates.reserve(requests.size());
      for (const EvaluationPoint& request : requests) estimates.push_back(measure(request));
      return estimates;
    };
  }

  Estimate measure(EvaluationPoint request) {
    auto& [drawn_count, rejection_count] = counts[request.at];
    total_cost +=
        problem.work(request.at).value() * static_cast<double>(request.repetitions - drawn_count);
    const double probability = power(request.at) * 0x1p32;
    for (; drawn_count < request.repetitions; ++drawn_count) {
      rejection_count += static_cast<double>(random() >> 32) < probability ? 1 : 0;
    }
    const auto n = static_cast<double>(drawn_count);
    const double z = kIntervalScore;
    const double half = z * std::sqrt(rejection_count * (1 - rejection_count / n) + z * z / 4);
    return {rejection_count / n, (rejection_count + z * z / 2 - half) / (n + z * z),
            (rejection_count + z * z / 2 + half) / (n + z * z)};
  }

  std::function<double(double)> power;
  std::mt19937_64 random;
  PowerRootProblem problem;
  std::map<double, std::pair<std::int64_t, double>> counts;
  double total_cost = 0;
};

bool covers(const PowerRoot& boundary, double root) {
  return boundary.solution && boundary.solution->low <= root && root <= boundary.solution->high;
}

TEST_CASE("a solution's interval covers 95% of the time, from any start") {
  const bool is_integral = GENERATE(false, true);
  const double precision = GENERATE(0.0, 0.03);
  const double root = is_integral ? 123456 : 0.0123;
  constexpr int kSeedCount = 600;
  int covered_count = 0;
  int control_count = 0;
  for (int seed = 0; seed < kSeedCount; ++seed) {
    NoisyCurve curve(make_power_curve(root, is_integral ? 0.5 : 2), is_integral ? kCounts : kReals,
                     std::pow(10, seed % 9), seed);
    curve.problem.precision = precision;
    curve.problem.repetitions = precision > 0 ? 1'000'000 : 4000;
    const PowerRoot boundary = find_power_root(curve.problem);
    covered_count += covers(boundary, root) ? 1 : 0;
    control_count += covers(boundary, root * (is_integral ? 1.12 : 1.05)) ? 1 : 0;
    REQUIRE(boundary.is_precise);
  }
  CHECK(std::abs(covered_count - 0.95 * kSeedCount) < 3 * std::sqrt(0.95 * 0.05 * kSeedCount));
  CHECK(control_count < 0.1 * kSeedCount);
}

TEST_CASE("targets near the level and near 1 are found") {
  const double target = GENERATE(0.1, 0.5, 0.99);
  const double root = std::sqrt((normal_quantile(target) - normal_quantile(0.05)) /
                                (normal_quantile(0.8) - normal_quantile(0.05)));
  int covered_count = 0;
  for (int seed = 0; seed < 100; ++seed) {
    NoisyCurve curve(make_power_curve(1, 2), kReals, 0.01, seed);
    curve.problem.target = target;
    covered_count += covers(find_power_root(curve.problem), root) ? 1 : 0;
  }
  CHECK(covered_count >= 88);
}

TEST_CASE("a sawtooth curve gives the first integer that reaches the target, and is reported") {
  const auto sawtooth = [](double at) {
    return make_power_curve(8.1, 0.5)(std::fmod(at, 2) == 0 ? at / 2 : at);
  };
  for (int seed = 0; seed < 20; ++seed) {
    NoisyCurve curve(sawtooth, kCounts, std::pow(3, seed % 4 + 1), seed);
    const PowerRoot boundary = find_power_root(curve.problem);
    REQUIRE(boundary.solution);
    CHECK(boundary.solution->value == 9);
    CHECK(boundary.fall);
    NoisyCurve smooth(make_power_curve(8.5, 0.5), kCounts, 100, seed);
    CHECK(!find_power_root(smooth.problem).fall);
  }
}

TEST_CASE("a local maximum is found from above, and a jump is located to 0.2%") {
  const auto unimodal = [](double at) {
    return 0.05 + 0.85 * std::exp(-std::pow(std::log(at / 50), 2));
  };
  NoisyCurve unimodal_curve(unimodal, kCounts, 1e6);
  CHECK(covers(find_power_root(unimodal_curve.problem), 36));

  NoisyCurve jump([](double at) { return at < 3 ? 0.6 : 0.95; }, kReals, 1);
  const PowerRoot boundary = find_power_root(jump.problem);
  REQUIRE(covers(boundary, 3));
  CHECK(boundary.solution->high / boundary.solution->low < 1.002);
}

TEST_CASE("infeasible values are never measured") {
  const double first = GENERATE(37.0, 700.0);
  NoisyCurve curve(make_power_curve(300, 0.5), kCounts, 5000);
  curve.problem.work = [=](double at) {
    return at < first || (at > 1000 && at < 4000) ? std::nullopt : std::optional(10.0);
  };
  const PowerRoot boundary = find_power_root(curve.problem);
  CHECK(covers(boundary, std::max(first, 300.0)));
  CHECK(boundary.is_lowest == (first > 300));
}

TEST_CASE("expensive values are evaluated only while the power increases") {
  const auto linear_cost = [](double at) { return std::optional(at); };
  const double ceiling = GENERATE(0.05, 0.4);
  NoisyCurve flat([=](double at) { return std::min(ceiling, make_power_curve(10, 0.5)(at)); },
                  kCounts, GENERATE(10.0, 1e12));
  flat.problem.work = linear_cost;
  const PowerRoot none = find_power_root(flat.problem);
  CHECK(!none.solution);
  CHECK(none.stopped_by_cost);
  CHECK(std::abs(none.decisive.power.value - ceiling) < 0.04);
  CHECK(flat.total_cost < 1e10);

  NoisyCurve rising(make_power_curve(1e7, 0.5), kCounts, 10);
  rising.problem.work = linear_cost;
  CHECK(std::abs(find_power_root(rising.problem).solution.value().value / 1e7 - 1) < 0.05);

  NoisyCurve far(make_power_curve(1e11, 0.5), kCounts, 10);
  far.problem.work = linear_cost;
  CHECK(!find_power_root(far.problem).solution);
  far.problem.guards_cost = false;
  far.counts.clear();
  CHECK(find_power_root(far.problem).solution);
}

TEST_CASE("any curve and repetition limit give an ordered interval or no solution") {
  std::mt19937_64 random(5);
  for (int round = 0; round < 300; ++round) {
    const std::uint64_t shape = random();
    const auto erratic = [=](double at) {
      const double wave = std::sin(static_cast<double>(1 + shape % 40) * std::log(at));
      return round % 3 == 0 ? 0.8 : 0.45 + static_cast<double>(shape % 11) * 0.04 * wave;
    };
    NoisyCurve curve(erratic, round % 2 == 0 ? kCounts : kReals, 7, round);
    curve.problem.repetitions = 1 + static_cast<std::int64_t>(random() % (2U << (round % 11)));
    curve.problem.precision = round % 5 == 0 ? 0.1 : 0;
    const PowerRoot boundary = find_power_root(curve.problem);
    CHECK(curve.counts.size() < 400);
    if (!boundary.solution) continue;
    CHECK(boundary.solution->low <= boundary.solution->value);
    CHECK(boundary.solution->value <= boundary.solution->high);
  }
}

}  // namespace
}  // namespace sotto
