#include "core/interval.hpp"

#include <sstream>

#include "sotto/core/value.hpp"

namespace sotto {

Interval Interval::of(const std::string& string) {
  Interval interval;
  std::string to;
  std::istringstream(string) >> interval.low >> to >> interval.high;
  return interval;
}

std::string Interval::text() const {
  return format_number(low) + " to " + format_number(high);
}

}  // namespace sotto
