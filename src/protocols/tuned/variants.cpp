#include "protocols/tuned/variants.hpp"

#include <format>
#include <sstream>
#include <utility>

namespace sotto::tuned {

std::string DesignVariant::format() const {
  return std::format("{}:{},{},{}", family, steps[0], steps[1], steps[2]);
}

DesignVariant DesignVariant::parse(std::string_view choice) {
  DesignVariant variant;
  std::istringstream stream{std::string(choice)};
  std::getline(stream, variant.family, ':');
  for (int& step : variant.steps) (stream >> step).ignore();
  return variant;
}

std::vector<std::string> list_design_choices(const std::vector<std::string>& symbol_protocols,
                                             const std::vector<std::string>& vector_protocols,
                                             std::string_view neighbour_of) {
  std::vector<std::string> choices;
  if (neighbour_of.contains(':')) {
    constexpr std::array<std::pair<std::size_t, int>, 7> kMoves{
        {{0, -1}, {0, 1}, {1, -1}, {1, 1}, {2, -1}, {2, 1}, {2, 2}}};
    for (const auto& [axis, steps] : kMoves) {
      DesignVariant neighbour = DesignVariant::parse(neighbour_of);
      neighbour.steps.at(axis) += steps;
      choices.push_back(neighbour.format());
    }
  }
  const bool has_partitions =
      neighbour_of.starts_with("raptor") || neighbour_of == "domain-compression";
  if (has_partitions && !neighbour_of.contains("partitions=")) {
    for (const int count : {1, 2, 4, 6}) {
      choices.push_back(std::format("{} partitions={}", neighbour_of, count));
    }
  }
  if (!neighbour_of.empty()) return choices;

  choices = symbol_protocols;
  choices.push_back(DesignVariant().format());
  for (const char* kind : {"coordinates", "rotated"}) {
    for (const char* method : kMethodNames) {
      choices.push_back(DesignVariant{std::format("{}-{}", kind, method)}.format());
    }
  }
  choices.append_range(vector_protocols);
  for (const char* family : {"norm-levels", "norm-bit"}) {
    choices.push_back(DesignVariant{family}.format());
  }
  return choices;
}

}  // namespace sotto::tuned
