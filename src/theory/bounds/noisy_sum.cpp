#include <algorithm>
#include <cmath>
#include <vector>

#include "stats/distributions.hpp"
#include "theory/testing_bounds.hpp"

namespace sotto {
namespace {

/// A distribution on the points i * `step`, for |i| <= get_half_width(), with its derivative in the
/// mean f.
struct LatticeDistribution {
  struct Point {
    double probability = 0;
    double derivative = 0;
  };

  LatticeDistribution(double spacing, std::size_t half_width)
      : step(spacing), points(2 * half_width + 1) {}

  [[nodiscard]] std::size_t get_half_width() const { return points.size() / 2; }

  /// Returns the distribution with twice the step. Splitting the mass of odd points preserves the
  /// mean.
  [[nodiscard]] LatticeDistribution coarsen() const {
    LatticeDistribution result(2 * step, (get_half_width() + 1) / 2);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::size_t shifted_index = i + get_half_width() % 2;
      for (const std::size_t coarse_index : {shifted_index / 2, (shifted_index + 1) / 2}) {
        result.points[coarse_index].probability += points[i].probability / 2;
        result.points[coarse_index].derivative += points[i].derivative / 2;
      }
    }
    return result;
  }

  /// Returns the distribution without negligible tails, coarsened enough for another convolution.
  [[nodiscard]] LatticeDistribution compact() const {
    LatticeDistribution result = *this;
    const auto is_kept = [](const Point& point) { return point.probability > 1e-20; };
    const auto trimmed_count = std::ranges::find_if(points, is_kept) - points.begin();
    result.points.assign(points.begin() + trimmed_count, points.end() - trimmed_count);
    while (result.get_half_width() > 512) result = result.coarsen();
    return result;
  }

  double step;
  std::vector<Point> points;
};

LatticeDistribution convolve(LatticeDistribution a, LatticeDistribution b) {
  while (a.step < b.step) a = a.coarsen();
  while (b.step < a.step) b = b.coarsen();
  LatticeDistribution sum(a.step, a.get_half_width() + b.get_half_width());
  for (std::size_t i = 0; i < a.points.size(); ++i) {
    const auto [probability, derivative] = a.points[i];
    for (std::size_t j = 0; j < b.points.size(); ++j) {
      sum.points[i + j].probability += probability * b.points[j].probability;
      sum.points[i + j].derivative +=
          probability * b.points[j].derivative + derivative * b.points[j].probability;
    }
  }
  return sum;
}

/// Discretises a symmetric distribution. `upper_tail` returns the probability above x > 0, and its
/// derivative.
template <class Tail>
LatticeDistribution discretize_symmetric(double step, std::size_t half_width, Tail upper_tail) {
  LatticeDistribution distribution(step, half_width);
  LatticeDistribution::Point outer;
  for (std::size_t i = half_width; i > 0; --i) {
    const LatticeDistribution::Point inner = upper_tail((static_cast<double>(i) - 0.5) * step);
    distribution.points[half_width + i] = {inner.probability - outer.probability,
                                           inner.derivative - outer.derivative};
    distribution.points[half_width - i] = {inner.probability - outer.probability,
                                           outer.derivative - inner.derivative};
    outer = inner;
  }
  distribution.points[half_width].probability = 1 - 2 * outer.probability;
  return distribution;
}

}  // namespace

double compute_noisy_sum_information(std::int64_t sample_size, double clip, double gain,
                                     AddedNoiseDistribution noise) {
  using Point = LatticeDistribution::Point;
  LatticeDistribution terms = discretize_symmetric(std::min(clip, 9.0) / 512, 512, [](double x) {
    return Point{normal_cdf(-x), normal_density(x)};
  });
  LatticeDistribution sum(terms.step, 0);
  sum.points[0].probability = 1;
  for (std::int64_t remaining = sample_size; remaining > 0; remaining /= 2) {
    if (remaining % 2 == 1) sum = convolve(sum, terms).compact();
    if (remaining > 1) terms = convolve(terms, terms).compact();
  }
  while (sum.step * gain < 1.0 / 1024) sum = sum.coarsen();
  const auto half_width = static_cast<std::size_t>(std::ceil(25 / (sum.step * gain)));
  const LatticeDistribution added = discretize_symmetric(sum.step, half_width, [&](double x) {
    return Point{noise == AddedNoiseDistribution::laplace ? std::exp(-gain * x) / 2
                                                          : normal_cdf(-gain * x)};
  });
  double information = 0;
  for (const auto& [probability, derivative] : convolve(sum, added).points) {
    if (probability > 0) information += derivative * derivative / probability;
  }
  return information;
}

}  // namespace sotto
