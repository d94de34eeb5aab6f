#pragma once

#include <cstdint>
#include <vector>

#include "study/plan.hpp"

namespace sotto {

/// The key whose file holds individuals' rows, which Sotto never writes to any output.
inline constexpr const char* kPrivateTableKey = "data_file";

/// Sorted digests of what the models of `open` derive from the private table with `table_digest`.
/// They do not depend on the file's format. Empty if no model calls Parameters::set_content_digest
/// for it.
std::vector<std::uint64_t> compute_content_digests(const Catalogue& catalogue,
                                                   const std::vector<PendingCell>& open,
                                                   std::uint64_t table_digest);

/// Whether a total of `set` is a function of only one or two rows of a private table, so that rows
/// could be recovered from its repetitions.
bool exposes_private_rows(const Catalogue& catalogue, const SampleSet& set);

}  // namespace sotto
