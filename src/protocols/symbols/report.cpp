#include <cmath>
#include <format>
#include <numbers>
#include <stdexcept>

#include "sotto/protocols/symbol_mechanism.hpp"
#include "stats/odds.hpp"

namespace sotto {

void SparseMessage::mark(std::uint32_t index) {
  if (index >= is_set_.size() || has(index)) {
    throw std::logic_error(std::format(
        "mark() got index {}, which is already set or is not below the counter count {}", index,
        is_set_.size()));
  }
  is_set_[index] = 1;
  indices_.push_back(index);
}

void SparseMessage::clear() {
  for (const std::uint32_t index : indices_) is_set_[index] = 0;
  indices_.clear();
}

Budget SymbolMechanism::spent() const {
  const auto counter_count = static_cast<double>(form_.tallies);
  double bits = counter_count;
  if (form_.marks == 1) {
    bits = std::log2(counter_count);
  } else if (form_.marks) {
    bits = log_choose(counter_count, static_cast<double>(*form_.marks)) / std::numbers::ln2;
  }
  return {std::ceil(bits), form_.epsilon};
}

void SymbolMechanism::report(Draws& noise, std::uint32_t value, SparseMessage& report) const {
  report.clear();
  encode(noise, value, report);
  if (form_.marks && report.marks().size() != *form_.marks) {
    throw std::logic_error(
        std::format("SymbolMechanism::encode set {} indices, but Form::marks is {}",
                    report.marks().size(), *form_.marks));
  }
}

Description SymbolMechanism::describe_as(std::string_view type) const {
  return Description::make_typed(type, {{"value_count", form_.readings},
                                        {"counter_count", form_.tallies},
                                        {"index_count", form_.marks ? *form_.marks : Description()},
                                        {"own_support", form_.own_support},
                                        {"other_support", form_.other_support}});
}

double SymbolMechanism::work() const {
  return form_.marks ? 10.0 * static_cast<double>(*form_.marks)
                     : 6.0 * static_cast<double>(form_.tallies);
}

}  // namespace sotto
