#include "theory/contraction.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace sotto {

ChannelContraction::ChannelContraction(const std::vector<std::vector<double>>& by_output)
    : inputs(static_cast<double>(by_output.at(0).size())) {
  const Eigen::Index symbol_count = std::ssize(by_output.front());
  Eigen::MatrixXd differences = Eigen::MatrixXd::Zero(symbol_count / 2, std::ssize(by_output));
  for (Eigen::Index y = 0; y < differences.cols(); ++y) {
    const Eigen::Map<const Eigen::VectorXd> column(by_output[y].data(), symbol_count);
    const double root = std::sqrt(column.sum());
    if (root == 0) continue;
    outputs += 1;
    epsilon = std::max(epsilon, std::log(column.maxCoeff()) - std::log(column.minCoeff()));
    for (Eigen::Index i = 0; i < differences.rows(); ++i) {
      differences(i, y) = (column(2 * i) - column(2 * i + 1)) / root;
    }
  }
  const Eigen::MatrixXd h = differences * differences.transpose();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(h, Eigen::EigenvaluesOnly);
  norms = {h.trace(), h.norm(), solver.eigenvalues().maxCoeff()};
  matrix.reserve(h.rows());
  for (const auto& row : h.rowwise()) matrix.emplace_back(row.begin(), row.end());
}

}  // namespace sotto
