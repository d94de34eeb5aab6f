#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/curves/series.hpp"
#include "models/function_signal.hpp"

namespace sotto::curves {

/// Every frequency of a signal is simulated, and a table at this limit takes about 400 MB.
inline constexpr std::int64_t kMaxFrequencies = std::int64_t{1} << 20;

enum class Scheme { fixed_design, random_design, density };

inline CosineBasis get_basis(Scheme scheme) {
  return scheme == Scheme::density ? CosineBasis::without_constant : CosineBasis::with_constant;
}

/// How the points are chosen, and the function that is observed at them.
struct CurveSpec {
  Scheme scheme;
  FunctionSignal signal;

  /// Returns the frequencies of `count` coordinates, from index `first` on.
  [[nodiscard]] Band get_band(std::int64_t first, std::int64_t count) const;
  /// Returns the frequencies of the signal's support, which is empty under the null.
  [[nodiscard]] Band get_signal_band() const;
  /// Returns log2 of the cell count of a table for `table_band`.
  [[nodiscard]] int choose_levels(Band table_band) const;
  /// Throws Skip if the signal has too many frequencies, or gives a negative density.
  void validate() const;
};

/// The function f of 16 repetitions. For a density, 1 + f is nowhere negative.
class Curve {
 public:
  explicit Curve(const CurveSpec& spec);

  void begin(Stream& signal);

  [[nodiscard]] bool is_zero() const { return series_.band().count == 0; }
  [[nodiscard]] Series& series() { return series_; }
  [[nodiscard]] const Series& series() const { return series_; }
  /// Whether begin() makes the series' table.
  [[nodiscard]] bool has_table() const;
  /// Returns the rejection envelope of a density. With `uses_table` it is tight, but requires the
  /// table.
  const Envelope& get_envelope(bool uses_table);
  /// Estimates `below` + `above` of get_envelope(`uses_table`).
  [[nodiscard]] double estimate_envelope_width(bool uses_table) const;

  /// Draws f from `signal` in `active_lanes`, whether or not 1 + f is nonnegative.
  void propose(Stream& signal, const Row<bool>& active_lanes);
  /// Returns the minimum of 1 + f in lanes where that is near or below 0, and a positive value
  /// elsewhere.
  DoubleRow compute_min_density();

  /// Returns the cost of begin(), excluding the table.
  [[nodiscard]] double estimate_cost() const;
  [[nodiscard]] double estimate_bytes(bool uses_table) const;

 private:
  /// Returns an upper bound on |f| that holds for all signs.
  [[nodiscard]] double compute_sup_norm_bound() const;

  CurveSpec spec_;
  Series series_;
  std::optional<LazySignal> coefficients_;
  Scratch<DoubleRow> block_;
  /// The cached loose and tight envelopes.
  std::array<std::optional<Envelope>, 2> envelopes_;
};

}  // namespace sotto::curves
