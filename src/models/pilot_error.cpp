#include "models/pilot_error.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "models/pilot.hpp"
#include "stats/distributions.hpp"

namespace sotto {
namespace {

/// The variance of one row's influence on the logarithm of the squared length: the larger of its
/// sample value and its value for Gaussian data. The influence is -y^2, with y the whitened row's
/// component along the effect, plus sum_j w_j x_j^2 if the standardised columns x_j have known sds.
double estimate_influence_variance(const Pilot& pilot, const Eigen::VectorXd& effect,
                                   const Eigen::VectorXd& unit_effect, bool has_known_sds) {
  const auto row_count = static_cast<Eigen::Index>(pilot.row_count);
  const Eigen::Index dimension = effect.size();
  const Eigen::Map<const Eigen::MatrixXf> table(pilot.by_column.data(), row_count, dimension);
  Eigen::MatrixXd root;
  Eigen::VectorXd weights;
  double gaussian_variance = 2;
  if (has_known_sds) {
    std::vector<std::size_t> columns(dimension);
    std::ranges::iota(columns, 0);
    root = Eigen::MatrixXd::Map(pilot.whitening.compute_root_columns(columns).data(), dimension,
                                dimension);
    const std::vector<double> solved =
        pilot.whitening.whiten_vector({unit_effect.data(), pilot.dimension()});
    weights = effect.cwiseProduct(Eigen::VectorXd::Map(solved.data(), dimension));
    const Eigen::MatrixXd squared_correlations = (root * root).cwiseAbs2();
    gaussian_variance += 2 * weights.dot(squared_correlations * weights - 2 * effect.cwiseAbs2());
  }
  constexpr Eigen::Index kBlockRowCount = 1024;
  const double mean_influence = has_known_sds ? 0 : -1;
  double squared_deviations = 0;
  for (Eigen::Index first = 0; first < row_count; first += kBlockRowCount) {
    const Eigen::MatrixXd block =
        table.middleRows(first, std::min(kBlockRowCount, row_count - first)).cast<double>();
    Eigen::VectorXd influence = -(block * unit_effect).cwiseAbs2();
    if (has_known_sds) influence += Eigen::MatrixXd((block * root).cwiseAbs2()) * weights;
    squared_deviations += (influence.array() - mean_influence).square().sum();
  }
  return std::max(gaussian_variance, squared_deviations / static_cast<double>(row_count));
}

/// The result enters seeds, so it must not depend on the last bits of the math library.
double compute_rounded_root(double ratio) {
  return static_cast<float>(std::sqrt(ratio));
}

}  // namespace

PilotError estimate_pilot_error(const Pilot& pilot, std::span<const double> effect,
                                bool has_known_sds) {
  const std::vector<double> whitened = pilot.whitening.whiten_vector(effect);
  const auto unit_effect = Eigen::VectorXd::Map(whitened.data(), std::ssize(whitened));
  const double length = unit_effect.stableNorm();
  if (length == 0 || (has_known_sds && effect.size() == 1)) return {};

  const auto row_count = static_cast<double>(pilot.row_count);
  const double residual_degrees = row_count - static_cast<double>(effect.size());
  const double influence_variance = estimate_influence_variance(
      pilot, Eigen::VectorXd::Map(effect.data(), std::ssize(effect)) / length, unit_effect / length,
      has_known_sds);
  const double log_variance = 2 / residual_degrees + (influence_variance - 2) / (row_count - 1);
  const double degrees = std::max(1.0, 2 / log_variance);
  const double median = chi_square_quantile(degrees, 0.5);
  const double divisor = has_known_sds ? chi_square_quantile(row_count - 1, 0.5) : row_count;
  return {compute_rounded_root(chi_square_quantile(residual_degrees, 0.5) / divisor),
          compute_rounded_root(chi_square_quantile(degrees, 0.025) / median),
          compute_rounded_root(chi_square_quantile(degrees, 0.975) / median)};
}

}  // namespace sotto
