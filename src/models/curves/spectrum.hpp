#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "models/curves/curve.hpp"

namespace sotto::curves {

/// The sums of y phi_k(t) over a machine's sample, for all frequencies k below `end`.
class Spectrum {
 public:
  explicit Spectrum(std::uint32_t end) : end_(end) {}
  virtual ~Spectrum() = default;

  [[nodiscard]] std::uint32_t end() const { return end_; }
  /// Called once per 16 repetitions, before their first machine.
  virtual void prepare(const Curve& curve) = 0;
  virtual void add(const Observations& sample) = 0;
  /// Completes a machine's sample, and returns the sums indexed by frequency.
  virtual std::span<const DoubleRow> finish(Stream& data) = 0;

  /// Returns the cost, whose unit is a machine.
  [[nodiscard]] virtual Cost estimate_cost() const = 0;
  [[nodiscard]] virtual double estimate_bytes() const = 0;

 private:
  std::uint32_t end_;
};

/// Makes a spectrum that uses a non-uniform fast Fourier transform: the transpose of evaluating a
/// spline table.
std::unique_ptr<Spectrum> make_spread_spectrum(std::uint32_t end, int levels,
                                               std::int64_t sample_size);

/// Makes a spectrum that draws the sums from their exact distribution on a fixed design, without
/// observations. The cosines below `sample_size` are orthogonal on the design, so the sums are
/// independent normals, and higher frequencies of f alias onto them.
std::unique_ptr<Spectrum> make_design_spectrum(std::uint32_t end, std::int64_t sample_size);

}  // namespace sotto::curves
