#include "sotto/core/description.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "sotto/core/value.hpp"

namespace sotto {
namespace {

/// Room for a typical object, so that its members are appended without reallocation.
constexpr std::size_t kInitialObjectBytes = 256;

void append_json_string(std::string& json, std::string_view string) {
  const auto is_literal = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(string, is_literal)) {
    json += '"';
    json += string;
    json += '"';
    return;
  }
  // ASCII output, so that no control character reaches a terminal.
  json += nlohmann::json(string).dump(-1, ' ', /*ensure_ascii=*/true,
                                      nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string Description::format_number(double number) {
  if (std::isfinite(number)) return sotto::format_number(number);
  if (std::isnan(number)) return "null";
  return number > 0 ? R"("Infinity")" : R"("-Infinity")";
}

std::string Description::format_string(std::string_view string) {
  std::string json;
  append_json_string(json, string);
  return json;
}

Description Description::from_json(std::string json) {
  Description description;
  description.json_ = std::move(json);
  return description;
}

Description Description::from_limit(double limit) {
  return std::isinf(limit) ? Description() : Description(limit);
}

Description Description::make_object(Members members) {
  Description object = from_json("{}");
  object.json_.reserve(kInitialObjectBytes);
  object.add(members);
  return object;
}

Description Description::make_typed(std::string_view type, Members members) {
  Description object = make_object({{"type", type}});
  object.add(members);
  return object;
}

Description Description::make_custom(Members members) {
  return make_typed("custom", members);
}

// Quotes inside a JSON string are escaped, so no string contains this.
bool Description::has_custom_code() const {
  return json_.contains(R"({"type":"custom")");
}

Description& Description::add(Members members) {
  json_.pop_back();
  for (const auto& [name, value] : members) {
    if (json_.size() > 1) json_ += ',';
    append_json_string(json_, name);
    json_ += ':';
    json_ += value.json_;
  }
  json_ += '}';
  return *this;
}

Description Description::make_array(std::span<const Description> items) {
  std::string json = "[";
  for (const Description& item : items) {
    if (json.size() > 1) json += ',';
    json += item.json_;
  }
  return from_json(std::move(json) + ']');
}

Description Description::make_array(std::span<const double> numbers) {
  std::string json = "[";
  for (const double number : numbers) {
    if (json.size() > 1) json += ',';
    json += format_number(number);
  }
  return from_json(std::move(json) + ']');
}

Description Description::make_runs(std::span<const double> values, std::span<const double> counts) {
  if (!values.empty() && std::ranges::count(values, values[0]) == std::ssize(values)) {
    return values[0];
  }
  return make_object({{"values", make_array(values)}, {"counts", make_array(counts)}});
}

Description Description::make_vector(std::span<const double> numbers) {
  std::vector<double> values;
  std::vector<double> counts;
  for (const double number : numbers) {
    if (values.empty() || number != values.back()) {
      values.push_back(number);
      counts.push_back(0);
    }
    ++counts.back();
  }
  const bool has_long_runs = values.size() == 1 || 4 * values.size() < numbers.size();
  return has_long_runs ? make_runs(values, counts) : make_array(numbers);
}

}  // namespace sotto
