#include "models/curves/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sotto/random/samplers.hpp"

namespace sotto::curves {
namespace {

/// The cells are flushed after this many observations per cell, before their floats lose precision.
constexpr std::size_t kMaxObservationsPerCell = 64;

class SpreadSpectrum final : public Spectrum {
 public:
  SpreadSpectrum(std::uint32_t end, int levels, std::int64_t sample_size)
      : Spectrum(end), sample_size_(sample_size), cells_(levels, 1, true) {}

  void prepare(const Curve& /*curve*/) override {
    if (!transform_) {
      const CosineTransform& transform = transform_.emplace(Band{0, end()}, levels());
      cells_.allocate();
      rows_.resize(cells_.get_cell_count());
      indices_.resize(cells_.get_cell_count());
      for (std::size_t j = 0; j < indices_.size(); ++j) indices_[j] = transform.get_input_row(j);
    }
    // A cancelled run may have left part of a sample in the cells.
    if (pending_count_ > 0) cells_.clear();
    pending_count_ = 0;
    sums_.resize(end());
    is_new_sample_ = true;
  }

  void add(const Observations& sample) override {
    if (pending_count_ >= kMaxObservationsPerCell * cells_.get_cell_count()) flush_cells();
    kernels().spread_observations(sample, cells_.get_lane_entries(0), cells_.layout());
    pending_count_ += sample.points.size();
  }

  std::span<const DoubleRow> finish(Stream& /*data*/) override {
    flush_cells();
    is_new_sample_ = true;
    return sums_;
  }

  [[nodiscard]] Cost estimate_cost() const override {
    const auto n = static_cast<double>(sample_size_);
    const double transform_count =
        std::ceil(n / static_cast<double>(kMaxObservationsPerCell * cells_.get_cell_count()));
    return {0, n * kSpreadCost +
                   transform_count * (estimate_transform_cost(levels()) + 2 * kSumCost * end())};
  }
  [[nodiscard]] double estimate_bytes() const override {
    return 2.2 * cells_.estimate_bytes() + 1.2 * sizeof(DoubleRow) * end();
  }

 private:
  [[nodiscard]] int levels() const { return cells_.layout().levels; }

  void flush_cells() {
    cells_.for_each_mirrored(0, [](float outer, float& inner) { inner += outer; });
    kernels().lanes_to_rows(cells_.get_lane_entries(0) + 2, cells_.layout().lane_stride, indices_,
                            rows_.data());
    cells_.clear();
    pending_count_ = 0;
    if (std::exchange(is_new_sample_, false)) zero<DoubleRow>(sums_);
    transform_.value().add_from_cells(rows_, sums_);
  }

  std::int64_t sample_size_;
  SplineEntries cells_;
  /// The number of observations spread since the last flush.
  std::size_t pending_count_ = 0;
  std::optional<CosineTransform> transform_;
  LargeVector<FloatRow> rows_;
  std::vector<std::uint32_t> indices_;

  LargeVector<DoubleRow> sums_;
  bool is_new_sample_ = true;
};

class DesignSpectrum final : public Spectrum {
 public:
  DesignSpectrum(std::uint32_t end, std::int64_t sample_size)
      : Spectrum(end), sample_size_(sample_size) {}

  // At the design's points, the cosine 2 n q +- r is the cosine r times (-1)^q, and n's is 0.
  void prepare(const Curve& curve) override {
    means_.assign(end(), DoubleRow{});
    const Band band = curve.series().band();
    for (std::int64_t k = band.first; k < band.end(); ++k) {
      const std::int64_t q = (k + sample_size_) / (2 * sample_size_);
      const std::int64_t r = std::abs(k - 2 * sample_size_ * q);
      if (r == sample_size_ || r >= end()) continue;
      const double scale =
          (q % 2 == 0 ? 1 : -1) * static_cast<double>(sample_size_) / get_basis_scale(r);
      means_[r] += lanewise([=](double amplitude) { return scale * amplitude; },
                            curve.series().get_amplitudes()[k - band.first]);
    }
  }

  void add(const Observations& /*sample*/) override {}

  std::span<const DoubleRow> finish(Stream& data) override {
    const std::span normals = normals_.take(end());
    const std::span sums = sums_.take(end());
    draw_normals(data, normals);
    const auto sum = [sd = std::sqrt(sample_size_)](double z, double mean) {
      return sd * z + mean;
    };
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] = lanewise(sum, normals[k], means_[k]);
    return sums;
  }

  [[nodiscard]] Cost estimate_cost() const override {
    return {kSumCost * end(), (1 + kSumCost) * end()};
  }
  [[nodiscard]] double estimate_bytes() const override { return 2.5 * sizeof(DoubleRow) * end(); }

 private:
  std::int64_t sample_size_;
  LargeVector<DoubleRow> means_;
  Scratch<FloatRow> normals_;
  Scratch<DoubleRow> sums_;
};

}  // namespace

std::unique_ptr<Spectrum> make_spread_spectrum(std::uint32_t end, int levels,
                                               std::int64_t sample_size) {
  return std::make_unique<SpreadSpectrum>(end, levels, sample_size);
}

std::unique_ptr<Spectrum> make_design_spectrum(std::uint32_t end, std::int64_t sample_size) {
  return std::make_unique<DesignSpectrum>(end, sample_size);
}

}  // namespace sotto::curves
