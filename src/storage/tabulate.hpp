#pragma once

#include <string_view>
#include <vector>

#include "storage/store.hpp"

namespace sotto::storage {

/// Whether a field of an answer holds the key of a sample set rather than a result.
inline bool is_set_field(std::string_view name) {
  return name.ends_with("_set");
}

/// Builds the table of `manifest` from `answers`, which has each cell's answer or null. Column
/// names are unique, and differ from the names that the result file reserves.
Table tabulate(const StudyManifest& manifest, const std::vector<const Answer*>& answers,
               const Progress& progress);

/// Whether every cell has the same value, or none has one.
bool is_constant(const Column& column);

}  // namespace sotto::storage
