#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sotto::report {

/// Text as HTML shows it literally, in an element or a quoted attribute.
std::string escape_html(std::string_view text);

/// A gnuplot string constant that holds `text` on one line and that gnuplot expands nothing in.
std::string quote_gnuplot_string(std::string_view text);

/// An estimate of the width of `text` in Arial, in ems.
double estimate_text_width(std::string_view text);

/// `text` on one line, with an ellipsis in its middle if it is wider than `max_width_ems`.
std::string truncate_to_width(std::string_view text, double max_width_ems);

/// Lower-case letters, digits and hyphens, for a file name.
std::string make_slug(std::string_view text);

/// `number` to `digits` significant digits, or in full if it is a count below ten million.
std::string format_rounded(double number, int digits);

/// `number` with a fixed count of decimals and a typographic minus.
std::string format_decimal(double number, int decimals);

std::string join_strings(const std::vector<std::string>& parts, std::string_view separator);

}  // namespace sotto::report
