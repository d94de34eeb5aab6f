#include "sotto/protocols/plain_server.hpp"

#include <format>
#include <stdexcept>
#include <utility>

namespace sotto {
namespace {

/// Calls `action(lane, lane_totals)` for each repetition in `totals`.
template <class Action>
void for_each_repetition(std::span<const DoubleRow> totals, const Action& action) {
  Eigen::VectorXd lane_totals(std::ssize(totals));
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    for (Eigen::Index i = 0; i < lane_totals.size(); ++i) lane_totals[i] = totals[i][lane];
    action(lane, lane_totals);
  }
}

}  // namespace

Statistic plain_statistic(std::function<double(const Eigen::VectorXd&)> statistic) {
  return [statistic = std::move(statistic)](std::span<const DoubleRow> totals) {
    DoubleRow values;
    for_each_repetition(totals, [&](std::size_t lane, const Eigen::VectorXd& lane_totals) {
      values[lane] = statistic(lane_totals);
    });
    return values;
  };
}

Estimator plain_estimator(std::function<Eigen::VectorXd(const Eigen::VectorXd&)> estimator) {
  return [estimator = std::move(estimator)](std::span<const DoubleRow> totals,
                                            std::span<DoubleRow> estimates) {
    for_each_repetition(totals, [&](std::size_t lane, const Eigen::VectorXd& lane_totals) {
      const Eigen::VectorXd estimate = estimator(lane_totals);
      if (estimate.size() != std::ssize(estimates)) {
        throw std::logic_error(std::format("its estimate has {} numbers, but the dimension is {}",
                                           estimate.size(), estimates.size()));
      }
      if (!estimate.allFinite()) throw std::logic_error("its estimate is not finite");
      for (Eigen::Index i = 0; i < estimate.size(); ++i) estimates[i][lane] = estimate[i];
    });
  };
}

}  // namespace sotto
