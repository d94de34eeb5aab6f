#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/signal.hpp"

namespace sotto {

/// The orthonormal functions 1, sqrt(2) cos(pi t), sqrt(2) cos(2 pi t), ... on [0, 1]. A density's
/// mean is known, so its basis omits the constant.
enum class CosineBasis { with_constant, without_constant };

/// Returns the frequency of coordinate 0 in `basis`.
inline std::int64_t get_first_frequency(CosineBasis basis) {
  return basis == CosineBasis::with_constant ? 0 : 1;
}

/// The functions with sum k^(2s) f_k^2 <= R^2, where f_k is coordinate k - 1.
struct SobolevBall {
  double smoothness = 1;
  double radius = 1;

  /// Reads the keys `smoothness` and `radius` from `parameters`.
  static SobolevBall of(Parameters& parameters);

  /// Returns the largest K for which a signal of norm `length`, spread evenly over the k in (K / 2,
  /// K], lies in the ball; 0 if there is none.
  [[nodiscard]] std::int64_t find_max_frequency(double length) const;
  /// Returns the minimum radius of a ball that contains `coefficients`.
  [[nodiscard]] double compute_radius(const std::vector<double>& coefficients) const;
};

/// A function on [0, 1], given by its coefficients.
class FunctionSignal {
 public:
  /// The null: f = 0.
  FunctionSignal() = default;
  /// The signal that `alternative`, `rho` and their companion keys describe. Throws Skip if it
  /// does not lie in the ball.
  FunctionSignal(CosineBasis basis, Parameters& parameters);

  [[nodiscard]] double length() const { return length_; }
  /// Returns one past the last nonzero coordinate, which may far exceed kMaxDimension.
  [[nodiscard]] std::int64_t get_coordinate_end() const { return coordinate_end_; }
  /// Returns whether the signs are redrawn in each repetition.
  [[nodiscard]] bool is_random() const { return length_ > 0 && !direction_; }
  [[nodiscard]] FunctionSignal scaled(double factor) const;
  /// Returns the coordinates in `window`, whose `width` must be positive.
  [[nodiscard]] Signal slice(Window window) const;

 private:
  double length_ = 0;
  std::int64_t coordinate_end_ = 0;
  /// A unit vector. If null, the signal has random signs on the upper half of [0,
  /// `coordinate_end_`).
  std::shared_ptr<const std::vector<double>> direction_;
};

}  // namespace sotto
