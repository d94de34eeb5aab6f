#pragma once

#include <string>
#include <vector>

#include "io/csv_vector.hpp"

namespace sotto {

/// The values of two distributions, on common symbols.
struct AlignedSymbols {
  std::vector<double> alternative;
  std::vector<double> null;
  /// One for each symbol; empty if neither file has labels.
  std::vector<std::string> labels{};
  /// How the symbols were matched, for the user.
  std::string description{};
};

/// Matches the symbols by label, in the order of `null`. A label that only one vector has gets 0 in
/// the other. Unless both have labels, the vectors are left as they are, whatever their lengths.
/// Throws InputError, which starts with `origin`, if the labels are ambiguous.
AlignedSymbols align_symbols(const LabelledVector& alternative, const LabelledVector& null,
                             const std::string& origin);

}  // namespace sotto
