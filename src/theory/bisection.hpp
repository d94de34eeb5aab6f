#pragma once

namespace sotto {

/// Bisects from `low` towards `high` for the last point at which `holds` is true. `holds` must
/// change value at most once.
template <class Predicate>
double find_last_true(double low, double high, const Predicate& holds, int iteration_count = 52) {
  for (int step = 0; step < iteration_count; ++step) {
    const double middle = (low + high) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace sotto
