#include "study/key_error.hpp"

#include <format>
#include <string>

namespace sotto {

InputError add_error_location(const KeyError& error, const Study& study, const Values& values) {
  std::string message = std::format("{}: {}", study.origin(error.key()), error.what());
  if (!values.contains(error.key())) {
    if (values.contains("protocol")) message += " for " + format_value(values.at("protocol"));
    message += std::format("; see `sotto list {}`", error.key());
  }
  return InputError(message);
}

}  // namespace sotto
