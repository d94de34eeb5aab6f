#include "engine/loss.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include "sotto/core/error.hpp"
#include "sotto/protocols/by_column.hpp"

namespace sotto {
namespace {

/// The largest absolute coordinate in a fixed sample of `estimand`. It is exact for every
/// alternative but `sphere`, whose coordinates differ between repetitions.
double find_largest_coordinate(const Estimand& estimand, std::int64_t dimension) {
  const std::int64_t tile_count = std::clamp<std::int64_t>((1 << 14) / dimension, 1, 64);
  Stream stream({}, Purpose::signal);
  std::vector<DoubleRow> truth(estimand.compact ? kColumnBlockSize : dimension);
  double largest = 0;
  for (std::int64_t tile = 0; tile < tile_count; ++tile) {
    if (estimand.compact) {
      estimand.compact->draw(stream);
    } else {
      estimand.draw(stream, truth);
    }
    for_each_column_block(dimension, [&](Window column_block) {
      const auto rows =
          std::span(truth).subspan(estimand.compact ? 0 : column_block.first, column_block.width);
      if (estimand.compact) estimand.compact->write(column_block.first, rows);
      for (const DoubleRow& row : rows)
        largest = std::max(largest, std::ranges::max(compute_magnitudes(row)));
    });
  }
  return largest;
}

void check_coordinate_limit(const CoordinateLimit& estimate_limit, const Estimand& estimand,
                            std::int64_t dimension, const Values& reads) {
  // A coordinate may equal the limit, up to rounding.
  const double limit = estimate_limit.value * (1 + 1e-11);
  const auto rho = reads.find("rho");
  if (limit == kUnlimited || (rho != reads.end() && std::get<double>(rho->second) <= limit)) return;
  const double largest = find_largest_coordinate(estimand, dimension);
  if (largest <= limit) return;
  throw Skip(std::format(
      "the signal has a coordinate of {0:.4g}, but {1} = {2:.4g} cuts estimates off; raise {1}",
      largest, estimate_limit.key, estimate_limit.value));
}

}  // namespace

Loss::Loss(const Population& population, const Design& design, Parameters& parameters)
    : estimator_(design.estimator), dimension_(population.dimension()) {
  if (!estimator_) throw Skip("only tests this model, so it has no risk");
  std::optional<Estimand> estimand = population.estimand(parameters);
  if (!estimand) throw Skip("this model has nothing to estimate");
  estimand_ = *std::move(estimand);
  if (const auto* by_column = estimator_.target<ColumnEstimator>()) {
    check_coordinate_limit(by_column->limit, estimand_, dimension_, parameters.reads());
  }
  loss_power_ = parameters.real("loss_power", 2);
  column_count_ = static_cast<std::int64_t>(design.groups.at(0).totals());
  is_by_column_ = estimator_.target<ColumnEstimator>() != nullptr && !estimand_.project &&
                  design.groups.size() == 1 && design.common.empty() && column_count_ <= dimension_;
}

void Loss::start_batch(Stream signal) {
  if (estimand_.compact) return estimand_.compact->draw(signal);
  estimand_.draw(signal, truth_.take(dimension_));
}

Statistic Loss::make_statistic() {
  if (is_by_column_) return ColumnSum{std::bind_front(&Loss::compute_block_loss, this)};
  return std::bind_front(&Loss::compute_full_loss, this);
}

DoubleRow Loss::compute_full_loss(std::span<const DoubleRow> totals) {
  const std::span estimate = estimate_.take(dimension_);
  estimator_(totals, estimate);
  if (estimand_.project) estimand_.project(estimate);
  DoubleRow sum{};
  for_each_column_block(dimension_, [&](Window column_block) {
    sum += sum_coordinate_losses(column_block.first, column_block.of(estimate));
  });
  return sum;
}

DoubleRow Loss::compute_block_loss(std::int64_t first, std::span<const DoubleRow> totals) {
  const std::span estimate = estimate_.take(totals.size());
  estimator_.target<ColumnEstimator>()->entries(first, totals, estimate);
  DoubleRow sum = sum_coordinate_losses(first, estimate);
  if (first + std::ssize(totals) < column_count_) return sum;
  for_each_column_block(dimension_ - column_count_, [&](Window unestimated) {
    const std::span zeros = estimate_.take(unestimated.width);
    if (unestimated.first == 0) zero(zeros);
    sum += sum_coordinate_losses(column_count_ + unestimated.first, zeros);
  });
  return sum;
}

DoubleRow Loss::sum_coordinate_losses(std::int64_t first, std::span<const DoubleRow> estimate) {
  const LazyVector* compact = estimand_.compact.get();
  const std::span truth =
      compact != nullptr ? truth_.take(estimate.size()) : truth_.take(dimension_).subspan(first);
  if (compact != nullptr) compact->write(first, truth);
  const auto sum_losses = [&](auto compute_loss) {
    DoubleRow sum{};
    for (std::size_t i = 0; i < estimate.size(); ++i) {
      sum +=
          lanewise([&](double a, double b) { return compute_loss(a - b); }, estimate[i], truth[i]);
    }
    return sum;
  };
  if (loss_power_ == 2) return sum_losses([](double error) { return error * error; });
  if (loss_power_ == 1) return sum_losses([](double error) { return std::abs(error); });
  return sum_losses([&](double error) { return std::pow(std::abs(error), loss_power_); });
}

double Loss::estimate_cost() const {
  const double cost_per_coordinate =
      (loss_power_ == 1 || loss_power_ == 2 ? 2 : 16) + (estimand_.project ? 6 : 0);
  return cost_per_coordinate * static_cast<double>(dimension_);
}

double Loss::estimate_bytes() const {
  const auto count_stored_rows = [&](bool is_in_blocks) {
    return static_cast<double>(is_in_blocks ? get_first_column_block(dimension_).width
                                            : dimension_);
  };
  return sizeof(DoubleRow) *
         (count_stored_rows(is_by_column_) + count_stored_rows(estimand_.compact != nullptr));
}

}  // namespace sotto
