#include "study/questions/mean_loss.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "stats/distributions.hpp"

namespace sotto {
namespace {

constexpr double kInfiniteLimit = std::numeric_limits<double>::infinity();
/// Above this skewness of the sample mean, Student's upper limit covers too rarely.
constexpr double kMaxStudentSkewness = 0.1;

/// The upper 2.5% point of Student's t: Abramowitz and Stegun 26.7.5, within 0.2% from 3 degrees.
double compute_student_quantile(double degrees) {
  if (degrees < 3) return degrees == 1 ? 12.706 : 4.303;
  const double x = 1 / degrees;
  return kIntervalScore + x * (2.37227 + x * (2.8225 + x * (2.55585 + x * 1.58953)));
}

/// The expected size of a loss above the largest, if the tail is Pareto's with Hill's index,
/// inflated for its noise. Reorders `losses`.
double extrapolate_next_loss(std::vector<double>& losses) {
  const auto tail_size =
      std::min(static_cast<std::ptrdiff_t>(std::clamp(std::sqrt(losses.size()) / 2, 4.0, 32.0)),
               std::ssize(losses) - 1);
  std::ranges::partial_sort(losses, losses.begin() + tail_size + 1, std::greater());
  if (losses[tail_size] == 0) return kInfiniteLimit;
  double log_excess = 0;
  for (std::ptrdiff_t i = 0; i < tail_size; ++i)
    log_excess += std::log(losses[i] / losses[tail_size]);
  const auto size = static_cast<double>(tail_size);
  const double tail_index = log_excess / size * (1 + 2 / size);
  return tail_index < 1 ? losses[0] / (1 - tail_index) : kInfiniteLimit;
}

/// The 97.5% quantile of the mean under uniform Dirichlet weights, with one more loss, by a gamma
/// distribution with its two moments. The `count` losses have mean 1 and `sum_of_squares` about it.
double compute_dirichlet_limit(double count, double sum_of_squares, double next_loss) {
  if (std::isinf(next_loss)) return kInfiniteLimit;
  const double mean = (count + next_loss) / (count + 1);
  const double variance = (sum_of_squares + std::pow(next_loss - 1, 2) * count / (count + 1)) /
                          ((count + 1) * (count + 2));
  return variance / (2 * mean) * chi_square_upper_quantile(2 * mean * mean / variance, 0.025);
}

}  // namespace

Estimate estimate_mean_loss(std::vector<double> losses) {
  const auto count = static_cast<double>(losses.size());
  double mean = 0;
  for (const double loss : losses) mean += loss / count;
  if (count == 1) return {mean, 0, kInfiniteLimit};
  if (mean == 0) return {};
  double sum_of_squares = 0;
  double sum_of_cubes = 0;
  for (const double loss : losses) {
    const double deviation = loss / mean - 1;
    sum_of_squares += deviation * deviation;
    sum_of_cubes += deviation * deviation * deviation;
  }
  // Losses are positive and skewed, so the interval is Student's for the logarithm of their mean.
  const double factor = std::exp(compute_student_quantile(count - 1) *
                                 std::sqrt(sum_of_squares / count / (count - 1)));
  double high_factor = factor;
  if (sum_of_cubes > kMaxStudentSkewness * std::pow(sum_of_squares, 1.5)) {
    const double next_loss = extrapolate_next_loss(losses) / mean;
    high_factor = std::max(factor, compute_dirichlet_limit(count, sum_of_squares, next_loss));
  }
  return {mean, mean / factor, mean * high_factor};
}

}  // namespace sotto
