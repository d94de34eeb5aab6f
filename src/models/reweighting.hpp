#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/pilot.hpp"
#include "random/row_weights.hpp"

namespace sotto {

/// The values of the key `reweight`.
enum class ReweightMode : std::uint8_t { automatic, all, none };

/// The alternatives for a list of signals. Under each, an observation is a whitened row, drawn with
/// that signal's weights, plus a shift that leaves the reweighted columns unchanged.
struct Reweighting {
  RowWeights weights;
  /// In whitened coordinates, one vector after another.
  std::vector<double> signals;
  std::vector<double> shifts;
};

/// Null if no column is reweighted, so that the signal is a plain shift. The error says why no
/// distribution on the rows has the requested mean.
using ReweightingResult = std::expected<std::shared_ptr<const Reweighting>, std::string>;

/// The columns that are reweighted whatever the signal is.
std::vector<std::size_t> select_reweighted_columns(const Pilot& pilot, ReweightMode mode);

/// Also reweights each column that one of the shifts would move beyond its bounds. `signals` holds
/// vectors in whitened coordinates, one after another.
ReweightingResult reweight_rows(const Pilot& pilot, const std::vector<double>& signals,
                                ReweightMode mode);

/// An error message if the whitened `signal` puts the mean of one of `columns` outside its range.
std::optional<std::string> find_range_error(const Pilot& pilot, std::span<const double> signal,
                                            std::span<const std::size_t> columns);

}  // namespace sotto
