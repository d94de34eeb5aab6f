#pragma once

#include <optional>
#include <string_view>

#include "io/table_validation.hpp"

namespace sotto {

/// Summarises the input file `files[key]` of one cell, if `key` is `data_file`, `outcomes_file` or
/// `correlation_file`. Returns nothing for any other key.
std::optional<InputSummary> summarize_outcome_file(std::string_view key, const Values& files);

}  // namespace sotto
