#include "models/whitening.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace sotto {
namespace {

/// Below this, an eigenvalue is indistinguishable from 0 for a matrix that was saved as text.
constexpr double kMinEigenvalue = 1e-9;

Eigen::Map<const Eigen::MatrixXd> map_matrix(std::span<const double> entries, std::size_t columns) {
  const auto count = static_cast<Eigen::Index>(columns);
  return {entries.data(), std::ssize(entries) / count, count};
}

std::vector<double> copy_entries(const Eigen::MatrixXd& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

}  // namespace

void fix_block_sizes() {
  Eigen::setCpuCacheSizes(32 << 10, 256 << 10, 2 << 20);
}

std::vector<double> compute_mean_products(std::span<const double> columns, std::size_t count) {
  fix_block_sizes();
  const auto table = map_matrix(columns, count);
  const Eigen::MatrixXd products = table.transpose() * table;
  return copy_entries(products / static_cast<double>(table.rows()));
}

Whitening::Whitening(std::span<const double> matrix, std::size_t size) {
  fix_block_sizes();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(map_matrix(matrix, size));
  converged_ = solver.info() == Eigen::Success;
  eigenvalues_.assign(solver.eigenvalues().begin(), solver.eigenvalues().end());
  eigenvectors_ = copy_entries(solver.eigenvectors());
}

bool Whitening::is_singular() const {
  return !converged_ || get_min_eigenvalue() < kMinEigenvalue;
}

std::string Whitening::format_dependent_labels(const std::vector<std::string>& labels,
                                               double min_weight_ratio) const {
  std::multimap<double, std::size_t, std::greater<>> indices_by_weight;
  for (std::size_t i = 0; i < labels.size(); ++i)
    indices_by_weight.emplace(std::abs(eigenvectors_[i]), i);
  constexpr int kMaxLabelCount = 10;
  std::string names;
  for (int label_count = 0; const auto& [size, index] : indices_by_weight) {
    if (size < indices_by_weight.begin()->first * min_weight_ratio) break;
    if (label_count == kMaxLabelCount) return names + ", ...";
    names += (label_count++ == 0 ? "" : ", ") + labels[index];
  }
  return names;
}

std::vector<double> Whitening::whiten_vector(std::span<const double> vector) const {
  const std::size_t size = eigenvalues_.size();
  std::vector<double> whitened(size);
  for (std::size_t k = 0; k < size; ++k) {
    const double* eigenvector = &eigenvectors_[k * size];
    double component = 0;
    for (std::size_t i = 0; i < size; ++i) component += eigenvector[i] * vector[i];
    component /= std::sqrt(eigenvalues_[k]);
    for (std::size_t i = 0; i < size; ++i) whitened[i] += component * eigenvector[i];
  }
  return whitened;
}

std::vector<double> Whitening::compute_inverse_root() const {
  fix_block_sizes();
  const auto eigenvectors = map_matrix(eigenvectors_, eigenvalues_.size());
  Eigen::MatrixXd scaled = eigenvectors;
  for (Eigen::Index k = 0; k < eigenvectors.cols(); ++k)
    scaled.col(k) /= std::sqrt(eigenvalues_[k]);
  return copy_entries(scaled * eigenvectors.transpose());
}

void Whitening::whiten_table(std::span<const double> columns, std::span<float> whitened) const {
  const Eigen::MatrixXd root = map_matrix(compute_inverse_root(), eigenvalues_.size());
  const auto table = map_matrix(columns, eigenvalues_.size());
  Eigen::Map<Eigen::MatrixXf> result(whitened.data(), table.rows(), table.cols());
  // Multiply in blocks, to avoid a second table of doubles.
  constexpr Eigen::Index kBlockRowCount = 1024;
  for (Eigen::Index first = 0; first < table.rows(); first += kBlockRowCount) {
    const Eigen::Index count = std::min(kBlockRowCount, table.rows() - first);
    const Eigen::MatrixXd block = table.middleRows(first, count) * root;
    result.middleRows(first, count) = block.cast<float>();
  }
}

std::vector<double> Whitening::compute_root_columns(std::span<const std::size_t> columns) const {
  fix_block_sizes();
  const auto eigenvectors = map_matrix(eigenvectors_, eigenvalues_.size());
  Eigen::MatrixXd scaled(eigenvectors.cols(), std::ssize(columns));
  for (Eigen::Index j = 0; j < scaled.cols(); ++j) {
    const auto column = static_cast<Eigen::Index>(columns[j]);
    for (Eigen::Index k = 0; k < eigenvectors.cols(); ++k) {
      scaled(k, j) = std::sqrt(eigenvalues_[k]) * eigenvectors(column, k);
    }
  }
  return copy_entries(eigenvectors * scaled);
}

}  // namespace sotto
