#include "stats/squared_binomial_sum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace sotto {
namespace {

/// The limit on lattice points times the support sizes of all terms. It costs about as much as
/// 10,000 repetitions of the smallest designs.
constexpr double kMaxProducts = 1e6;
/// Far below the minimum level, while its square is not subnormal, which would be slow.
constexpr double kNegligibleProbability = 1e-150;

/// In units of 1/4, a term is weight * (2 X - trial_count)^2. That is weight for an odd trial_count
/// and 0 for an even one, plus a multiple of the spacing returned.
std::int64_t get_spacing(const SquaredBinomialSum& term) {
  return term.weight * (term.trial_count % 2 == 0 ? 4 : 8);
}

std::int64_t compute_lattice_step(const std::vector<SquaredBinomialSum>& terms) {
  std::int64_t step = 0;
  for (const SquaredBinomialSum& term : terms) step = std::gcd(step, get_spacing(term));
  return step;
}

/// Convolves `probabilities`, a pmf on the lattice of spacing `step`, with one copy of `term`.
std::vector<double> convolve_term(const std::vector<double>& probabilities,
                                  const SquaredBinomialSum& term, std::int64_t step) {
  const auto get_offset = [&](std::int64_t gap) {
    return term.weight * (gap * gap - term.trial_count % 2) / step;
  };
  std::vector<double> next(probabilities.size() + get_offset(term.trial_count));
  double probability = std::ldexp(1.0, -static_cast<int>(term.trial_count));
  for (std::int64_t success_count = 0; 2 * success_count <= term.trial_count; ++success_count) {
    const std::int64_t gap = term.trial_count - 2 * success_count;
    const double two_sided_probability = gap == 0 ? probability : 2 * probability;
    double* const shifted = &next[get_offset(gap)];
    for (std::size_t i = 0; i < probabilities.size(); ++i)
      shifted[i] += two_sided_probability * probabilities[i];
    probability *= static_cast<double>(term.trial_count - success_count) /
                   static_cast<double>(success_count + 1);
  }
  std::ranges::replace_if(next, [](double value) { return value < kNegligibleProbability; }, 0.0);
  return next;
}

/// Returns the upper tail probability at each lattice point, followed by 0.
const std::vector<double>& compute_tails(const std::vector<SquaredBinomialSum>& terms) {
  // A cell queries many levels, and neighbouring cells often have the same null distribution.
  thread_local std::pair<std::vector<SquaredBinomialSum>, std::vector<double>> cache;
  if (cache.first == terms) return cache.second;
  std::vector<double> probabilities{1};
  const std::int64_t step = compute_lattice_step(terms);
  for (const SquaredBinomialSum& term : terms) {
    for (std::int64_t i = 0; i < term.count; ++i)
      probabilities = convolve_term(probabilities, term, step);
  }
  probabilities.push_back(0);
  std::partial_sum(probabilities.rbegin(), probabilities.rend(), probabilities.rbegin());
  cache = {terms, std::move(probabilities)};
  return cache.second;
}

}  // namespace

RuleForLevel make_squared_binomial_rule(std::vector<SquaredBinomialSum> terms, double divisor) {
  std::erase_if(terms, [](const SquaredBinomialSum& term) { return term.count == 0; });
  const auto step = static_cast<double>(compute_lattice_step(terms));
  double min_sum = 0;
  double point_count = 1;
  double support_size = 0;
  for (const SquaredBinomialSum& term : terms) {
    const auto count = static_cast<double>(term.count);
    const auto trial_count = static_cast<double>(term.trial_count);
    const double weights = count * static_cast<double>(term.weight);
    min_sum += weights * std::fmod(trial_count, 2);
    point_count += weights * (trial_count * trial_count - std::fmod(trial_count, 2)) / step;
    support_size += count * (std::floor(trial_count / 2) + 1);
  }
  if (terms.empty() || point_count * support_size > kMaxProducts) return {};
  return [terms = std::move(terms), min_sum, step, divisor](double level) {
    const std::vector<double>& tails = compute_tails(terms);
    // The last point whose tail is above the level; rounding may leave none at a level near 1.
    const auto beyond =
        std::lower_bound(tails.begin() + 1, tails.end(), level, std::greater<double>());
    const auto point = static_cast<double>(beyond - tails.begin() - 1);
    return RejectionRule{(min_sum + step * point) / 4 / divisor,
                         std::min(1.0, (level - *beyond) / (*(beyond - 1) - *beyond))};
  };
}

}  // namespace sotto
