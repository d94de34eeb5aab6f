#pragma once

#include <string>

namespace sotto {

/// The value of a key of Kind::interval, which a study stores as a string.
struct Interval {
  double low = 0;
  double high = 0;

  /// Parses `string`, which text() returned.
  static Interval of(const std::string& string);
  /// Formats the interval, such as "0.5 to 2".
  [[nodiscard]] std::string text() const;
};

}  // namespace sotto
