#include "cli/formatting.hpp"

#include <algorithm>
#include <format>
#include <iostream>
#include <print>

#include "results/export.hpp"

namespace sotto {

std::string format_duration(double seconds) {
  if (seconds < 9.95) return std::format("{:.2g} s", seconds);
  if (seconds < 120) return std::format("{:.0f} s", seconds);
  if (seconds < 7200) return std::format("{:.0f} min", seconds / 60);
  if (seconds < 72 * 3600) return std::format("{:.1f} h", seconds / 3600);
  return std::format("{:.0f} days", seconds / 86400);
}

std::string format_bytes(double bytes) {
  if (bytes < 1e6) return std::format("{:.0f} kB", bytes / 1e3);
  if (bytes < 1e9) return std::format("{:.0f} MB", bytes / 1e6);
  return std::format("{:.1f} GB", bytes / 1e9);
}

void print_warning(const std::string& message) {
  std::print(stderr, "sotto: {}\n", message);
}

void print_input_descriptions(const std::vector<std::string>& descriptions) {
  constexpr std::size_t kMaxLineCount = 20;
  for (std::size_t i = 0; i < std::min(descriptions.size(), kMaxLineCount); ++i) {
    std::cerr << "input: " + escape_control_characters(descriptions[i]) + "\n";
  }
  if (descriptions.size() <= kMaxLineCount) return;
  std::cerr << "input: and " << descriptions.size() - kMaxLineCount << " more\n";
}

}  // namespace sotto
