#include "models/reweighting.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "models/tilting.hpp"

namespace sotto {
namespace {

/// The distance in standard deviations from a column's rows to its nearer bound.
double compute_bound_distance(const Pilot& pilot, std::size_t column) {
  const ColumnSupport& support = pilot.supports[column];
  return std::min(support.min - support.lower_bound, support.upper_bound - support.max) /
         pilot.sds[column];
}

/// Multiplying a whitened vector by its transpose gives `columns` in standard deviations.
Eigen::MatrixXd compute_root_matrix(const Pilot& pilot, std::span<const std::size_t> columns) {
  return Eigen::MatrixXd::Map(pilot.whitening.compute_root_columns(columns).data(),
                              std::ssize(pilot.sds), std::ssize(columns));
}

Eigen::Map<const Eigen::MatrixXd> map_vectors(const Pilot& pilot, std::span<const double> vectors) {
  return {vectors.data(), std::ssize(pilot.sds), std::ssize(vectors) / std::ssize(pilot.sds)};
}

/// The columns outside `reweighted` in which one of `shifts` moves a row beyond a bound.
std::vector<std::size_t> find_bound_violations(const Pilot& pilot, std::span<const double> shifts,
                                               std::span<const std::size_t> reweighted) {
  const auto shift_matrix = map_vectors(pilot, shifts);
  const double max_length = shift_matrix.colwise().norm().maxCoeff();
  std::vector<std::size_t> candidates;
  for (std::size_t column = 0; column < pilot.dimension(); ++column) {
    if (compute_bound_distance(pilot, column) < max_length &&
        !std::ranges::contains(reweighted, column)) {
      candidates.push_back(column);
    }
  }
  if (candidates.empty()) return {};
  const Eigen::MatrixXd changes = shift_matrix.transpose() * compute_root_matrix(pilot, candidates);
  std::vector<std::size_t> violations;
  for (Eigen::Index i = 0; i < changes.cols(); ++i) {
    const ColumnSupport& support = pilot.supports[candidates[i]];
    const double sd = pilot.sds[candidates[i]];
    if (support.min + sd * changes.col(i).minCoeff() < support.lower_bound ||
        support.max + sd * changes.col(i).maxCoeff() > support.upper_bound) {
      violations.push_back(candidates[i]);
    }
  }
  return violations;
}

std::string format_joint_error(const Pilot& pilot, std::span<const std::size_t> columns) {
  constexpr std::size_t kMaxLabelCount = 10;
  std::string labels;
  for (const std::size_t column : columns.first(std::min(columns.size(), kMaxLabelCount))) {
    labels += (labels.empty() ? "" : ", ") + pilot.labels[column];
  }
  if (columns.size() > kMaxLabelCount) labels += ", ...";
  return std::format(
      "no weighting of the {} rows of data_file gives the discrete or bounded columns {} the means "
      "that the signal requires; use a smaller signal or a larger pilot",
      pilot.row_count, labels);
}

/// `changes` has a row for each signal: the change in the mean of each of `columns`, in standard
/// deviations. The message goes into results, so it quotes no value of any row.
std::optional<std::string> find_change_error(const Pilot& pilot, const Eigen::MatrixXd& changes,
                                             std::span<const std::size_t> columns) {
  // A mean may be at the end of the range, up to rounding.
  constexpr double kRangeSlack = 1 + 1e-6;
  for (Eigen::Index i = 0; i < changes.cols(); ++i) {
    const ColumnSupport& support = pilot.supports[columns[i]];
    for (const double standardized : {changes.col(i).minCoeff(), changes.col(i).maxCoeff()}) {
      const double change = standardized * pilot.sds[columns[i]];
      const double limit = (change < 0 ? support.min : support.max) - support.mean;
      if (std::abs(change) <= kRangeSlack * std::abs(limit)) continue;
      return std::format(
          "the signal moves the mean of the discrete or bounded column {} from {:.4g} to {:.4g}, "
          "{} all of its values in data_file",
          pilot.labels[columns[i]], support.mean, support.mean + change,
          change < 0 ? "below" : "above");
    }
  }
  return {};
}

ReweightingResult tilt_columns(const Pilot& pilot, const std::vector<double>& signals,
                               std::span<const std::size_t> columns) {
  const Eigen::MatrixXd root = compute_root_matrix(pilot, columns);
  const auto signal_matrix = map_vectors(pilot, signals);
  const Eigen::MatrixXd changes = signal_matrix.transpose() * root;
  if (auto error = find_change_error(pilot, changes, columns)) {
    return std::unexpected(*std::move(error));
  }
  const Tilting tilting(pilot, root);
  const Eigen::Map<const Eigen::MatrixXf> table(
      pilot.by_column.data(), static_cast<Eigen::Index>(pilot.row_count), root.rows());
  auto reweighting = std::make_shared<Reweighting>(
      Reweighting{{}, signals, std::vector<double>(signals.size(), 0.0)});
  for (Eigen::Index k = 0; k < changes.rows(); ++k) {
    const auto probabilities = tilting.compute_probabilities(changes.row(k).transpose());
    if (!probabilities) return std::unexpected(format_joint_error(pilot, columns));
    reweighting->weights.add_distribution({probabilities->data(), pilot.row_count});
    // The shift is then exactly 0: any rounding error in it would break the ties of discrete data.
    if (columns.size() == pilot.dimension()) continue;
    const Eigen::VectorXd excess =
        probabilities->array() - 1 / static_cast<double>(pilot.row_count);
    for (Eigen::Index i = 0; i < table.cols(); ++i) {
      reweighting->shifts[k * table.cols() + i] =
          signal_matrix(i, k) - table.col(i).cast<double>().dot(excess);
    }
  }
  return reweighting;
}

}  // namespace

std::vector<std::size_t> select_reweighted_columns(const Pilot& pilot, ReweightMode mode) {
  if (mode == ReweightMode::none) return {};
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < pilot.dimension(); ++column) {
    if (mode == ReweightMode::all || pilot.supports[column].is_discrete ||
        compute_bound_distance(pilot, column) < 1) {
      columns.push_back(column);
    }
  }
  return columns;
}

ReweightingResult reweight_rows(const Pilot& pilot, const std::vector<double>& signals,
                                ReweightMode mode) {
  ReweightingResult result = nullptr;
  if (mode == ReweightMode::none) return result;
  fix_block_sizes();
  for (std::vector<std::size_t> columns = select_reweighted_columns(pilot, mode);;) {
    if (!columns.empty()) result = tilt_columns(pilot, signals, columns);
    if (!result) return result;
    const std::vector<std::size_t> violations =
        find_bound_violations(pilot, *result ? (*result)->shifts : signals, columns);
    if (violations.empty()) return result;
    columns.append_range(violations);
  }
}

std::optional<std::string> find_range_error(const Pilot& pilot, std::span<const double> signal,
                                            std::span<const std::size_t> columns) {
  if (columns.empty()) return {};
  return find_change_error(
      pilot, map_vectors(pilot, signal).transpose() * compute_root_matrix(pilot, columns), columns);
}

}  // namespace sotto
