#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sotto/core/value.hpp"

namespace sotto {

/// The interval of numbers that a key accepts; by default, all finite numbers.
struct Range {
  /// The lower bound.
  double low = -std::numeric_limits<double>::max();
  /// The upper bound.
  double high = std::numeric_limits<double>::max();
  /// Whether `low` is excluded.
  bool open_low = false;
  /// Whether `high` is excluded.
  bool open_high = false;

  /// Returns whether `number` is in the interval.
  [[nodiscard]] bool contains(double number) const;
  /// Formats the interval for messages and `sotto list`, such as "above 0 and at most 1".
  [[nodiscard]] std::string text() const;
};

/// A key of a study. The same table validates studies and prints `sotto list`.
struct Key {
  /// The type of a key's value. An interval is two numbers in `range`, stored as the string "LOW to
  /// HIGH".
  enum class Kind { count, real, choice, file, interval };

  /// The name in study files and on the command line.
  std::string name;
  /// The type of the value.
  Kind kind = Kind::real;
  /// The help string that `sotto list` prints.
  std::string description;
  /// The valid numbers, for a numeric kind.
  Range range{};
  /// The valid names, for Kind::choice.
  std::vector<std::string> choices{};
  /// The default value, if it is a constant. A computed default is documented in `description`.
  std::optional<Value> fallback{};
  /// A short name in formulas and on the command line: m, n, d or b.
  std::string symbol{};
  /// Whether the key must have one value for the entire study, and so cannot be an axis.
  bool single = false;
};

/// Returns the element of `keys` named `name`, or null.
const Key* find_key(const std::vector<Key>& keys, std::string_view name);

/// Returns "; did you mean 'x'?" for the name in `valid_names` that is closest to `typed`, or an
/// empty string if none is close.
std::string format_spelling_hint(std::string_view typed,
                                 const std::vector<std::string>& valid_names);

}  // namespace sotto
