#pragma once

#include <cstdint>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// Returns the statistic T, the only total.
Statistic the_total();
/// Returns the statistic `function`(T) of the only total T.
Statistic make_function_of_total(ScalarFunction function);
/// Returns the statistic |T - `centre`| of the only total T.
Statistic distance_from(double centre);
/// Returns the sum over the totals T_i of (T_i - `centre`)^2.
Statistic squares_about(double centre);
/// Returns the sum of (T_i - m_i * `centre`)^2 / m_i over the columns of `view` to which m_i > 0 of
/// the `machine_count` machines contribute. For integer totals, ties are exact.
Statistic make_normalised_squares(const View& view, std::int64_t machine_count, double centre = 0);
/// Returns the exact rejection rule of make_normalised_squares(`view`, `machine_count`, 0.5) for
/// Bernoulli(1/2) messages; empty if it is too expensive.
RuleForLevel make_normalised_squares_rule(const View& view, std::int64_t machine_count);
/// Returns `statistic` applied to the `count` totals from index `first`.
Statistic make_slice_statistic(std::size_t first, std::size_t count, Statistic statistic);

/// Describes the sum of `weights[i]` * (T_i - `centres[i]`)^2, where both arguments describe
/// vectors.
Description describe_sum_of_squares(Description centres, Description weights);

}  // namespace sotto
