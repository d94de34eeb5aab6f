#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/column_support.hpp"
#include "models/correlation.hpp"
#include "models/whitening.hpp"
#include "sotto/core/description.hpp"

namespace sotto {

/// A user's table, centred and whitened: a row drawn from it has mean 0 and covariance I.
struct Pilot {
  std::size_t row_count;
  /// For each coordinate, the index of its column among the used columns of the file.
  std::vector<std::size_t> column_indices;
  /// For each coordinate, the standard deviation of its column.
  std::vector<double> sds;
  Whitening whitening;
  /// The whitened table in column-major and row-major order, each padded by
  /// RowPicker::kTablePadding.
  std::vector<float> by_column{};
  std::vector<float> by_row{};
  std::uint64_t digest = 0;
  /// For each coordinate, its column's label in messages, and the values that it can take.
  std::vector<std::string> labels{};
  std::vector<ColumnSupport> supports{};
  InputSummary summary{};
  /// For each coordinate, its column's name or else its index in the file, and its mean.
  std::vector<Description> column_identifiers{};
  std::vector<double> means{};
  /// The cached result of describe(), which takes seconds for the widest tables.
  mutable std::optional<Description> description{};

  [[nodiscard]] std::size_t dimension() const { return column_indices.size(); }
  /// The constants that centre and whiten a new row.
  [[nodiscard]] const Description& describe() const;
};

/// Reads the columns of `outcomes` from `file`, in the order of `by_name`. If `outcomes` is null,
/// reads all columns, sorted by their values. Throws InputError if they cannot be whitened.
Pilot read_pilot(const InputFile& file, const Outcomes* outcomes);

}  // namespace sotto
