#include "sotto/protocols/additions.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "sotto/protocols/by_column.hpp"
#include "support/catch.hpp"

using namespace sotto;

namespace {

/// Returns the design of a protocol named "mine" with this `statistic` and `estimator`, after
/// add_protocol() has guarded it.
Design plan_extension(const Statistic& statistic, const Estimator& estimator) {
  Catalogue catalogue;
  add_protocol(catalogue, {"mine", "", {}, [=](const Setting& setting) {
                             Design design =
                                 setting.design({setting.dealt(2), sign_bit()}, statistic);
                             design.estimator = estimator;
                             return design;
                           }});
  Parameters parameters(Values{{"machines", 4.0}, {"samples", 1.0}});
  return catalogue.protocol("mine").plan({parameters, 2});
}

}  // namespace

TEST_CASE("add_protocol preserves the type and members of a ColumnSum and a ColumnEstimator") {
  const auto get_first = [](std::int64_t /*first*/, auto totals) { return totals[0]; };
  const auto copy_totals = [](std::int64_t /*first*/, auto totals, auto estimate) {
    std::ranges::copy(totals, estimate.begin());
  };
  const Design design =
      plan_extension({ColumnSum{get_first, 4}, make_describer("first")},
                     {ColumnEstimator{copy_totals, {3, "clip"}}, make_describer("copy")});
  const std::array totals{DoubleRow::all(6), DoubleRow::all(1)};

  CHECK(design.parts.at(0).target<ColumnSum>() != nullptr);
  CHECK(design.parts[0](totals)[0] == 1.5);
  CHECK(design.parts[0].get_describer() != nullptr);

  const auto* estimator = design.estimator.target<ColumnEstimator>();
  REQUIRE(estimator != nullptr);
  CHECK(estimator->limit.value == 3);
  CHECK(estimator->limit.key == "clip");
  CHECK(design.estimator.get_describer() != nullptr);
  std::array<DoubleRow, 2> estimate{};
  design.estimator(totals, estimate);
  CHECK(estimate[0][0] == 6);
  CHECK(estimate[1][0] == 1);
}

TEST_CASE("an exception from an extension's statistic or estimator names the protocol") {
  const auto throw_error = [](auto... /*arguments*/) -> DoubleRow {
    throw std::domain_error("failure");
  };
  const char* expected = "the protocol 'mine': failure";
  const std::array<DoubleRow, 2> totals{};
  std::array<DoubleRow, 2> estimate{};

  const Design plain = plan_extension(throw_error, throw_error);
  CHECK_THROWS_WITH(plain.parts.at(0)(totals), expected);
  CHECK_THROWS_WITH(plain.estimator(totals, estimate), expected);

  // The engines call the members directly.
  const Design by_column = plan_extension(ColumnSum{throw_error}, ColumnEstimator{throw_error});
  const auto* statistic = by_column.parts.at(0).target<ColumnSum>();
  const auto* estimator = by_column.estimator.target<ColumnEstimator>();
  REQUIRE(statistic != nullptr);
  REQUIRE(estimator != nullptr);
  CHECK_THROWS_WITH(statistic->terms(0, totals), expected);
  CHECK_THROWS_WITH(estimator->entries(0, totals, estimate), expected);
}
