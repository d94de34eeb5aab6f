// Estimates the true null moments of a design's totals; see "Centring" in docs/engines.md.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "engine/simulator/standardization.hpp"
#include "stats/distributions.hpp"

namespace sotto {
namespace {

/// The level of each test of the assumed moments. Symmetric data therefore keep their exact centre.
constexpr double kMomentTestLevel = 1e-3;
/// Variances that differ by about this fraction count as equal.
constexpr double kVarianceResolution = 0.01;
/// A larger factor would let one rare message in a nearly constant total decide the test.
constexpr double kMaxScale = 10;
/// Fitting a directional mean needs this many observed totals for each coordinate.
constexpr double kMinTotalsPerCoordinate = 32;

bool is_significant(double chi_square, double degrees) {
  return degrees > 0 && chi_square > chi_square_upper_quantile(degrees, kMomentTestLevel);
}

double sum_lanes(const DoubleRow& row) {
  return std::ranges::fold_left(row, 0.0, std::plus());
}

/// Regresses totals on the odd spherical harmonics u[k] and u[k]^3 - 3 u[k] / (d + 2) of their
/// direction u. These are orthogonal, so each coefficient is a covariance over a known variance.
class DirectionalRegression {
 public:
  explicit DirectionalRegression(std::size_t dimension)
      : linear_sums_(dimension), cubic_sums_(dimension) {}

  /// Models `residual` as `weight` times a function of `direction`.
  void add(std::span<const FloatRow> direction, const DoubleRow& residual, double weight) {
    const DoubleRow weighted = lanewise([=](double x) { return weight * x; }, residual);
    const auto linear = [](double u, double x) { return u * x; };
    const auto cubic = [shift = get_cubic_shift()](double u, double x) {
      return u * (u * u - shift) * x;
    };
    for (std::size_t k = 0; k < direction.size(); ++k) {
      linear_sums_[k] += sum_lanes(lanewise(linear, direction[k], weighted));
      cubic_sums_[k] += sum_lanes(lanewise(cubic, direction[k], weighted));
    }
    weight_squares_ += kLanes * weight * weight;
    residual_squares_ += sum_lanes(lanewise(std::multiplies(), weighted, weighted));
  }

  /// Adds the fit to `mean`, unless that is still empty and the fit is not significant.
  void update(DirectionalMean& mean) const {
    const auto d = static_cast<double>(linear_sums_.size());
    if (weight_squares_ < kMinTotalsPerCoordinate * d) return;
    const double linear_precision = d;
    const double cubic_precision = d > 1 ? d * (d + 2) * (d + 2) * (d + 4) / (6 * (d - 1)) : 0;
    double explained = 0;
    for (std::size_t k = 0; k < linear_sums_.size(); ++k) {
      explained += linear_precision * linear_sums_[k] * linear_sums_[k] +
                   cubic_precision * cubic_sums_[k] * cubic_sums_[k];
    }
    const double degrees = d > 1 ? 2 * d : 1;
    if (mean.linear.empty() && !is_significant(explained / residual_squares_, degrees)) return;
    mean.linear.resize(linear_sums_.size());
    mean.cubic.resize(linear_sums_.size());
    for (std::size_t k = 0; k < linear_sums_.size(); ++k) {
      const double cubic = cubic_precision * cubic_sums_[k] / weight_squares_;
      mean.cubic[k] += cubic;
      mean.linear[k] +=
          linear_precision * linear_sums_[k] / weight_squares_ - get_cubic_shift() * cubic;
    }
  }

 private:
  [[nodiscard]] double get_cubic_shift() const {
    return 3 / (static_cast<double>(linear_sums_.size()) + 2);
  }

