#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace sotto {

/// A JSON value in which a part of a design states its constants; see docs/design-export.md.
class Description {
 public:
  /// A name and a value of a JSON object.
  struct Member;
  /// The members of an object, in output order.
  using Members = std::initializer_list<Member>;

  /// Constructs the JSON value null.
  Description() = default;
  /// Constructs a number that reads back exactly, or a boolean.
  /// \param number NaN becomes null, and infinities become "Infinity" and "-Infinity".
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Description(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      json_ = number ? "true" : "false";
    } else {
      json_ = format_json_number(static_cast<double>(number));
    }
  }
  /// Constructs a string.
  /// \param string Bytes that are not valid UTF-8 become U+FFFD.
  template <std::convertible_to<std::string_view> String>
  Description(const String& string) : json_(format_json_string(string)) {}

  /// Wraps `json`, which must be one valid JSON value.
  static Description from_json(std::string json);
  /// Returns `limit` as a number, or null if it is infinite.
  static Description from_limit(double limit);
  /// Returns an object with `members`.
  static Description make_object(Members members);
  /// Returns an object whose first member, "type", is `type`, followed by `members`.
  static Description make_typed(std::string_view type, Members members = {});
  /// Returns an object of type "custom" with `members`, for code that does not describe itself.
  static Description make_custom(Members members = {});
  /// Returns an array of `items`.
  static Description make_array(std::span<const Description> items);
  /// Returns an array of `numbers`.
  static Description make_array(std::span<const double> numbers);
  /// Returns the run-length encoding of a vector in which `values[i]` occurs `counts[i]` times.
  /// \return The object {"values", "counts"}, or one number if all values are equal.
  static Description make_runs(std::span<const double> values, std::span<const double> counts);
  /// Returns `numbers` in the form of make_runs() if they have long runs, and otherwise as an
  /// array.
  static Description make_vector(std::span<const double> numbers);

  /// Appends `members` to this value, which must be an object.
  Description& add(Members members);

  /// Returns the serialised JSON.
  [[nodiscard]] const std::string& get_json() const { return json_; }
  /// Returns whether the value contains an object from make_custom() at any depth.
  [[nodiscard]] bool has_custom_code() const;

 private:
  static std::string format_json_number(double number);
  static std::string format_json_string(std::string_view string);

  std::string json_ = "null";
};

struct Description::Member {
  std::string_view name;
  Description value;
};

/// Builds a Description. It is called only when a design is exported, so planning does no
/// formatting.
using Describer = std::function<Description()>;

/// A std::function that can describe itself. Without a describer it is custom code.
template <class Signature>
class DescribedFunction : public std::function<Signature> {
 public:
  /// Constructs an empty function.
  DescribedFunction() = default;
  /// Wraps `callable`.
  /// \param describer Describes `callable`; if empty, `callable` is described as custom code.
  template <class Callable>
    requires(!std::same_as<Callable, DescribedFunction> &&
             std::constructible_from<std::function<Signature>, Callable>)
  DescribedFunction(Callable callable, Describer describer = {})
      : std::function<Signature>(std::move(callable)), describer_(std::move(describer)) {}
  /// Wraps the target of `function`, with `describer` replacing its describer.
  DescribedFunction(DescribedFunction function, Describer describer)
      : DescribedFunction(std::move(function)) {
    describer_ = std::move(describer);
  }

  /// Returns the describer's result, or Description::make_custom() if there is no describer.
  [[nodiscard]] Description describe() const {
    return describer_ ? describer_() : Description::make_custom();
  }
  /// Returns the describer, which may be empty.
  [[nodiscard]] const Describer& get_describer() const { return describer_; }

 private:
  Describer describer_;
};

/// A described function of one real number.
using ScalarFunction = DescribedFunction<double(double)>;

/// Returns the describer of a type that has no constants.
/// \param type The type's name, which must outlive the describer.
inline Describer make_describer(const char* type) {
  return [type] { return Description::make_typed(type); };
}

}  // namespace sotto
