#include "cli/option_values.hpp"

#include <format>
#include <map>
#include <regex>

#include "sotto/core/error.hpp"

namespace sotto {

Shard parse_shard(const std::string& text) {
  static const std::regex pattern(R"((\d{1,6})/(\d{1,6}))");
  std::smatch parts;
  if (std::regex_match(text, parts, pattern)) {
    const Shard shard{std::stoi(parts[1]), std::stoi(parts[2])};
    if (shard.index < shard.count && shard.count <= Shard::kMaxCount) return shard;
  }
  throw InputError(
      std::format("--shard is '{}'; it must be I/N with I from 0 to N - 1, and N at most {}", text,
                  Shard::kMaxCount));
}

double parse_seconds(const char* option, const std::string& text) {
  static const std::regex clock_time(R"((\d{1,6}):([0-5]\d):([0-5]\d))");
  static const std::regex with_unit(R"((\d{1,9}(?:\.\d{1,9})?) ?(s|m|min|h|d|))");
  std::smatch parts;
  if (std::regex_match(text, parts, clock_time)) {
    return 3600 * std::stod(parts[1]) + 60 * std::stod(parts[2]) + std::stod(parts[3]);
  }
  if (std::regex_match(text, parts, with_unit)) {
    const std::map<std::string, double> units{{"", 1},     {"s", 1},    {"m", 60},
                                              {"min", 60}, {"h", 3600}, {"d", 86400}};
    return std::stod(parts[1]) * units.at(parts[2]);
  }
  throw InputError(std::format(
      "{} is '{}'; give seconds, or a time such as 90s, 30m, 3.5h or 3:30:00", option, text));
}

}  // namespace sotto
