#pragma once

#include <vector>

#include "audit/neighbours.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto::audit {

/// A report is summarised by its declared log-likelihood ratio, whether it sets the index of each
/// of the two features, and its number of set indices.
inline constexpr std::size_t kReportSummaryCount = 4;

struct SymbolNeighbours {
  std::vector<Neighbours> pairs;
  /// The largest declared privacy loss: over all reports if each has one set index, and otherwise
  /// over a sample of them.
  double exact = 0;
};

/// Pairs of symbols that have different features in the first or the last phase. `channel` must
/// outlive them.
SymbolNeighbours list_candidate_symbols(const SymbolChannel& channel, std::uint64_t key);

}  // namespace sotto::audit
