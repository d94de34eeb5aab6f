#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sotto::grid {

/// An arithmetic expression, compiled once. It may be evaluated from several threads.
class Formula {
 public:
  /// Returns the slot of the variable `name`, or throws InputError.
  using Resolver = std::function<std::size_t(const std::string& name)>;

  /// Throws InputError, whose message has no location.
  Formula(std::string text, const Resolver& resolve);
  ~Formula();

  /// The names of the functions and constants.
  static std::vector<std::string> list_built_in_names();

  [[nodiscard]] const std::string& text() const { return text_; }
  /// The slots that it reads.
  [[nodiscard]] const std::vector<std::size_t>& inputs() const { return inputs_; }
  [[nodiscard]] double evaluate(std::span<const double> slots) const;

 private:
  struct Evaluator;

  std::string text_;
  std::vector<std::size_t> inputs_;
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace sotto::grid
