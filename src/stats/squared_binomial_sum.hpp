#pragma once

#include <cstdint>
#include <vector>

#include "sotto/stats/null_law.hpp"

namespace sotto {

/// `count` independent terms weight * (X - trial_count / 2)^2, with X ~ Binomial(trial_count, 1/2).
struct SquaredBinomialSum {
  std::int64_t count = 0;
  std::int64_t trial_count = 0;
  std::int64_t weight = 1;

  bool operator==(const SquaredBinomialSum&) const = default;
};

/// Returns the exact rule for the sum of `terms` divided by `divisor`. Empty if computing the
/// distribution would cost more than simulating a threshold.
RuleForLevel make_squared_binomial_rule(std::vector<SquaredBinomialSum> terms, double divisor = 1);

}  // namespace sotto
