#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sotto {

/// What limits a machine's transcript.
enum class Constraint { none, bits, privacy, one_number };

/// A problem of testing normal means, as far as its rate depends on it.
struct TestingProblem {
  Constraint constraint = Constraint::none;
  bool shared_randomness = false;
  double machines = 1;
  double samples = 1;
  double dimension = 1;
  /// The bits or epsilon of each machine.
  double budget = 0;

  /// "bits, shared randomness", for example.
  [[nodiscard]] std::string setting() const;
};

struct Rate {
  double rho_squared = 0;
  /// The name of the dominant term.
  std::string_view regime;
};

/// The minimax separation rate: the order of the smallest rho^2 that the best protocol detects,
/// with no constant and, for privacy and one number, up to logarithms. From Theorems 1.1, 1.2, 4.2
/// and 4.3 of Vuursteen's thesis. Empty for an epsilon outside Theorem 1.2's range, (1 / mn, 1].
std::optional<Rate> compute_testing_rate(const TestingProblem& problem);

}  // namespace sotto
