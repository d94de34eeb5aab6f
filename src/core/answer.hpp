#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sotto/core/value.hpp"

namespace sotto {

/// Named numbers and strings, in display order.
using Fields = std::vector<std::pair<std::string, Value>>;

/// The levels of every ROC curve: 0.01, 0.02, ..., 0.99.
inline constexpr int kRocLevelCount = 99;
constexpr double get_roc_level(int index) {
  return (index + 1) / 100.0;
}

/// The result of a question for one cell.
struct Answer {
  /// `status`, `engine`, `repetitions`, the question's columns, then the budget spent.
  Fields fields;
  /// The power at each ROC level; empty where the question or protocol has no curve.
  std::vector<double> roc{};
};

/// One dimension of a study's grid. Its values are all numbers or all strings.
struct Axis {
  std::string name;
  std::vector<Value> values;
};

}  // namespace sotto
