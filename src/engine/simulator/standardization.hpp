#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "models/rotation.hpp"
#include "sotto/protocols/design.hpp"

namespace sotto {

/// The mean of a total along a shared direction u, as a multiple of its loading:
/// the sum over k of linear[k] * u[k] + cubic[k] * u[k]^3. Empty vectors mean 0.
struct DirectionalMean {
  std::vector<double> linear;
  std::vector<double> cubic;

  [[nodiscard]] DoubleRow evaluate(std::span<const FloatRow> direction) const;
};

/// Maps each total T of one channel to
/// centre + scale * (T - null_mean - loading * directional_mean(u)),
/// which has the null mean and relative null variance that the statistic assumes.
struct TotalsCorrection {
  std::size_t first_total = 0;
  View view;
  /// One entry for each total.
  std::vector<double> centres{};
  std::vector<double> null_means{};
  std::vector<double> scales{};
  std::vector<double> loadings{};
  DirectionalMean directional_mean{};
};

/// The shared directions of a rotated view, as the machines draw them.
class SharedDirections {
 public:
  /// `dimension` is that of the whole observation.
  SharedDirections(const View& view, std::int64_t dimension);

  void draw(const Stream& shared);
  /// Valid until the next call.
  std::span<const FloatRow> compute_direction(std::size_t column);

 private:
  Window window_;
  std::size_t column_count_;
  Rotation rotation_;
  std::vector<FloatRow> direction_;
};

/// Applies corrections to the totals of one tile of repetitions after another.
class Standardizer {
 public:
  Standardizer(std::vector<TotalsCorrection> corrections, std::int64_t dimension);

  [[nodiscard]] bool is_identity() const { return corrections_.empty(); }
  /// The member "standardization" of docs/design-export.md.
  [[nodiscard]] Description describe() const;
  /// Call before apply() with the tile's shared randomness.
  void start_tile(const Stream& shared);
  /// `totals` are the design's totals from the index `first_total` on.
  void apply(std::size_t first_total, std::span<DoubleRow> totals);

 private:
  std::vector<TotalsCorrection> corrections_;
  std::vector<SharedDirections> directions_;
};

/// Draws one tile of null repetitions of a design.
struct NullTotalsSource {
  /// Receives consecutive totals, from the index `first_total` on.
  using Visitor = std::function<void(std::size_t first_total, std::span<const DoubleRow> totals)>;

  std::function<Stream(std::int64_t tile)> get_shared_stream;
  std::function<void(std::int64_t tile, const Visitor& visit)> draw_totals;
};

/// Estimates the null moments of the totals in `assumed` from about `tile_count` tiles of `source`.
/// A channel whose moments do not differ significantly from the assumed ones gets no correction.
std::vector<TotalsCorrection> estimate_corrections(std::span<const AssumedMoments> assumed,
                                                   std::int64_t dimension,
                                                   const NullTotalsSource& source,
                                                   std::int64_t tile_count);

}  // namespace sotto
