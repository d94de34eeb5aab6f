#include "models/functions/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <format>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/FFT>

#include "io/csv.hpp"
#include "sotto/core/error.hpp"
#include "sotto/models/model.hpp"

namespace sotto {
namespace {

/// The transform is quadratic for a prime number of values, and takes a second or two at this
/// limit.
constexpr std::size_t kMaxFunctionValues = 20'000;
/// Beyond this multiple of its peak frequency, a bump's spectrum is below 1e-9 of the peak.
constexpr double kBumpBandwidth = 5;
/// Coefficients below this fraction of the largest are rounding error of the transform.
constexpr double kTransformTolerance = 1e-12;

// The second derivative of a normal density has the spectrum x^2 exp(-x^2), with x = frequency /
// `peak`. Copies at (j + 1/2) / `count` cancel except at the multiples of 2 * `count`.
std::vector<double> compute_bump_coefficients(CosineBasis basis, std::int64_t count, double peak) {
  const std::int64_t step = 2 * count;
  const auto term_count = static_cast<std::int64_t>(std::max(1.0, kBumpBandwidth * peak / step));
  std::vector<double> coefficients(term_count * step + 1 - get_first_frequency(basis));
  double squares = 0;
  for (std::int64_t term = 1; term <= term_count; ++term) {
    const double x = static_cast<double>(term * step) / peak;
    const double size = x * x * std::exp(-x * x);
    coefficients[term * step - get_first_frequency(basis)] = term % 2 == 0 ? size : -size;
    squares += size * size;
  }
  for (double& coefficient : coefficients) coefficient /= std::sqrt(squares);
  return coefficients;
}

}  // namespace

std::vector<double> make_narrowest_bumps(CosineBasis basis, std::int64_t count,
                                         const SobolevBall& ball, double length) {
  const auto compute_required_radius = [&](double peak) {
    return length * ball.compute_radius(compute_bump_coefficients(basis, count, peak));
  };
  // At this width the bumps have merged into one cosine.
  double feasible = 2.0 * static_cast<double>(count) / kBumpBandwidth;
  if (const double required_radius = compute_required_radius(feasible);
      required_radius > ball.radius) {
    throw Skip(
        std::format("bumps with rho = {:g} need a radius of {:.4g}", length, required_radius));
  }
  // Over half of the squared length lies above the peak.
  double infeasible = std::pow(2 * ball.radius / length, 1 / ball.smoothness);
  if (!(kBumpBandwidth * infeasible <= 16 * kMaxDimension)) {
    throw Skip(std::format("bumps with rho = {:g} are too narrow to simulate", length));
  }
  while (infeasible > feasible * 1.0001) {
    const double middle = std::sqrt(feasible * infeasible);
    (compute_required_radius(middle) <= ball.radius ? feasible : infeasible) = middle;
  }
  return compute_bump_coefficients(basis, count, feasible);
}

// The discrete cosine transform, as the Fourier transform of the values and their mirror image.
std::vector<double> read_cosine_series(CosineBasis basis, const InputFile& file) {
  std::vector<double> values = read_numbers(file);
  const std::size_t n = values.size();
  if (n > kMaxFunctionValues) {
    throw KeyError("signal_file", std::format("{} has {} values of the function; the limit is {}",
                                              file.name, n, kMaxFunctionValues));
  }
  values.resize(2 * n);
  std::copy_n(values.begin(), n, values.rbegin());
  std::vector<std::complex<double>> spectrum;
  Eigen::FFT<double>().fwd(spectrum, values);
  std::vector<double> coefficients(n);
  const auto point_count = static_cast<double>(2 * n);
  for (std::size_t k = 0; k < n; ++k) {
    const std::complex twiddle =
        std::polar(1.0, -std::numbers::pi * static_cast<double>(k) / point_count);
    coefficients[k] =
        (spectrum[k] * twiddle).real() * (k == 0 ? 1 : std::numbers::sqrt2) / point_count;
  }
  const double max_magnitude =
      std::abs(std::ranges::max(coefficients, {}, [](double x) { return std::abs(x); }));
  for (double& x : coefficients) x = std::abs(x) > kTransformTolerance * max_magnitude ? x : 0;
  if (basis == CosineBasis::without_constant) {
    // Values entered with few digits have a slightly inexact mean.
    const double mean = coefficients.front();
    if (std::min(std::abs(mean), std::abs(mean - 1)) > 0.01) {
      throw KeyError("signal_file",
                     std::format("the values in {} have mean {:.4g}; a density's have mean 1, and "
                                 "those of its difference from 1 have mean 0",
                                 file.name, mean));
    }
    coefficients.erase(coefficients.begin());
  }
  while (!coefficients.empty() && coefficients.back() == 0) coefficients.pop_back();
  return coefficients;
}

}  // namespace sotto
