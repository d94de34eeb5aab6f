#include "models/signal.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <utility>

#include "io/csv.hpp"
#include "models/outcomes.hpp"
#include "sotto/core/error.hpp"
#include "sotto/models/model.hpp"

namespace sotto {

Signal::Signal(std::int64_t dimension, Parameters& parameters) : dimension_(dimension) {
  const Effect* effect = read_effect(parameters);
  const char* default_alternative = parameters.has("signal_file") ? "file" : "rademacher";
  const std::string alternative =
      parameters.name("alternative", effect ? "effect" : default_alternative);
  if (alternative == "paninski" || alternative == "zipf") {
    throw Skip(std::format("the {} alternative needs model = \"discrete\"", alternative));
  }
  if (alternative == "bumps") throw Skip("the bumps alternative needs a model of functions");
  if (alternative == "file") {
    const InputFile file = parameters.file("signal_file");
    std::vector<double> vector = read_numbers(file);
    const double norm =
        std::ranges::fold_left(vector, 0.0, [](double a, double b) { return std::hypot(a, b); });
    if (norm == 0 || norm > kMaxSignalLength) {
      throw KeyError("signal_file",
                     std::format("the vector in {} has length {:g}; it must be above "
                                 "0 and at most {:g}",
                                 file.name, norm, kMaxSignalLength));
    }
    if (std::ssize(vector) != dimension) {
      throw Skip(std::format("{} has {} numbers, but the dimension is {}", file.name, vector.size(),
                             dimension));
    }
    set_direction(std::move(vector), norm);
    length_ = parameters.real("rho", norm);
    return;
  }
  const bool has_effect = effect != nullptr && effect->length > 0;
  if (alternative == "effect") {
    if (!has_effect) {
      throw KeyError("outcomes_file", std::format("every effect in {} is 0, so there is no signal",
                                                  parameters.file("outcomes_file").name));
    }
    set_direction(effect->vector, effect->length);
  }
  length_ = has_effect ? parameters.real("rho", effect->length) : parameters.real("rho");
  if (alternative == "sphere") shape_ = Shape::sphere;
  if (alternative == "spike" || alternative == "sparse") shape_ = Shape::sparse;
  if (alternative == "sparse") nonzero_count_ = parameters.count("nonzeros");
  if (nonzero_count_ > dimension) {
    throw Skip(std::format("nonzeros is {}, but the dimension is {}", nonzero_count_, dimension));
  }
}

Signal::Signal(std::vector<double> vector)
    : dimension_(std::ssize(vector)),
      length_(std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0))) {
  if (length_ > 0) set_direction(std::move(vector), length_);
}

void Signal::set_direction(std::vector<double> vector, double length) {
  for (double& x : vector) x /= length;
  direction_ = std::make_shared<const std::vector<double>>(std::move(vector));
  shape_ = Shape::fixed;
}

Signal Signal::scaled(double factor) const {
  Signal result = *this;
  result.length_ *= factor;
  return result;
}

Signal Signal::rotated() const {
  Signal result = *this;
  result.shape_ = Shape::rotated;
  return result;
}

void Signal::draw(Stream& stream, std::span<DoubleRow> coordinates) const {
  LazySignal lazy_signal(*this, std::ssize(coordinates));
  lazy_signal.draw(stream);
  lazy_signal.write(0, coordinates);
}

}  // namespace sotto
