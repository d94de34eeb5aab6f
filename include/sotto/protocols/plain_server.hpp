#pragma once

#include <Eigen/Core>
#include <functional>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// Vectorises `statistic`, which maps the `totals` of one repetition to a number that rejects when
/// large.
Statistic plain_statistic(std::function<double(const Eigen::VectorXd& totals)> statistic);

/// Vectorises `estimator`, which maps the `totals` of one repetition to a finite vector of the
/// model's dimension.
Estimator plain_estimator(std::function<Eigen::VectorXd(const Eigen::VectorXd& totals)> estimator);

}  // namespace sotto
