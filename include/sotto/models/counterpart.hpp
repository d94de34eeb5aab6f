#pragma once

#include <optional>
#include <string>

#include "sotto/core/parameters.hpp"

namespace sotto {

/// Declares that a non-Gaussian model may be mistaken for the Gaussian model `model`. Its results
/// then include the size that the Gaussian model's threshold has on its data.
/// \param parameters The cell's parameters. The counterpart is planned from the keys that the null
///   reads, so these must include `dimension`.
/// \param model The catalogue name of the Gaussian model.
inline void name_gaussian_counterpart(Parameters& parameters, std::string model) {
  parameters.record("gaussian_counterpart", std::move(model));
}

/// Returns the model name that name_gaussian_counterpart() recorded in `reads`, if any.
inline std::optional<std::string> gaussian_counterpart(const Values& reads) {
  const auto it = reads.find("gaussian_counterpart");
  if (it == reads.end()) return {};
  return std::get<std::string>(it->second);
}

}  // namespace sotto
