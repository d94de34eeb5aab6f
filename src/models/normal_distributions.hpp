#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/signal.hpp"
#include "sotto/models/model.hpp"
#include "stats/clipped_normal.hpp"

namespace sotto {

/// Features built from unit-variance normals whose means are the coordinates of a signal.
class SignalDistribution : public SummableDistribution {
 public:
  SignalDistribution(Signal signal, std::int64_t column_count)
      : lazy_signal_(std::move(signal), column_count) {}

  void begin(Stream& signal) final;
  bool follow(const FeatureDistribution& source, const View& view) final;
  /// Returns the means of the columns that focus() selected.
  [[nodiscard]] std::span<const DoubleRow> means() const {
    if (means_.empty()) write_means();
    return means_;
  }
  /// Returns the total number of columns, regardless of focus().
  [[nodiscard]] std::int64_t columns() const { return lazy_signal_.get_coordinate_count(); }
  [[nodiscard]] bool is_centred() const { return lazy_signal_.signal().length() == 0; }

 protected:
  /// Implements focus() for a distribution whose columns differ only in their means.
  bool set_mean_range(Window block);

 private:
  void write_means() const;

  LazySignal lazy_signal_;
  Window block_;
  mutable Scratch<DoubleRow> rows_;
  /// Empty until means() is called.
  mutable std::span<DoubleRow> means_;
  const SignalDistribution* source_ = nullptr;
  View view_;
};

/// Features N(mean, 1).
class NormalDistribution final : public SignalDistribution {
 public:
  using SignalDistribution::SignalDistribution;

  bool focus(Window block) override { return set_mean_range(block); }
  void draw(Stream& data, std::size_t column, std::span<DoubleRow> features) override;
  void draw_sums(Stream& data, std::span<const double> contributor_counts,
                 std::span<DoubleRow> sums) override;
  [[nodiscard]] double work() const override { return 1.5; }
  [[nodiscard]] double estimate_sum_cost(double /*contributor_count*/) const override { return 2; }

 private:
  Scratch<FloatRow> normals_;
};

/// Features that are sums of `sample_size` draws from N(mean, 1), each clipped to [-clip, clip].
class ClippedSumDistribution final : public SignalDistribution {
 public:
  ClippedSumDistribution(Signal signal, std::int64_t column_count, std::int64_t sample_size,
                         double clip)
      : SignalDistribution(std::move(signal), column_count),
        sample_size_(sample_size),
        clip_(clip),
        aggregate_sampler_(clip) {}

  bool focus(Window block) override { return set_mean_range(block); }
  void draw(Stream& data, std::size_t column, std::span<DoubleRow> features) override;
  void draw_sums(Stream& data, std::span<const double> contributor_counts,
                 std::span<DoubleRow> sums) override;
  [[nodiscard]] double work() const override { return static_cast<double>(sample_size_) + 0.5; }
  [[nodiscard]] double estimate_sum_cost(double contributor_count) const override;

 private:
  void draw_terms(Stream& data, std::size_t column, std::int64_t term_count,
                  std::span<DoubleRow> sums);

  std::int64_t sample_size_;
  double clip_;
  ClippedSums aggregate_sampler_;
  Scratch<FloatRow> normals_;
};

/// Features from a noncentral chi-square distribution.
class ChiSquareDistribution final : public SummableDistribution {
 public:
  ChiSquareDistribution(double degrees, double noncentrality)
      : degrees_(degrees), noncentrality_(noncentrality) {}

  void begin(Stream& /*signal*/) override {}
  void draw(Stream& data, std::size_t column, std::span<DoubleRow> features) override;
  void draw_sums(Stream& data, std::span<const double> contributor_counts,
                 std::span<DoubleRow> sums) override;
  [[nodiscard]] double work() const override { return 5; }
  [[nodiscard]] double estimate_sum_cost(double /*contributor_count*/) const override { return 15; }

  [[nodiscard]] double degrees() const { return degrees_; }
  [[nodiscard]] double noncentrality() const { return noncentrality_; }

 private:
  double degrees_;
  double noncentrality_;
};

/// Makes the population of observations N(f, I), with f drawn from `signal`.
std::unique_ptr<Population> make_normal_population(const Signal& signal);

}  // namespace sotto
