#include "models/tilting.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sotto {
namespace {

constexpr int kMaxTiltIterations = 200;
constexpr int kMaxStepHalvings = 60;
/// The tolerance on the error of the mean. It exceeds the rounding of the table, which is in single
/// precision, so that a mean on the boundary of the convex hull counts as feasible.
constexpr double kRelativeMeanTolerance = 1e-5;
constexpr double kAbsoluteMeanTolerance = 1e-13;
constexpr double kObjectiveRounding = 1e-12;

/// The convex objective ln sum_i exp(theta . (x_i - mean)), evaluated at one `theta`.
struct TiltPoint {
  TiltPoint(const Eigen::MatrixXd& table, const Eigen::VectorXd& mean, Eigen::VectorXd parameter)
      : theta(std::move(parameter)), probabilities(table * theta) {
    const double max_score = probabilities.maxCoeff();
    probabilities = (probabilities.array() - max_score).exp();
    const double sum = probabilities.sum();
    probabilities /= sum;
    max_exponent = max_score - theta.dot(mean);
    objective = max_exponent + std::log(sum);
  }

  Eigen::VectorXd theta;
  Eigen::VectorXd probabilities;
  double max_exponent;
  double objective;
};

}  // namespace

Tilting::Tilting(const Pilot& pilot, const Eigen::MatrixXd& root_columns)
    : table_(static_cast<Eigen::Index>(pilot.row_count), root_columns.cols()),
      initial_factorization_(root_columns.transpose() * root_columns) {
  const Eigen::Map<const Eigen::MatrixXf> whitened(pilot.by_column.data(), table_.rows(),
                                                   root_columns.rows());
  constexpr Eigen::Index kBlockRowCount = 1024;
  for (Eigen::Index first = 0; first < table_.rows(); first += kBlockRowCount) {
    const Eigen::Index count = std::min(kBlockRowCount, table_.rows() - first);
    const Eigen::MatrixXd block = whitened.middleRows(first, count).cast<double>();
    table_.middleRows(first, count) = block * root_columns;
  }
  const Eigen::RowVectorXd rounding_bias = table_.colwise().mean();
  table_.rowwise() -= rounding_bias;
}

// Damped Newton iteration, which keeps its Hessian while each step cuts the error to a quarter.
std::optional<Eigen::VectorXd> Tilting::compute_probabilities(const Eigen::VectorXd& mean) const {
  const double tolerance = kRelativeMeanTolerance * mean.norm() + kAbsoluteMeanTolerance;
  Eigen::LDLT<Eigen::MatrixXd> factorization = initial_factorization_;
  TiltPoint point(table_, mean, Eigen::VectorXd::Zero(mean.size()));
  double previous_error = 0;
  for (int iteration = 0; iteration < kMaxTiltIterations; ++iteration) {
    const Eigen::VectorXd tilted_mean = table_.transpose() * point.probabilities;
    const Eigen::VectorXd gradient = tilted_mean - mean;
    const double error = gradient.norm();
    if (error <= tolerance) return std::move(point.probabilities);
    // Theta is then the normal of a hyperplane that separates `mean` from every row.
    if (point.max_exponent < -tolerance * point.theta.norm()) return {};
    if (iteration > 0 && error > previous_error / 4) {
      const Eigen::MatrixXd deviations = point.probabilities.cwiseSqrt().asDiagonal() *
                                         (table_.rowwise() - tilted_mean.transpose());
      Eigen::MatrixXd hessian = deviations.transpose() * deviations;
      hessian.diagonal().array() += kObjectiveRounding;
      factorization.compute(hessian);
    }
    previous_error = error;
    Eigen::VectorXd step = -factorization.solve(gradient);
    for (int halving_count = 0;; ++halving_count, step /= 2) {
      if (halving_count == kMaxStepHalvings) return {};
      TiltPoint next(table_, mean, point.theta + step);
      if (next.objective <= point.objective + gradient.dot(step) / 4 + kObjectiveRounding) {
        point = std::move(next);
        break;
      }
    }
  }
  return {};
}

}  // namespace sotto
