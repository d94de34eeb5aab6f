#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cstddef>
#include <optional>
#include <span>

#include "models/pilot.hpp"

namespace sotto {

/// Exponential tilting of a pilot's rows on some of its columns: of all distributions on the rows
/// that give those columns a requested mean, the nearest to uniform in relative entropy.
class Tilting {
 public:
  /// `root_columns` are the columns of R^(1/2) that belong to the tilted columns.
  Tilting(const Pilot& pilot, const Eigen::MatrixXd& root_columns);

  /// The probability of each row, for a `mean` in standard deviations from the pilot's. Empty if
  /// `mean` is outside the convex hull of the rows.
  [[nodiscard]] std::optional<Eigen::VectorXd> compute_probabilities(
      const Eigen::VectorXd& mean) const;

 private:
  /// The tilted columns, standardised.
  Eigen::MatrixXd table_;
  /// The factorisation of their correlation matrix, which is the Hessian at the uniform
  /// distribution.
  Eigen::LDLT<Eigen::MatrixXd> initial_factorization_;
};

}  // namespace sotto
