#pragma once

// One field of a user's table, for code that matches it or quotes it.

#include <string>
#include <string_view>

namespace sotto::csv {

/// Returns whether `field` is a number, with a decimal point or comma.
bool is_number(std::string_view field);
/// Returns whether `field` is empty, or a marker such as NA, NaN or #N/A.
bool is_missing(std::string_view field);
/// The natural logarithm of a number with any exponent, such as 1e-400. NaN if it is negative.
double parse_logarithm(std::string_view field);
/// Returns `name` in lower case, with '_' between words.
std::string folded(std::string_view name);
/// Whether a column with this name holds free text, such as "notes".
bool is_notes_name(std::string_view name);
/// Returns `field` in quotes for a message, truncated if it is long.
std::string quote_excerpt(std::string_view field);

}  // namespace sotto::csv
