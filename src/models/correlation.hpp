#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "io/table_validation.hpp"
#include "models/whitening.hpp"

namespace sotto {

struct Outcome {
  std::string name;
  /// The zero-based row index in the outcomes file.
  std::size_t row;
  /// In standard deviations, if the file has an `sd` column.
  double effect;
};

struct Outcomes {
  std::string file_name;
  /// Keyed by normalised name, which ignores letter case and word separators.
  std::map<std::string, Outcome> by_name;
  /// These columns may be missing only if the study has a `data_file`.
  bool has_sds = true;
  bool has_effects = true;
  InputSummary summary{};
};

/// Returns the whitening for the correlation matrix in `file`, in the order of `outcomes.by_name`.
/// Throws InputError if `file` is not a correlation matrix of `outcomes`.
Whitening read_correlations(const Outcomes& outcomes, const InputFile& file);

InputSummary summarize_correlations(const Outcomes& outcomes, const InputFile& file);

}  // namespace sotto
