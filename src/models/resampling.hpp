#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "models/pilot.hpp"
#include "models/reweighting.hpp"
#include "models/signal.hpp"
#include "random/row_picker.hpp"
#include "sotto/models/model.hpp"

namespace sotto {

/// The distribution of an observation: `get_scale()` times the sum of `term_count` rows, plus a
/// shift.
struct Resampling {
  const Pilot* pilot;
  Signal signal;
  /// Whether the signal's coordinates are in the order of the file's columns.
  bool in_file_order = false;
  /// Above 1 if an entire sample is treated as one observation.
  double term_count = 1;
  /// If set, its signals replace `signal`. Otherwise rows are uniform and the shift is the signal.
  std::shared_ptr<const Reweighting> reweighting{};

  [[nodiscard]] float get_scale() const;
  /// Returns the distribution of sqrt(`sample_size`) times the mean of `sample_size` observations.
  [[nodiscard]] Resampling averaged(std::int64_t sample_size) const;
  /// Draws the mean of an observation for 16 repetitions.
  void draw_signal(Stream& stream, std::span<DoubleRow> coordinates) const;
  /// Draws the shift for the same repetitions, and returns the indices of their row distributions.
  WordRow draw_shift(Stream& stream, std::span<DoubleRow> coordinates) const;
  /// Makes a picker for `table`, which has the pilot's rows and `width` of its columns.
  [[nodiscard]] RowPicker make_picker(const std::vector<float>& table, std::size_t width) const;
};

// Both draw only the columns that a machine reads. The distribution requires `view.per_machine` to
// be 1.
std::unique_ptr<FeatureDistribution> make_column_distribution(const Resampling& observation,
                                                              const View& view,
                                                              std::int64_t sample_size);
std::unique_ptr<SampleReader> make_column_reader(const Resampling& observation, const View& view,
                                                 std::int64_t sample_size);

/// Makes the distribution of sums over machines that all read every column of `view`.
std::unique_ptr<SummableDistribution> make_row_sum_distribution(const Resampling& observation,
                                                                const View& view,
                                                                std::int64_t sample_size);

}  // namespace sotto
