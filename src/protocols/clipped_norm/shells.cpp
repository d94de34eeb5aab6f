#include "protocols/clipped_norm/shells.hpp"

#include <algorithm>
#include <boost/math/distributions/non_central_chi_squared.hpp>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <utility>

#include "protocols/clipped_norm/saddlepoint.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto::clipped_norm {
namespace {

/// The distribution of |Z|^2 - V.
class DifferenceDistribution {
 public:
  DifferenceDistribution(double dimension, double noncentrality)
      : dimension_(dimension),
        noncentrality_(noncentrality),
        deviation_(2 * std::sqrt(dimension + noncentrality)) {
    // The smaller of the two is integrated out by the trapezoid rule in its logarithm.
    const double shape = dimension / 2;
    const double step = std::min(0.3, 0.4 / std::sqrt(shape));
    for (const double side : {1.0, -1.0}) {
      for (double u = side * step / 2; shape * (std::expm1(u) - u) < 36; u += side * step) {
        const double v = dimension * std::exp(u);
        nodes_.push_back(
            {v, step * v * compute_density(0, v), step * v * compute_density(noncentrality, v)});
      }
    }
  }

  /// Returns the probability that `sign` times the difference is in [`low`, `high`], and the
  /// conditional cumulants.
  [[nodiscard]] std::pair<double, Cumulants> integrate_interval(double sign, double low,
                                                                double high) const {
    using Rule = boost::math::quadrature::gauss<double, 10>;
    const double half_width = 9 * deviation_ + 70;
    low = std::max(low, sign * noncentrality_ - half_width);
    high = std::min(high, sign * noncentrality_ + half_width);
    if (low >= high) return {};
    const double centre = std::clamp(sign * noncentrality_, low, high);
    double probability = 0;
    std::array<double, 4> moments{};
    // Panels shrink towards 0, where the density has a cusp or a pole in few dimensions.
    for (double panel_end = high; panel_end > low;) {
      const double halved = panel_end > 1e-8 * deviation_ ? panel_end / 2 : 0;
      const double panel_start = std::max({low, panel_end - deviation_, halved});
      for (std::size_t i = 0; i < 2 * Rule::abscissa().size(); ++i) {
        const double offset = Rule::abscissa()[i / 2] * (i % 2 == 0 ? 1 : -1);
        const double y = std::lerp(panel_start, panel_end, (1 + offset) / 2);
        double term = Rule::weights()[i / 2] * (panel_end - panel_start) / 2 *
                      compute_difference_density(sign, y);
        probability += term;
        for (double& moment : moments)
          moment += term *= sign * (y - centre) / std::sqrt(dimension_);
      }
      panel_end = panel_start;
    }
    if (probability < 1e-100) return {};
    for (double& moment : moments) moment /= probability;
    Cumulants cumulants = Cumulants::from_moments(moments);
    cumulants.mean += sign * centre / std::sqrt(dimension_);
    return {probability, cumulants};
  }

 private:
  struct Node {
    double value;
    double central_weight;
    double noncentral_weight;
  };

  [[nodiscard]] double compute_density(double noncentrality, double x) const {
    namespace math = boost::math;
    using DoublePolicy = math::policies::policy<math::policies::promote_double<false>>;
    if (noncentrality == 0)
      return math::gamma_p_derivative(dimension_ / 2, x / 2, DoublePolicy()) / 2;
    if (noncentrality > kMaxExactNoncentrality) {
      return Saddlepoint(dimension_, noncentrality, x).compute_density();
    }
    return pdf(
        math::non_central_chi_squared_distribution<double, DoublePolicy>(dimension_, noncentrality),
        x);
  }

  [[nodiscard]] double compute_difference_density(double sign, double magnitude) const {
    double sum = 0;
    for (const Node& node : nodes_) {
      sum += sign > 0
                 ? node.central_weight * compute_density(noncentrality_, node.value + magnitude)
                 : node.noncentral_weight * compute_density(0, node.value + magnitude);
    }
    return sum;
  }

  double dimension_;
  double noncentrality_;
  double deviation_;
  std::vector<Node> nodes_;
};

}  // namespace

Shells::Shells(double dimension, double noncentrality, std::vector<double> clips)
    : clips_(std::move(clips)) {
  const DifferenceDistribution difference(dimension, noncentrality);
  for (std::size_t k = 0; k <= clips_.size(); ++k) {
    const double low = k == clips_.size() ? 0 : clips_[k] * std::sqrt(dimension);
    const double high = k == 0 ? HUGE_VAL : clips_[k - 1] * std::sqrt(dimension);
    for (const double sign : {1.0, -1.0}) {
      const auto [probability, cumulants] = difference.integrate_interval(sign, low, high);
      if (probability > 0) shells_.push_back({k, sign, probability, cumulants});
    }
  }
  conditional_probabilities_.resize(shells_.size());
  double remaining = 0;
  for (std::size_t i = shells_.size(); i-- > 0;) {
    remaining += shells_[i].probability;
    conditional_probabilities_[i] = shells_[i].probability / remaining;
  }
}

void Shells::draw(Stream& data, double machine_count, std::span<DoubleRow> sums) const {
  std::vector<FloatRow> scores(shells_.size());
  draw_normals(data, scores);
  std::vector<DoubleRow> inner_sums(clips_.size() + 1);
  std::vector<DoubleRow> signed_counts(clips_.size() + 1);
  DoubleRow remaining = DoubleRow::all(machine_count);
  for (std::size_t i = 0; i < shells_.size(); ++i) {
    const Shell& shell = shells_[i];
    DoubleRow counts = DoubleRow::all(conditional_probabilities_[i]);
    draw_binomials(data, {&remaining, 1}, {&counts, 1}, {&counts, 1});
    remaining = lanewise(std::minus(), remaining, counts);
    const auto shell_sum = [&](double count, double score) {
      Cumulants sum;
      sum.add(shell.cumulants, count);
      return sum.quantile(score);
    };
    inner_sums[shell.first_clipped_level] += lanewise(shell_sum, counts, scores[i]);
    signed_counts[shell.first_clipped_level] +=
        lanewise([&](double n) { return shell.sign * n; }, counts);
  }
  for (std::size_t k = 1; k < sums.size(); ++k) signed_counts[k] += signed_counts[k - 1];
  for (std::size_t k = sums.size(); k-- > 0;) {
    sums[k] =
        lanewise([&](double sum, double signed_count) { return sum + clips_[k] * signed_count; },
                 inner_sums[k + 1], signed_counts[k]);
    inner_sums[k] += inner_sums[k + 1];
  }
}

}  // namespace sotto::clipped_norm
