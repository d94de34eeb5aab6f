#include <algorithm>
#include <cmath>
#include <format>
#include <print>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "io/csv.hpp"
#include "io/probabilities.hpp"
#include "results/export.hpp"

namespace sotto {
namespace {

std::string format_sections(const std::vector<BoundsSection>& sections) {
  std::string output;
  for (const BoundsSection& section : sections) {
    if (section.name == "setting") {
      for (const BoundsEntry& entry : section.entries) {
        output += std::format("{}{}={}", output.empty() ? "" : " ", entry.name,
                              format_value(entry.value));
      }
      output += '\n';
      continue;
    }
    output += std::format("\n{}\n", section.title);
    for (const BoundsEntry& entry : section.entries) {
      const auto* number = std::get_if<double>(&entry.value);
      const bool is_rounded = number != nullptr && *number != std::trunc(*number);
      std::string row =
          std::format("  {:<35} {:<12} {}", entry.name,
                      is_rounded ? std::format("{:.6g}", *number) : format_value(entry.value),
                      escape_control_characters(entry.description));
      output += row.erase(row.find_last_not_of(' ') + 1) + '\n';
    }
  }
  return output;
}

}  // namespace

int bounds_command(const Catalogue& catalogue, BoundsArguments arguments) {
  const auto csv_file = std::ranges::find_if(arguments.setting, [](const std::string& argument) {
    return argument.ends_with(".csv") && !argument.contains('=');
  });
  if (csv_file != arguments.setting.end() && !arguments.channel) {
    arguments.channel = *csv_file;
    arguments.setting.erase(csv_file);
  }
  if (arguments.p.has_value() != arguments.q.has_value()) throw InputError("give both --p and --q");
  if (arguments.setting.empty() && !arguments.channel && !arguments.p) {
    throw InputError(
        "give a setting, such as machines=100 dimension=16 bits=2, or a --channel; see --help");
  }
  const StudyDefinition study = parse_study_arguments(arguments.setting);
  BoundsOptions options;
  if (arguments.channel) options.channel = read_input_file(*arguments.channel);
  if (arguments.p && arguments.q) {
    DistributionArguments distributions = read_distribution_arguments(*arguments.p, *arguments.q);
    options.p = std::move(distributions.p);
    options.q = std::move(distributions.q);
  }
  const BoundsResult result = compute_bounds(study, catalogue, options);
  if (arguments.json) {
    print_json(result);
  } else {
    for (const std::vector<BoundsSection>& sections : result.cells) {
      std::print("{}{}", &sections == result.cells.data() ? "" : "\n", format_sections(sections));
    }
  }
  return kSuccess;
}

}  // namespace sotto
