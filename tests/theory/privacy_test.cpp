#include "sotto/theory/privacy.hpp"

#include <cmath>
#include <random>

#include "support/catch.hpp"

using namespace sotto;
using Catch::Matchers::WithinRel;

TEST_CASE("Gaussian noise follows the exact curve, at any epsilon") {
  CHECK_THAT(1 / compute_gaussian_ratio(1, 1e-5), WithinRel(3.730631634816, 1e-10));
  CHECK_THAT(1 / compute_gaussian_ratio(10, 1e-5), WithinRel(0.499888619709, 1e-10));
  CHECK_THAT(1 / compute_gaussian_ratio(1000, 1e-5), WithinRel(0.02458178335165, 1e-10));
  CHECK_THAT(1 / compute_gaussian_ratio(0, 1e-6), WithinRel(398942.2804013, 1e-9));
  // The textbook formula gives too little noise at a large epsilon.
  CHECK(compute_gaussian_delta(1000 / std::sqrt(2 * std::log(1.25e5)), 1000) > 0.5);
}

TEST_CASE("epsilon and the noise are inverse, and never exceed the budget") {
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> unit;
  for (int trial = 0; trial < 300; ++trial) {
    const double epsilon = std::pow(10, 7 * unit(engine) - 4);
    const double delta = std::pow(10, -5 - 40 * unit(engine));
    const double ratio = compute_gaussian_ratio(epsilon, delta);
    CHECK(compute_gaussian_delta(ratio, epsilon) <= delta);
    CHECK_THAT(compute_gaussian_epsilon(ratio, delta), WithinRel(epsilon, 1e-7));
  }
}
