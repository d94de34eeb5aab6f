#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace sotto::tuned {

/// Stands for whichever family is best on Gaussian data.
inline constexpr std::string_view kBestFamily = "best";
/// In the order of Method.
inline constexpr std::array kMethodNames{"levels", "vote", "laplace", "gaussian"};

/// A design, relative to the member of `family` that is best on Gaussian data. It therefore has a
/// meaning at any number of machines and in any dimension.
struct DesignVariant {
  std::string family{kBestFamily};
  /// The distance from that member along each axis of a Point, in units of ln 2.
  std::array<int, 3> steps{};

  /// "FAMILY:STEP,STEP,STEP".
  [[nodiscard]] std::string format() const;
  static DesignVariant parse(std::string_view choice);
};

/// Protocol::list_choices of a tuned protocol. `symbol_protocols` and `vector_protocols` are the
/// catalogue's protocols for its budget; the first choice that exists in a cell is its default.
std::vector<std::string> list_design_choices(const std::vector<std::string>& symbol_protocols,
                                             const std::vector<std::string>& vector_protocols,
                                             std::string_view neighbour_of);

}  // namespace sotto::tuned
