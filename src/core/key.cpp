#include "sotto/core/key.hpp"

#include <algorithm>
#include <format>

namespace sotto {

bool Range::contains(double number) const {
  return (open_low ? number > low : number >= low) && (open_high ? number < high : number <= high);
}

std::string Range::text() const {
  const Range unbounded;
  std::string lower = std::format("{} {:g}", open_low ? "above" : "at least", low);
  std::string upper = std::format("{} {:g}", open_high ? "below" : "at most", high);
  if (low == unbounded.low) return high == unbounded.high ? "a finite number" : upper;
  return high == unbounded.high ? lower : lower + " and " + upper;
}

const Key* find_key(const std::vector<Key>& keys, std::string_view name) {
  const auto it = std::ranges::find(keys, name, &Key::name);
  return it == keys.end() ? nullptr : &*it;
}

}  // namespace sotto
