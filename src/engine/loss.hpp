#pragma once

#include <span>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// The statistic of a risk: sum_i |estimate_i - truth_i|^p, with p = `loss_power`.
class Loss {
 public:
  /// Throws Skip if there is no estimator, or nothing to estimate.
  Loss(const Population& population, const Design& design, Parameters& parameters);

  /// Draws the true parameter of the next 16 repetitions. `signal` is the stream that gave their
  /// signal.
  void start_batch(Stream signal);
  /// The result refers to this object, which must outlive it.
  Statistic make_statistic();
  [[nodiscard]] const Estimand& get_estimand() const { return estimand_; }

  /// The cost of one repetition, in normal draws.
  [[nodiscard]] double estimate_cost() const;
  [[nodiscard]] double estimate_bytes() const;

 private:
  DoubleRow compute_full_loss(std::span<const DoubleRow> totals);
  DoubleRow compute_block_loss(std::int64_t first, std::span<const DoubleRow> totals);
  /// The loss of `estimate`, which holds the coordinates from the index `first` on.
  DoubleRow sum_coordinate_losses(std::int64_t first, std::span<const DoubleRow> estimate);

  Estimator estimator_;
  Estimand estimand_;
  std::int64_t dimension_;
  std::int64_t column_count_ = 0;
  double loss_power_ = 2;
  /// Whether the estimate is computed one column block at a time, as a compact estimand is.
  bool is_by_column_ = false;
  Scratch<DoubleRow> truth_;
  Scratch<DoubleRow> estimate_;
};

}  // namespace sotto
