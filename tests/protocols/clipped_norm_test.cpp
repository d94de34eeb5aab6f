#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>

#include "protocols/clipped_norm/levels.hpp"
#include "protocols/clipped_norm/shells.hpp"
#include "support/catch.hpp"

using namespace sotto;
using namespace sotto::clipped_norm;

namespace {

/// The least gamma for which a sample, with one observation in each column, is in the set (3.26).
double compute_min_gamma(const Eigen::MatrixXd& sample, int subset_size) {
  const Eigen::VectorXd sum = sample.rowwise().sum();
  double gamma = 0;
  for (const auto& x : sample.colwise()) gamma = std::max(gamma, std::abs(x.dot(sum - x)));
  Eigen::VectorXd subset_sum = Eigen::VectorXd::Zero(sample.rows());
  // Gray's code visits every subset by adding or removing one observation.
  for (unsigned step = 1; step < 1U << sample.cols(); ++step) {
    const unsigned subset = step ^ step >> 1U;
    const int changed = std::countr_zero(step);
    subset_sum += (subset >> changed & 1U ? 1 : -1) * sample.col(changed);
    const int k = std::popcount(subset);
    if (k > subset_size) continue;
    gamma = std::max(gamma,
                     std::abs(subset_sum.squaredNorm() / k - static_cast<double>(sample.rows())));
  }
  return gamma;
}

std::vector<double> make_halving_clips(double max_clip, int count) {
  std::vector<double> clips;
  clips.reserve(count);
  for (int k = 0; k < count; ++k) clips.push_back(std::ldexp(max_clip, -k));
  return clips;
}

}  // namespace

TEST_CASE("A + B bounds the probability of leaving the set on which clipped-norm is Lipschitz") {
  constexpr int kRepetitionCount = 20000;
  const auto [n, d, radius, subset_size] = GENERATE(table<int, int, double, int>(
      {{1, 3, 1, 1}, {2, 1, 0, 2}, {6, 1, 0.5, 3}, {6, 4, 2, 6}, {7, 2, 0.1, 1}, {3, 50, 1, 2}}));
  CAPTURE(n, d, radius, subset_size);
  Stream stream({1}, Purpose::data);
  Draws draws(stream);
  std::vector<double> min_gammas(kRepetitionCount);
  Eigen::MatrixXd sample(d, n);
  for (double& gamma : min_gammas) {
    for (double& x : sample.reshaped()) x = draws.normal() + radius / std::sqrt(d);
    gamma = compute_min_gamma(sample, subset_size);
  }
  std::ranges::sort(min_gammas, std::greater());
  for (const double probability : {0.1, 0.01, 0.002}) {
    const double gamma = min_gammas[std::lround(probability * kRepetitionCount)];
    const Sizes sizes{1, static_cast<double>(n), static_cast<double>(d)};
    const double error = 4 * std::sqrt(probability / kRepetitionCount);
    CHECK(bound_exit_probability(sizes, radius, gamma, subset_size) > probability - error);
    // The bound is not vacuous: it is exact for one observation, and within a factor of 2.5 in
    // gamma.
    CHECK(bound_exit_probability(sizes, radius, (n == 1 ? 1 : 2.5) * gamma, subset_size) <
          probability + error);
  }
}

TEST_CASE("the shells of clipped-norm have the cumulants of a difference of chi-squares") {
  const double d = GENERATE(1, 2, 17, 1e6);
  const double lambda = GENERATE(0, 1e-6, 3, 2e4);
  CAPTURE(d, lambda);
  const double mean = lambda / std::sqrt(d);
  const double variance = 4 * (d + lambda) / d;
  const Shells distribution(d, lambda, make_halving_clips(3 * (mean + 1), 12));
  double total = 0;
  for (const Shells::Shell& shell : distribution.get_shells()) total += shell.probability;
  std::array<double, 4> moments{};
  for (const auto& [level, sign, probability, c] : distribution.get_shells()) {
    const double x = c.mean - mean;
    const double v = c.variance;
    const std::array terms{x, v + x * x, c.third + x * (3 * v + x * x),
                           c.fourth + 3 * v * v + x * (4 * c.third + x * (6 * v + x * x))};
    for (std::size_t i = 0; i < 4; ++i) moments[i] += probability / total * terms[i];
  }
  const Cumulants actual = Cumulants::from_moments(moments);
  CHECK(std::abs(actual.mean) < 1e-12 + 1e-6 * mean);
  CHECK(std::abs(actual.variance / variance - 1) < 1e-6);
  CHECK(std::abs(actual.third - 24 * lambda / std::pow(d, 1.5)) < 1e-6 * std::pow(variance, 1.5));
  CHECK(std::abs(actual.fourth - (96 * d + 192 * lambda) / (d * d)) < 1e-6 * variance * variance);
}

TEST_CASE("in two dimensions the null shells are those of a Laplace distribution") {
  const std::vector<double> clips = make_halving_clips(8, 30);
  const Shells distribution(2, 0, clips);
  REQUIRE(distribution.get_shells().size() == 62);
  for (const Shells::Shell& shell : distribution.get_shells()) {
    const std::size_t k = shell.first_clipped_level;
    const double low = k == clips.size() ? 0 : clips[k];
    const double width = k == 0 ? HUGE_VAL : clips[k - 1] - low;
    const double probability =
        -std::exp(-low / std::sqrt(2)) * std::expm1(-width / std::sqrt(2)) / 2;
    CHECK(std::abs(shell.probability / probability - 1) < 1e-10);
  }
}
