#include "study/grid/interval_term.hpp"

#include "core/interval.hpp"
#include "study/grid/numbers.hpp"
#include "study/grid/scope.hpp"

namespace sotto::grid {

bool is_one_interval(const Entry& entry) {
  return entry.shape != Entry::Shape::list || entry.items.empty() ||
         entry.items.front().shape == Entry::Shape::scalar;
}

Term make_interval_term(const Entry& entry, const Key& key) {
  const auto parse_bound = [&](std::size_t index) {
    const bool is_pair = entry.shape == Entry::Shape::list && entry.items.size() == 2;
    const auto number = is_pair ? parse_number_literal(entry.items[index], key.name) : std::nullopt;
    if (!number)
      throw make_input_error(entry.origin, "{} needs two numbers, as in [0.5, 2]", key.name);
    return std::get<double>(Scope::make_number_term(*number, entry.origin, key).constant);
  };
  const Interval interval{parse_bound(0), parse_bound(1)};
  if (interval.low > interval.high) {
    throw make_input_error(entry.origin, "{} is {}, but the lower end comes first", key.name,
                           interval.text());
  }
  return {entry.origin, interval.text()};
}

}  // namespace sotto::grid
