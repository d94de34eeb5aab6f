#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/table_validation.hpp"
#include "models/correlation.hpp"
#include "sotto/core/description.hpp"

namespace sotto {

struct DataColumn {
  std::string label;
  /// Its index among the file's columns that are used.
  std::size_t index;
  std::vector<double> numbers;
  /// Its name or, without one, its index in the file.
  Description identifier;
};

struct PilotColumns {
  std::vector<DataColumn> columns;
  InputSummary summary;
};

/// Reads the complete rows of the columns of `outcomes` from `file`, in the order of `by_name`. If
/// `outcomes` is null, reads all columns, sorted by their values. Throws InputError, whose message
/// quotes no data.
PilotColumns read_pilot_columns(const InputFile& file, const Outcomes* outcomes);

}  // namespace sotto
