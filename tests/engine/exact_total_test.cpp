#include "engine/exact_total.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "support/catch.hpp"

using namespace sotto;

namespace {

ExactTotal merge_in_random_order(std::vector<ExactTotal> totals, std::mt19937& engine) {
  while (totals.size() > 1) {
    std::shuffle(totals.begin(), totals.end(), engine);
    totals.front() = totals.front() + totals.back();
    totals.pop_back();
  }
  return totals.front();
}

}  // namespace

TEST_CASE("totals have the same bits in any order and grouping") {
  const Merge merge = GENERATE(Merge::sum, Merge::maximum, Merge::log_sum_exp);
  std::mt19937 engine(1);
  std::normal_distribution<double> normal;
  std::size_t naive_sum_count = 0;
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<double> terms(40);
    for (double& term : terms) term = normal(engine) * std::exp(trial / 5.0 * normal(engine));
    std::vector<ExactTotal> totals{{}};
    for (const double term : terms) totals.push_back(ExactTotal::from_value(term, merge));
    std::set<double> values;
    std::set<double> naive_sums;
    for (int order = 0; order < 10; ++order) {
      values.insert(merge_in_random_order(totals, engine).get_value(merge));
      std::shuffle(terms.begin(), terms.end(), engine);
      naive_sums.insert(std::ranges::fold_left(terms, 0.0, std::plus()));
    }
    naive_sum_count += naive_sums.size();
    REQUIRE(values.size() == 1);

    const double largest = std::ranges::max(terms);
    long double sum = 0;
    for (const double term : terms) sum += merge == Merge::sum ? term : std::exp(term - largest);
    const long double expected =
        merge == Merge::sum ? sum : largest + (merge == Merge::maximum ? 0 : std::log(sum));
    CHECK_THAT(*values.begin(), Catch::Matchers::WithinRel(static_cast<double>(expected), 1e-13));
  }
  CHECK(naive_sum_count > 100);
}

TEST_CASE("a single total, and a sum of integers, are exact") {
  for (const double number : {0.0, 1.0, -0.1, 3e-200, -7e200, 0x1p53 - 1}) {
    CHECK(ExactTotal::from_value(number, Merge::sum).get_value(Merge::sum) == number);
  }
  CHECK((ExactTotal::from_value(0x1p52, Merge::sum) + ExactTotal::from_value(3, Merge::sum))
            .get_value(Merge::sum) == 0x1p52 + 3);
}

TEST_CASE("adding a row in place gives the bits of merging its terms") {
  const Merge merge = GENERATE(Merge::sum, Merge::maximum, Merge::log_sum_exp);
  std::mt19937 engine(2);
  std::normal_distribution<double> normal;
  for (const double spread : {0.0, 3.0, 40.0, 150.0}) {
    std::array<ExactTotal, kLanes> in_place;
    std::array<ExactTotal, kLanes> merged;
    for (int i = 0; i < 50; ++i) {
      DoubleRow row{};
      for (std::size_t lane = 0; lane < kLanes && i % 7 > 0; lane += 1 + engine() % 2) {
        row[lane] = normal(engine) * std::exp(spread * normal(engine));
      }
      ExactTotal::add(row, merge, in_place.data());
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        merged[lane] = merged[lane] + ExactTotal::from_value(row[lane], merge);
        REQUIRE(in_place[lane].bins == merged[lane].bins);
        REQUIRE(in_place[lane].get_value(merge) == merged[lane].get_value(merge));
      }
    }
  }
}
