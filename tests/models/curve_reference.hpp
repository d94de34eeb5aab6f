#pragma once

// A view's features for fixed points and values: by the reference formula, and by each fast method.

#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "models/curves/method.hpp"
#include "models/curves/source.hpp"
#include "models/curves/spectrum.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto::curves {

using Numbers = std::vector<double>;

inline double decode_point(std::uint32_t word) {
  return std::abs(static_cast<double>(static_cast<std::int32_t>(word))) * 0x1p-31;
}

inline double evaluate_basis(double frequency, double t) {
  return frequency == 0 ? 1 : std::numbers::sqrt2 * std::cos(std::numbers::pi * frequency * t);
}

inline CurveSpec make_rademacher_spec(Scheme scheme, double rho, double smoothness,
                                      double radius = 1) {
  Parameters parameters({{"rho", rho}, {"smoothness", smoothness}, {"radius", radius}});
  return {scheme, FunctionSignal(get_basis(scheme), parameters)};
}

struct TestSample {
  std::vector<WordRow> points;
  std::vector<FloatRow> weights;

  TestSample(std::uint64_t seed, std::int64_t count, bool is_fixed)
      : points(count), weights(count) {
    Stream stream({seed}, Purpose::data);
    stream.fill(points);
    draw_normals(stream, weights);
    for (std::int64_t i = 0; is_fixed && i < count; ++i) points[i] = compute_design_point(i, count);
  }

  template <class Action>
  void for_each_chunk(Action action) const {
    for (std::size_t first = 0; first < points.size(); first += kChunkRows) {
      const std::size_t count = std::min(kChunkRows, points.size() - first);
      action(Observations{{&points[first], count}, &weights[first]}, first);
    }
  }
};

/// The sums that a machine reads, in double precision, with the rotation applied to unit vectors.
inline Numbers compute_reference_sums(const ViewContext& context, const TestSample& sample,
                                      std::size_t column, std::size_t lane) {
  const View& view = context.view;
  const std::size_t width = context.band.count;
  std::vector<Numbers> rotation(context.direction_count, Numbers(width));
  for (std::size_t k = 0; k < width && context.direction_count > 0; ++k) {
    std::vector<FloatRow> unit(width);
    unit[k] = FloatRow::all(1);
    context.rotation.apply(unit);
    for (std::size_t i = 0; i < rotation.size(); ++i) rotation[i][k] = unit[i][lane];
  }
  const bool is_norm = view.kind == View::Kind::norm;
  Numbers sums(is_norm ? width : view.per_machine);
  Numbers phi(rotation.empty() ? 0 : width);
  for (std::size_t i = 0; i < sample.points.size(); ++i) {
    const auto at = [&](std::size_t k) {
      return evaluate_basis(static_cast<double>(context.band.first + k),
                            decode_point(sample.points[i][lane]));
    };
    for (std::size_t k = 0; k < phi.size(); ++k) phi[k] = at(k);
    for (std::size_t j = 0; j < sums.size(); ++j) {
      const std::size_t index = is_norm ? j : view.get_coordinate((column + j) % view.columns);
      const double x =
          phi.empty() ? at(index)
                      : std::inner_product(phi.begin(), phi.end(), rotation[index].begin(), 0.0);
      sums[j] += std::clamp(sample.weights[i][lane] * x, -view.clip, view.clip);
    }
  }
  return is_norm ? Numbers{std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0)} : sums;
}

/// Returns the sums of each applicable method, with the spectrum method last.
inline std::vector<std::vector<DoubleRow>> compute_sums_by_each_method(const ViewContext& context,
                                                                       const TestSample& sample,
                                                                       std::size_t column) {
  FeatureMethods methods = make_sample_methods(context);
  const auto spectrum =
      make_spread_spectrum(context.band.end(), context.levels, context.sample_size);
  std::span<const DoubleRow> spectrum_sums;
  if (!context.view.clips()) {
    methods.push_back(make_spectrum_method(context));
    spectrum->prepare(Curve({Scheme::random_design, {}}));
    sample.for_each_chunk([&](const Observations& chunk, auto) { spectrum->add(chunk); });
    Stream unused({}, Purpose::data);
    spectrum_sums = spectrum->finish(unused);
  }
  std::vector<std::vector<DoubleRow>> results;
  results.reserve(methods.size());
  for (const auto& method : methods) {
    const MachineOutput output{column, results.emplace_back(context.view.per_machine)};
    method->prepare();
    sample.for_each_chunk([&](const Observations& chunk, std::size_t first) {
      method->add(chunk, static_cast<std::int64_t>(first), output);
    });
    method->finish(spectrum_sums, output);
  }
  return results;
}

/// The largest error of each method, in standard deviations of the feature.
inline Numbers compute_method_errors(const ViewContext& context, const TestSample& sample,
                                     std::size_t column, std::size_t lane) {
  const Numbers reference = compute_reference_sums(context, sample, column, lane);
  double squares = 0;
  for (const FloatRow& y : sample.weights) squares += y[lane] * y[lane];
  const double standard_deviation = context.view.kind == View::Kind::norm
                                        ? squares * std::sqrt(2.0 * context.band.count)
                                        : std::sqrt(squares);
  Numbers errors;
  for (const auto& sums : compute_sums_by_each_method(context, sample, column)) {
    double& max_error = errors.emplace_back();
    for (std::size_t j = 0; j < sums.size(); ++j) {
      const double error = std::abs(sums[j][lane] - reference[j]) / standard_deviation;
      max_error = std::max(max_error, error);
      if (std::isnan(error)) max_error = kUnlimited;
    }
  }
  return errors;
}

inline double compute_max_error(const ViewContext& context, const TestSample& sample,
                                std::size_t column, std::size_t lane) {
  return std::ranges::max(compute_method_errors(context, sample, column, lane));
}

}  // namespace sotto::curves
