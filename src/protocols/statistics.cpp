#include "sotto/protocols/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "sotto/protocols/by_column.hpp"
#include "stats/squared_binomial_sum.hpp"

namespace sotto {

Description describe_sum_of_squares(Description centres, Description weights) {
  return Description::make_typed(
      "sum_of_squares", {{"centres", std::move(centres)}, {"weights", std::move(weights)}});
}

Statistic the_total() {
  return {[](std::span<const DoubleRow> totals) { return totals[0]; }, make_describer("total")};
}

Statistic make_function_of_total(ScalarFunction function) {
  const auto describe = [function] {
    return Description::make_typed("function_of_total", {{"function", function.describe()}});
  };
  return {[function = std::move(function)](std::span<const DoubleRow> totals) {
            return lanewise(std::cref(function), totals[0]);
          },
          describe};
}

Statistic distance_from(double centre) {
  return {[=](std::span<const DoubleRow> totals) {
            return lanewise([=](double x) { return std::abs(x - centre); }, totals[0]);
          },
          [=] { return Description::make_typed("distance", {{"centre", centre}}); }};
}

Statistic squares_about(double centre) {
  return {[=](std::span<const DoubleRow> totals) { return sum_of_squares(totals, centre); },
          [=] { return describe_sum_of_squares(centre, 1); }};
}

// The first columns have one contributor more than the rest. Over a common denominator the
// numerator is an integer of quarters, so ties are not lost to rounding.
Statistic make_normalised_squares(const View& view, std::int64_t machine_count, double centre) {
  const auto base_count =
      static_cast<double>(view.count_contributors(view.columns - 1, machine_count));
  const double divisor = std::max(base_count, 1.0) * (base_count + 1);
  const std::int64_t remainder_column_count = view.count_remainder_columns(machine_count);
  const auto describe = [=, column_count = view.columns] {
    if (remainder_column_count == 0)
      return describe_sum_of_squares(base_count * centre, (base_count + 1) / divisor);
    const std::array counts{static_cast<double>(remainder_column_count),
                            static_cast<double>(column_count - remainder_column_count)};
    const std::array centres{(base_count + 1) * centre, base_count * centre};
    const std::array weights{1 / (base_count + 1), base_count > 0 ? 1 / base_count : 0};
    return describe_sum_of_squares(Description::make_runs(centres, counts),
                                   Description::make_runs(weights, counts));
  };
  if (remainder_column_count == 0 && view.columns <= kColumnBlockSize) {
    return {[=](std::span<const DoubleRow> totals) {
              return sum_of_squares(totals, base_count * centre, {base_count + 1, divisor});
            },
            describe};
  }
  const auto terms = [=](std::int64_t first, std::span<const DoubleRow> totals) {
    const std::size_t split =
        std::clamp<std::int64_t>(remainder_column_count - first, 0, std::ssize(totals));
    const DoubleRow squares = sum_of_squares(totals.first(split), (base_count + 1) * centre);
    if (base_count == 0) return squares;
    return lanewise([=](double a, double b) { return a * base_count + b * (base_count + 1); },
                    squares, sum_of_squares(totals.subspan(split), base_count * centre));
  };
  return {ColumnSum{terms, divisor}, describe};
}

RuleForLevel make_normalised_squares_rule(const View& view, std::int64_t machine_count) {
  const std::int64_t remainder_column_count = view.count_remainder_columns(machine_count);
  const auto base_count =
      static_cast<std::int64_t>(view.count_contributors(view.columns - 1, machine_count));
  if (base_count == 0) return {};
  const auto divisor = static_cast<double>(base_count) * static_cast<double>(base_count + 1);
  return make_squared_binomial_rule(
      {{remainder_column_count, base_count + 1, base_count},
       {view.columns - remainder_column_count, base_count, base_count + 1}},
      divisor);
}

Statistic make_slice_statistic(std::size_t first, std::size_t count, Statistic statistic) {
  const auto inner = std::make_shared<const Statistic>(std::move(statistic));
  return {[=](std::span<const DoubleRow> totals) { return (*inner)(totals.subspan(first, count)); },
          [=] {
            return Description::make_typed(
                "slice", {{"first", first}, {"count", count}, {"statistic", inner->describe()}});
          }};
}

}  // namespace sotto
