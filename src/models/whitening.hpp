#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace sotto {

/// The time of whitening is cubic in the number of outcomes.
inline constexpr std::size_t kMaxCorrelatedOutcomes = 2000;

/// Eigen chooses the block sizes of its products, and hence their rounding, from the processor's
/// cache sizes. Call this before a product: the results enter seeds, so they must be bit-identical
/// on every rank.
void fix_block_sizes();

/// Returns X'X / n for the column-major table X in `columns`, which has `count` columns and n rows.
/// For columns with mean 0 and variance 1 this is their correlation matrix.
std::vector<double> compute_mean_products(std::span<const double> columns, std::size_t count);

/// Multiplies by the symmetric inverse square root of a correlation matrix.
class Whitening {
 public:
  /// `matrix` has size * size entries.
  Whitening(std::span<const double> matrix, std::size_t size);

  /// A singular matrix cannot be used for whitening.
  [[nodiscard]] bool is_singular() const;
  [[nodiscard]] double get_min_eigenvalue() const { return eigenvalues_[0]; }
  /// Lists the `labels` that dominate the eigenvector of the smallest eigenvalue: those whose
  /// weight is at least `min_weight_ratio` times the largest.
  [[nodiscard]] std::string format_dependent_labels(const std::vector<std::string>& labels,
                                                    double min_weight_ratio) const;

  [[nodiscard]] std::vector<double> whiten_vector(std::span<const double> vector) const;
  /// Returns the matrix that whiten_table() multiplies each row by, in column-major order.
  [[nodiscard]] std::vector<double> compute_inverse_root() const;
  /// Whitens each row of the table `columns` into `whitened`. Both are in column-major order.
  void whiten_table(std::span<const double> columns, std::span<float> whitened) const;
  /// Returns `columns` of the square root, which inverts the whitening, in column-major order.
  [[nodiscard]] std::vector<double> compute_root_columns(
      std::span<const std::size_t> columns) const;

 private:
  bool converged_;
  std::vector<double> eigenvalues_;
  /// In column-major order.
  std::vector<double> eigenvectors_;
};

}  // namespace sotto
