#include <format>

#include "cli/commands.hpp"

namespace sotto {

StudyDefinition parse_study_arguments(const std::vector<std::string>& arguments) {
  StudyDefinition study;
  for (const std::string& argument : arguments) {
    std::error_code name_too_long;
    if (argument.contains('=') && !std::filesystem::exists(argument, name_too_long)) {
      study.overrides.push_back(argument);
    } else if (study.path) {
      throw InputError(
          std::format("'{}' is neither key=value nor the only study file; the first was '{}'",
                      argument, study.path->string()));
    } else {
      study.path = argument;
    }
  }
  return study;
}

}  // namespace sotto