  std::vector<double> linear_sums_;
  std::vector<double> cubic_sums_;
  double weight_squares_ = 0;
  double residual_squares_ = 0;
};

/// The null moments of one channel's totals, in units of their assumed standard deviations. Each
/// pass measures deviations from the means of the pass before, so a large offset costs no digits.
class ChannelMoments {
 public:
  ChannelMoments(const AssumedMoments& assumed, std::int64_t dimension)
      : correction_{.first_total = assumed.first_total, .view = assumed.channel.view},
        directions_(assumed.channel.view, dimension),
        dimension_(assumed.channel.view.window.resolve_width(dimension)) {
    const std::size_t total_count = assumed.channel.totals();
    columns_.resize(total_count);
    for (std::size_t i = 0; i < total_count; ++i) {
      const auto [mean, variance] = assumed.get_moments(i);
      correction_.centres.push_back(mean);
      correction_.loadings.push_back(variance);
      columns_[i].sd = std::sqrt(variance);
      if (variance > 0) used_.push_back(i);
      mean_variance_ += variance / static_cast<double>(total_count);
    }
    // A total's null mean grows with its number of messages, as its variance does.
    for (double& loading : correction_.loadings) loading /= std::sqrt(mean_variance_);
    is_directional_ = correction_.view.kind == View::Kind::rotated &&
                      !assumed.channel.mechanism->adds_messages() &&
                      Rotation::fits(correction_.view, dimension);
  }

  void start_pass() {
    for (Column& column : columns_) column.sums = {};
    repetition_count_ = 0;
    if (is_directional_) regression_.emplace(dimension_);
  }

  void start_tile(const Stream& shared) {
    repetition_count_ += kLanes;
    if (is_directional_) directions_.draw(shared);
  }

  void add(std::size_t first_total, std::span<const DoubleRow> totals) {
    const std::size_t offset = correction_.first_total;
    const std::size_t end = std::min(first_total + totals.size(), offset + columns_.size());
    for (std::size_t index = std::max(first_total, offset); index < end; ++index) {
      add_column(index - offset, totals[index - first_total]);
    }
  }

  void finish_pass() {
    for (Column& column : columns_) {
      const double shift = column.sums[0] / repetition_count_;
      column.mean += shift;
      column.variance = std::max(column.sums[1] / repetition_count_ - shift * shift, 0.0);
    }
    if (regression_) regression_->update(correction_.directional_mean);
  }

  /// Empty if the assumed moments fit.
  std::optional<TotalsCorrection> take_correction() {
    correction_.null_means = correction_.centres;
    correction_.scales.assign(columns_.size(), 1);
    const double pooled_variance = compute_average([](const Column& c) { return c.variance; });
    // A column that was constant in every repetition may still vary more rarely than that.
    const double min_variance = std::max(pooled_variance / repetition_count_, 1e-20);
    const bool is_scaled = fit_scales(pooled_variance, min_variance);
    const bool is_centred = fit_means(is_scaled ? min_variance : pooled_variance + min_variance);
    if (!is_scaled && !is_centred && correction_.directional_mean.linear.empty()) return {};
    return std::move(correction_);
  }

 private:
  struct Column {
    double sd = 0;
    double mean = 0;
    double variance = 0;
    /// Of the first, second and fourth powers of the deviations from `mean`.
    std::array<double, 3> sums{};
  };

  [[nodiscard]] double get_weight(const Column& column) const {
    return column.sd / std::sqrt(mean_variance_);
  }

  template <class Function>
  [[nodiscard]] double compute_average(Function function) const {
    double sum = 0;
    for (const std::size_t i : used_) sum += function(columns_[i]);
    return sum / static_cast<double>(used_.size());
  }

  void add_column(std::size_t index, const DoubleRow& totals) {
    Column& column = columns_[index];
    if (column.sd == 0) return;
    DoubleRow deviations =
        lanewise([centre = correction_.centres[index], factor = 1 / column.sd,
                  mean = column.mean](double total) { return (total - centre) * factor - mean; },
                 totals);
    if (regression_) {
      const std::span direction = directions_.compute_direction(index);
      const double weight = get_weight(column);
      deviations += lanewise([=](double along) { return -weight * along; },
                             correction_.directional_mean.evaluate(direction));
      regression_->add(direction, deviations, weight);
    }
    const DoubleRow squares = lanewise(std::multiplies(), deviations, deviations);
    column.sums[0] += sum_lanes(deviations);
    column.sums[1] += sum_lanes(squares);
    column.sums[2] += sum_lanes(lanewise(std::multiplies(), squares, squares));
  }

