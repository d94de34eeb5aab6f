#pragma once

#include <functional>

namespace sotto {

/// Rejects when the statistic exceeds `threshold`, and with `tie_rejection_probability` when they
/// are equal.
struct RejectionRule {
  double threshold = 0;
  double tie_rejection_probability = 0;
};

/// Returns the rejection rule at significance `level`. For a known null distribution, its size is
/// exactly `level`.
using RuleForLevel = std::function<RejectionRule(double level)>;

/// Returns the rule for a statistic whose null distribution is `scale` times a chi-square with
/// `degrees` degrees of freedom.
RuleForLevel make_chi_square_rule(double degrees, double scale = 1);
/// Returns the rule for a statistic whose null distribution is N(0, `variance`).
RuleForLevel normal_null(double variance);
/// Returns the rule for a statistic whose null distribution is |N(0, `variance`)|.
RuleForLevel make_absolute_normal_rule(double variance);
/// Returns the rule for the statistic |X - `trial_count` / 2|, where X is Binomial(`trial_count`,
/// 1/2) under the null.
RuleForLevel make_symmetric_binomial_rule(double trial_count);

}  // namespace sotto
