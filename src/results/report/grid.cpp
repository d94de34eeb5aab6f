#include "results/report/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <numeric>

#include "results/report/text.hpp"
#include "sotto/core/error.hpp"

namespace sotto::report {
namespace {

struct KnownParameter {
  std::string_view name;
  std::string_view symbol;
  std::string_view noun;
};

constexpr std::array<KnownParameter, 8> kKnownParameters{{{"rho", "ρ", "Signal"},
                                                          {"machines", "m", "Machines"},
                                                          {"samples", "n", "Samples per machine"},
                                                          {"dimension", "d", "Dimension"},
                                                          {"bits", "b", "Bits"},
                                                          {"epsilon", "ε", "Privacy budget"},
                                                          {"delta", "δ", "Privacy slack"},
                                                          {"alpha", "α", "Level"}}};

std::size_t get_column_length(const Column& column) {
  return column.is_text() ? column.texts.size() : column.numbers.size();
}

CellState parse_state(std::string_view status) {
  if (status.starts_with("ok")) return CellState::ok;
  if (status.starts_with("skipped")) return CellState::skipped;
  return status.starts_with("unreachable") ? CellState::unreachable : CellState::pending;
}

Measure make_measure(const Table& table) {
  if (table.question == "power") return {"power", "Power", "power", true};
  if (table.question == "risk") return {"risk", "Risk", "risk", false, false, true};
  if (table.question != "solve") {
    throw InputError(std::format("a report cannot show the question '{}'", table.question));
  }
  const auto constant = [&table](std::string_view name) {
    const Column* column = table.find(name);
    const std::size_t cell = column ? find_constant_cell(*column) : table.cells();
    return cell < table.cells() ? format_cell(*column, cell, 6) : "";
  };
  const std::string solved = constant("solve_for");
  if (solved.empty()) return {"boundary", "Solution", "solution"};
  const std::string target = constant("target_power");
  const std::string goal = target.empty() ? "the target power" : "power " + target;
  const bool squared = solved == "rho";
  const std::string symbol = get_symbol(solved) + (squared ? "²" : "");
  return {"boundary-" + make_slug(solved), std::format("{} for {}", symbol, goal),
          std::format("{} that reaches {}", symbol, goal), false, squared};
}

Dimension make_dimension(const Axis& axis, std::size_t stride,
                         const std::vector<CellState>& states) {
  const std::size_t size = axis.values.size();
  Dimension dimension{&axis, stride, true, std::vector<std::size_t>(size), std::vector<bool>(size)};
  std::ranges::iota(dimension.order, std::size_t{0});
  dimension.numeric = std::ranges::all_of(axis.values, [](const Value& value) {
    return std::holds_alternative<double>(value) && std::isfinite(std::get<double>(value));
  });
  if (dimension.numeric) {
    std::ranges::sort(dimension.order, {}, [&](std::size_t i) { return dimension.number(i); });
  }
  for (std::size_t cell = 0; cell < states.size(); ++cell) {
    if (states[cell] == CellState::ok || states[cell] == CellState::unreachable) {
      dimension.has_result[cell / stride % size] = true;
    }
  }
  return dimension;
}

}  // namespace

Grid::Grid(const Table& table) : table_(table) {
  const std::size_t cells = table.cells();
  for (const Column& column : table.columns) {
    if (get_column_length(column) != cells) {
      throw InputError(std::format("the results have {} cells, but {} values of '{}'", cells,
                                   get_column_length(column), column.name));
    }
  }
  measure_ = make_measure(table);
  const std::string estimate = table.question == "solve" ? "solution" : table.question;
  const std::string low = estimate + "_low";
  const std::string high = estimate + "_high";
  const char* theory = measure_.has_bound ? "lower_bound" : "rate";
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const auto shown = [&](std::string_view column, double otherwise) {
      const double value = number(column, cell);
      if (!std::isfinite(value)) return otherwise;
      return measure_.squared ? value * std::abs(value) : value;
    };
    states_.push_back(parse_state(text("status", cell)));
    Point point{kMissing, shown(estimate, kMissing), shown(low, -HUGE_VAL), shown(high, HUGE_VAL),
                shown(theory, kMissing)};
    if (states_.back() != CellState::ok || std::isinf(point.y)) point.y = kMissing;
    if (!(point.theory > 0) || std::isinf(point.theory)) point.theory = kMissing;
    points_.push_back(point);
  }
  std::size_t stride = cells;
  for (const Axis& axis : table.axes) {
    if (axis.values.size() < 2) continue;
    stride /= axis.values.size();
    dimensions_.push_back(make_dimension(axis, stride, states_));
  }
}

Dimensions Grid::dimensions(const Dimensions& taken) const {
  Dimensions rest;
  for (const Dimension& dimension : dimensions_) {
    if (!std::ranges::contains(taken, &dimension)) rest.push_back(&dimension);
  }
  return rest;
}

const Dimension* Grid::protocols() const {
  const auto found = std::ranges::find(dimensions_, "protocol", &Dimension::name);
  return found == dimensions_.end() ? nullptr : &*found;
}

Point Grid::point(std::size_t cell, double x) const {
  Point point = points_[cell];
  point.x = x;
  return point;
}

double Grid::number(std::string_view column, std::size_t cell) const {
  const Column* found = table_.find(column);
  return found && !found->is_text() ? found->numbers[cell] : kMissing;
}

std::string_view Grid::text(std::string_view column, std::size_t cell) const {
  const Column* found = table_.find(column);
  return found && found->is_text() ? found->texts[cell] : std::string_view();
}

std::string format_cell(const Column& column, std::size_t cell, int digits) {
  if (column.is_text()) return column.texts[cell];
  const double number = column.numbers[cell];
  if (std::isnan(number)) return "";
  // A seed or a count that the user gave is shown in full.
  const bool exact = column.is_parameter && std::abs(number) >= 1 && number == std::trunc(number);
  return exact ? format_number(number) : format_rounded(number, digits);
}

std::size_t find_constant_cell(const Column& column) {
  const std::size_t cells = get_column_length(column);
  std::size_t first = cells;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    if (column.is_text() ? column.texts[cell].empty() : std::isnan(column.numbers[cell])) continue;
    if (first == cells) first = cell;
    if (column.is_text() ? column.texts[cell] != column.texts[first]
                         : column.numbers[cell] != column.numbers[first]) {
      return cells;
    }
  }
  return first;
}

std::size_t get_axis_priority(const std::string& parameter) {
  const auto found = std::ranges::find(kKnownParameters, parameter, &KnownParameter::name);
  return static_cast<std::size_t>(found - kKnownParameters.begin());
}

std::string get_symbol(const std::string& parameter) {
  const std::size_t place = get_axis_priority(parameter);
  return place < kKnownParameters.size() ? std::string(kKnownParameters[place].symbol) : parameter;
}

std::string get_title(const std::string& parameter) {
  const std::size_t place = get_axis_priority(parameter);
  if (place == kKnownParameters.size()) return parameter;
  return std::format("{}, {}", kKnownParameters[place].noun, kKnownParameters[place].symbol);
}

}  // namespace sotto::report
