#pragma once

#include <cstddef>

#include "sotto/core/value.hpp"

namespace sotto {

/// Turns a matrix of `row_count` rows as R or SPSS prints it into a plain table: without index
/// brackets and significance stars, and with wrapped blocks of columns joined. Rows keep the line
/// numbers of the first block.
InputFile normalize_printed_matrix(const InputFile& file, std::size_t row_count);

}  // namespace sotto
