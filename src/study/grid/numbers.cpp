#include "study/grid/numbers.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <format>
#include <map>

#include "study/grid/formula.hpp"

namespace sotto::grid {
namespace {

double round_to_twelve_digits(double number) {
  std::array<char, 32> text{};
  const auto written =
      std::to_chars(text.begin(), text.end(), number, std::chars_format::scientific, 11);
  std::from_chars(text.data(), written.ptr, number);
  return number;
}

/// The fields of a range table.
class RangeFields {
 public:
  RangeFields(const Entry& range, const Key& key) : range_(range), key_(key) {
    const std::vector<std::string> valid{"from", "to", "points", "step", "scale"};
    for (const Entry& field : range.items) {
      const std::string name = normalize_name(field.key);
      if (!std::ranges::contains(valid, name)) {
        throw make_input_error(
            field.origin, "the range of {} takes from, to, points or step, and scale, not '{}'{}",
            key.name, field.key, format_spelling_hint(name, valid));
      }
      if (!fields_.emplace(name, &field).second) throw make_error("sets '" + name + "' twice");
      if (field.shape != Entry::Shape::scalar)
        throw make_error("needs one value for '" + name + "'");
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return fields_.contains(name); }

  [[nodiscard]] double get_number(const std::string& name) const {
    if (!has(name)) throw make_error("needs '" + name + "'");
    const Entry& field = *fields_.at(name);
    if (const auto literal = parse_number_literal(field, key_.name)) return *literal;
    try {
      const Formula formula(field.text, [](const std::string& variable) -> std::size_t {
        throw InputError("it cannot use '" + variable + "'; put the range in a [let] variable");
      });
      const double value = formula.evaluate({});
      if (!std::isfinite(value)) throw InputError("it is not finite");
      return value;
    } catch (const InputError& error) {
      throw make_error(
          std::format("needs a number for '{}', not \"{}\": {}", name, field.text, error.what()));
    }
  }

  [[nodiscard]] bool is_logarithmic() const {
    const std::string scale = has("scale") ? normalize_name(fields_.at("scale")->text) : "linear";
    if (scale == "linear" || scale == "log") return scale == "log";
    throw make_error(std::format("has scale '{}', which must be linear or log{}", scale,
                                 format_spelling_hint(scale.substr(0, 4), {"linear", "log"})));
  }

  [[nodiscard]] InputError make_error(std::string_view reason) const {
    return make_input_error(range_.origin, "the range of {} {}", key_.name, reason);
  }

 private:
  const Entry& range_;
  const Key& key_;
  std::map<std::string, const Entry*> fields_;
};

std::size_t count_points(const RangeFields& fields, double from, double to) {
  if (fields.has("points") == fields.has("step")) {
    throw fields.make_error("needs either 'points' or 'step'");
  }
  double point_count = 0;
  if (fields.has("step")) {
    if (fields.is_logarithmic())
      throw fields.make_error("needs 'points', not 'step', on a log scale");
    const double step = fields.get_number("step");
    if (step == 0 || (to - from) / step < 0) {
      throw fields.make_error(std::format("never gets from {} to {} with step = {}",
                                          format_number(from), format_number(to),
                                          format_number(step)));
    }
    point_count = std::floor((to - from) / step + 1e-9) + 1;  // 0.3 / 0.1 is just below 3.
  } else {
    point_count = fields.get_number("points");
    if (point_count != std::floor(point_count) || point_count < (from == to ? 1 : 2)) {
      throw fields.make_error(std::format(
          "has points = {}, which must be a whole number, at least 2", format_number(point_count)));
    }
  }
  if (point_count > kMaxCells) {
    throw fields.make_error(std::format("has {} points, but a study has at most {} cells",
                                        format_number(point_count), kMaxCells));
  }
  return static_cast<std::size_t>(point_count);
}

}  // namespace

std::optional<double> parse_number_literal(const Entry& entry, const std::string& key_name) {
  std::string text = entry.text;
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.erase(0, 1);
  if (text.starts_with('-')) return {};
  if (std::isdigit(static_cast<unsigned char>(text[0])) != 0) std::erase(text, '_');
  const char* const end = text.data() + text.size();

  double number = 0;
  const auto real = std::from_chars(text.data(), end, number);
  if (real.ec == std::errc::invalid_argument || real.ptr != end) return {};
  if (real.ec != std::errc() || !std::isfinite(number)) {
    throw make_input_error(entry.origin, "{} = {} is not a finite number that a double can hold",
                           key_name, entry.text);
  }
  std::uint64_t integer = 0;
  const auto integer_result = std::from_chars(text.data(), end, integer);
  if (integer_result.ptr == end &&
      (integer_result.ec != std::errc() || integer > std::uint64_t{1} << 53)) {
    throw make_input_error(entry.origin, "{} = {} is above 2^53, so it cannot be held exactly",
                           key_name, entry.text);
  }
  return (is_negative ? -number : number) + 0.0;  // -0 is 0
}

double round_for_key(const Key& key, double number) {
  // Twelve digits first, so that 2.4999999999999996 rounds as the 2.5 that it stands for.
  const bool is_count = key.kind == Key::Kind::count;
  if (!is_count || std::abs(number) < 1e9) number = round_to_twelve_digits(number);
  return (is_count ? std::round(number) : number) + 0.0;
}

std::optional<std::string> find_unmet_requirement(const Key& key, double number) {
  if (!std::isfinite(number)) return "a finite number";
  if (!key.range.contains(number)) return key.range.text();
  if (key.kind != Key::Kind::count) return {};
  if (number != std::floor(number)) return "a whole number";
  if (std::abs(number) >= 0x1p53) return "below 2^53";
  return {};
}

std::vector<double> expand_range(const Entry& range, const Key& key) {
  const RangeFields fields(range, key);
  const double from = fields.get_number("from");
  const double to = fields.get_number("to");
  const bool is_logarithmic = fields.is_logarithmic();
  if (is_logarithmic && (from <= 0 || to <= 0)) {
    throw fields.make_error(std::format("is from {} to {}, but a log scale needs both above 0",
                                        format_number(from), format_number(to)));
  }
  const std::size_t point_count = count_points(fields, from, to);
  const double interval_count = std::max(1.0, static_cast<double>(point_count) - 1);
  const bool has_step = fields.has("step");
  const double step = has_step ? fields.get_number("step") : (to - from) / interval_count;

  std::vector<double> values{round_for_key(key, from)};
  for (std::size_t index = 1; index < point_count; ++index) {
    const auto i = static_cast<double>(index);
    double value = from + i * step;
    if (!has_step && index + 1 == point_count) {
      value = to;
    } else if (is_logarithmic) {
      const double fraction = i / interval_count;
      value = round_to_twelve_digits(std::pow(from, 1 - fraction) * std::pow(to, fraction));
    } else if (std::abs(value) < 1e-9 * std::abs(step)) {
      value = 0;  // Rounding error after cancellation, as in -0.3 + 3 * 0.1.
    }
    value = round_for_key(key, value);
    if (value != values.back()) values.push_back(value);
  }
  return values;
}

}  // namespace sotto::grid
