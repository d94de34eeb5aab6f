#include "models/function_signal.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "models/functions.hpp"
#include "models/functions/shapes.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Returns the unit coefficient vector of the function in `signal_file`, and the signal's norm:
/// `rho` if that is set, and otherwise the function's norm.
std::pair<std::vector<double>, double> read_function_file(CosineBasis basis,
                                                          Parameters& parameters) {
  const InputFile file = parameters.file("signal_file");
  std::vector<double> direction = read_cosine_series(basis, file);
  const double norm = Signal(direction).length();
  if (const bool is_allowed = norm > 0 && norm <= kMaxSignalLength; !is_allowed) {
    throw KeyError("signal_file",
                   std::format("the function in {} is {:g} from the null; that must be above 0 and "
                               "at most {:g}",
                               file.name, norm, kMaxSignalLength));
  }
  for (double& coefficient : direction) coefficient /= norm;
  const double length = parameters.real("rho", norm);
  if (parameters.has("smoothness")) {
    const SobolevBall ball = SobolevBall::of(parameters);
    if (const double required_radius = length * ball.compute_radius(direction);
        required_radius > ball.radius) {
      throw Skip(std::format("the function in {} needs a radius of {:.4g} at rho = {:g}", file.name,
                             required_radius, length));
    }
  }
  return {std::move(direction), length};
}

}  // namespace

FunctionSignal::FunctionSignal(CosineBasis basis, Parameters& parameters) {
  const std::string alternative =
      parameters.name("alternative", parameters.has("signal_file") ? "file" : "rademacher");
  std::vector<double> direction;
  if (alternative == "file") {
    std::tie(direction, length_) = read_function_file(basis, parameters);
  } else if (alternative == "bumps" || alternative == "rademacher") {
    const SobolevBall ball = SobolevBall::of(parameters);
    const std::int64_t bump_count = alternative == "bumps" ? parameters.count("bumps", 1) : 0;
    length_ = parameters.real("rho");
    if (length_ > ball.radius) throw Skip("no function in the ball has a rho above its radius");
    if (length_ == 0) return;
    if (bump_count == 0) {
      coordinate_end_ = ball.find_max_frequency(length_);
      return;
    }
    direction = make_narrowest_bumps(basis, bump_count, ball, length_);
  } else {
    throw Skip(
        std::format("a function's alternative is rademacher, bumps or file, not {}", alternative));
  }
  coordinate_end_ = std::ssize(direction);
  direction_ = std::make_shared<const std::vector<double>>(std::move(direction));
}

FunctionSignal FunctionSignal::scaled(double factor) const {
  FunctionSignal result = *this;
  result.length_ *= factor;
  return result;
}

Signal FunctionSignal::slice(Window window) const {
  const std::int64_t support_begin = direction_ ? 0 : coordinate_end_ / 2;
  const std::int64_t first = std::max(support_begin, window.first);
  const std::int64_t count = std::min(coordinate_end_, window.first + window.width) - first;
  if (count <= 0) return Signal(window.width);
  if (!direction_) {
    const double fraction =
        static_cast<double>(count) / static_cast<double>(coordinate_end_ - support_begin);
    return {window.width, {first - window.first, count}, length_ * std::sqrt(fraction)};
  }
  std::vector<double> coefficients(window.width);
  std::copy_n(direction_->begin() + first, count, coefficients.begin());
  return Signal(std::move(coefficients)).scaled(length_);
}

FunctionSignal read_function_signal(CosineBasis basis, Parameters& parameters,
                                    Hypothesis hypothesis) {
  return hypothesis == Hypothesis::null ? FunctionSignal() : FunctionSignal(basis, parameters);
}

}  // namespace sotto
