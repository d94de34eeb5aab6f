#pragma once

#include <string>
#include <vector>

namespace sotto {

/// "42 s", "7 min", "3.5 h" or "12 days".
std::string format_duration(double seconds);

/// "30 kB", "120 MB" or "2.5 GB".
std::string format_bytes(double bytes);

/// Prints `message` on standard error, after the program's name.
void print_warning(const std::string& message);

/// Prints each description on standard error, as a line that starts with "input:".
void print_input_descriptions(const std::vector<std::string>& descriptions);

}  // namespace sotto