  /// Equalises the columns' variances if they differ. A common factor would not change the test.
  bool fit_scales(double pooled_variance, double min_variance) {
    const double spread = compute_average(
        [&](const Column& column) { return std::pow(column.variance - pooled_variance, 2); });
    const double variance_of_squares = compute_average([&](const Column& column) {
      return column.sums[2] / repetition_count_ - column.variance * column.variance;
    });
    const double noise = variance_of_squares / repetition_count_ +
                         std::pow(kVarianceResolution * pooled_variance, 2);
    const auto column_count = static_cast<double>(used_.size());
    if (!is_significant(column_count * spread / noise, column_count - 1)) return false;
    for (const std::size_t i : used_) {
      const double variance = std::max(columns_[i].variance, min_variance);
      correction_.scales[i] = std::min(std::sqrt(pooled_variance / variance), kMaxScale);
    }
    return true;
  }

  /// Takes the simplest that fits: the assumed means, one offset for every message, or one for each
  /// column. No column's variance counts as less than `min_variance`.
  bool fit_means(double min_variance) {
    const auto column_count = static_cast<double>(used_.size());
    const auto get_precision = [&](const Column& column) {
      return repetition_count_ / std::max(column.variance, min_variance);
    };
    const double information = compute_average([&](const Column& column) {
      return get_precision(column) * get_weight(column) * get_weight(column);
    });
    const double common = compute_average([&](const Column& column) {
                            return get_precision(column) * get_weight(column) * column.mean;
                          }) /
                          information;
    const double misfit = compute_average([&](const Column& column) {
      return get_precision(column) * std::pow(column.mean - common * get_weight(column), 2);
    });
    const bool is_by_column = is_significant(column_count * misfit, column_count - 1);
    if (!is_by_column && !is_significant(column_count * information * common * common, 1)) {
      return false;
    }
    for (const std::size_t i : used_) {
      const Column& column = columns_[i];
      correction_.null_means[i] +=
          column.sd * (is_by_column ? column.mean : common * get_weight(column));
    }
    return true;
  }

  TotalsCorrection correction_;
  SharedDirections directions_;
  std::size_t dimension_;
  bool is_directional_ = false;
  std::vector<Column> columns_;
  /// The indices of the columns that some machine sends.
  std::vector<std::size_t> used_;
  double mean_variance_ = 0;
  double repetition_count_ = 0;
  std::optional<DirectionalRegression> regression_;
};

}  // namespace

std::vector<TotalsCorrection> estimate_corrections(std::span<const AssumedMoments> assumed,
                                                   std::int64_t dimension,
                                                   const NullTotalsSource& source,
                                                   std::int64_t tile_count) {
  std::vector<ChannelMoments> channels;
  channels.reserve(assumed.size());
  for (const AssumedMoments& moments : assumed) channels.emplace_back(moments, dimension);
  const auto add_totals = [&](std::size_t first_total, std::span<const DoubleRow> totals) {
    for (ChannelMoments& channel : channels) channel.add(first_total, totals);
  };
  std::int64_t tile = 0;
  for (const std::int64_t end : {tile_count / 16, tile_count / 4, tile_count / 4 + tile_count}) {
    for (ChannelMoments& channel : channels) channel.start_pass();
    for (; tile < end; ++tile) {
      for (ChannelMoments& channel : channels) channel.start_tile(source.get_shared_stream(tile));
      source.draw_totals(tile, add_totals);
    }
    for (ChannelMoments& channel : channels) channel.finish_pass();
  }
  std::vector<TotalsCorrection> corrections;
  for (ChannelMoments& channel : channels) {
    if (auto correction = channel.take_correction()) corrections.push_back(*std::move(correction));
  }
  return corrections;
}

}  // namespace sotto
