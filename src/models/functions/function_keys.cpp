#include "models/functions.hpp"

namespace sotto {

std::vector<std::string> get_function_model_keys() {
  return {"dimension",        "rho",          "alternative", "signal_file", "smoothness",
          "smoothness_range", "levels",       "radius",      "bumps",       "machines_file",
          "weights",          "privacy_unit", "target_power"};
}

std::vector<Key> make_function_keys() {
  using enum Key::Kind;
  const Range smoothness{0.01, 100};
  return {{.name = "smoothness",
           .description = "a function's s: the sum of k^(2s) f_k^2 is at most the radius squared",
           .range = smoothness},
          {.name = "smoothness_range",
           .kind = interval,
           .description = "the test adapts to any smoothness in this range, inside one budget",
           .range = smoothness},
          {.name = "radius",
           .description = "the radius of the ball of smooth functions; by default 1",
           .range = {1e-9, kMaxSignalLength}},
          {.name = "levels",
           .kind = count,
           .description = "the resolution levels of an adaptive test; by default those that "
                          "smoothness_range needs",
           .range = {1, 21}},
          {.name = "bumps",
           .kind = count,
           .description = "how many bumps the alternative of that name has; by default 1",
           .range = {1, 10'000}}};
}

}  // namespace sotto
