#include <algorithm>
#include <cmath>

#include "sotto/api.hpp"
#include "support/catch.hpp"

using namespace sotto;
using Catch::Matchers::WithinRel;

namespace {

double get_bound(const BoundsResult& result, std::string_view section_name, std::string_view name) {
  for (const BoundsSection& section : result.cells.at(0)) {
    for (const BoundsEntry& entry : section.entries) {
      if (section.name == section_name && entry.name == name) return std::get<double>(entry.value);
    }
  }
  return std::nan("");
}

}  // namespace

TEST_CASE("bounds agree with closed forms") {
  const Catalogue catalogue = Catalogue::standard();
  const BoundsResult normal =
      compute_bounds({.overrides = {"machines=100", "samples=5", "dimension=16"}}, catalogue);
  CHECK_THAT(get_bound(normal, "information", "trace"), WithinRel(5.0 * 16, 1e-12));
  const BoundsResult pair = compute_bounds({}, catalogue, {.p = {0.5, 0.5}, .q = {0.2, 0.8}});
  CHECK_THAT(get_bound(pair, "pair", "total_variation"), WithinRel(0.3, 1e-12));
  const BoundsResult channel =
      compute_bounds({}, catalogue, {.channel = InputFile("w.csv", "0.75,0.25\n0.25,0.75\n")});
  CHECK_THAT(get_bound(channel, "channel", "epsilon"), WithinRel(std::log(3.0), 1e-12));
  CHECK_THAT(
      get_input_error([&] { compute_bounds({}, catalogue, {.p = {0.5, 0.6}, .q = {1, 0}}); }),
      mentions("its sum is 1.1"));
}

TEST_CASE("the audit finds the epsilon of randomised response") {
  const StudyDefinition study{.overrides = {"model=discrete", "protocol=randomised-response",
                                            "machines=100", "dimension=4", "epsilon=1"}};
  const std::vector<AuditRecord> records =
      audit_privacy(study, Catalogue::standard(), {.draw_count = 20'000});
  REQUIRE(records.size() == 1);
  CHECK(records[0].verdict == AuditVerdict::not_refuted);
  CHECK_THAT(records[0].exact_epsilon, WithinRel(1.0, 1e-6));
  // The logarithm of the ratio of the counts has a standard error of 0.017.
  CHECK(records[0].epsilon_lower_bound > 0.85);
  CHECK(records[0].epsilon_lower_bound <= 1);
}

TEST_CASE("Fisher's method agrees with its closed form for two p-values") {
  const std::vector values{0.01, 0.2};
  const CombineOptions options{.methods = {"fisher"}};
  const double log_expected = std::log(0.002 * (1 - std::log(0.002)));
  for (const CombineResult& result :
       {combine_values(values, options), combine_table({"p.csv", "p\n0.01\n0.2\n"}, options)}) {
    REQUIRE(result.tests.size() == 1);
    CHECK(result.trial_count == 2);
    CHECK_THAT(result.tests[0].log_p_value, WithinRel(log_expected, 1e-10));
    CHECK(result.tests[0].rejects);
  }
  CHECK_THAT(get_input_error([] { combine_values(std::vector{0.5, 1.5}); }), mentions("values[1]"));
  CHECK_THAT(get_input_error([&] { combine_values(values, {}, std::vector{1.0}); }),
             mentions("2 values, but 1 weights"));
}
