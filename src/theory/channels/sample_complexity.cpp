#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <complex>
#include <functional>
#include <map>
#include <numbers>

#include "theory/channels/term.hpp"
#include "theory/divergences.hpp"

namespace sotto {
namespace {

using channels::Mass;

/// The sum of the likelihood-ratio test's two error probabilities, as a function of the sample
/// size.
using TotalError = std::function<double(double)>;

/// Beyond this expected count the incomplete beta function is slow, and Fourier inversion is as
/// accurate.
constexpr double kMaxExactCount = 1e9;
/// The inversion's step aliases by exp(-pi / step), and its range leaves out 1 / (pi range).
constexpr double kFrequencyStep = 0.2;
constexpr std::size_t kFrequencies = 16384;
constexpr std::size_t kMaxUnmergedSymbols = 1000;
/// Equal distributions can be this far apart after rounding.
constexpr double kRoundingHellinger = 1e-30;

/// Returns the total error for two symbols in both supports, from the binomial count of the `rare`
/// one.
double compute_binomial_error(Mass rare, double sample_size) {
  const double high = std::max(rare.p, rare.q);
  const double low = std::min(rare.p, rare.q);
  const double per_absence = std::log1p((high - low) / (1 - high));
  const double per_presence = channels::log_ratio({high, low});
  const double threshold = std::min(
      std::floor(sample_size * per_absence / (per_absence + per_presence)), sample_size - 1);
  return boost::math::ibetac(threshold + 1, sample_size - threshold, high) +
         boost::math::ibeta(threshold + 1, sample_size - threshold, low);
}

/// Merges symbols whose log ratios differ by 1% of their own magnitude or of the typical one, which
/// changes the Hellinger distance by a relative 1e-5.
std::vector<Mass> merge_similar_symbols(const std::vector<Mass>& symbols, double hellinger) {
  std::map<double, Mass> bins;
  for (const Mass& mass : symbols) {
    Mass& bin = bins[std::floor(100 * std::asinh(log_ratio(mass) / (2 * std::sqrt(hellinger))))];
    bin = bin + mass;
  }
  std::vector<Mass> merged;
  merged.reserve(bins.size());
  for (const auto& bin : bins) merged.push_back(bin.second);
  return merged;
}

/// With L the log ratio, min(P, Q) = sqrt(PQ) exp(-|L| / 2). By Fourier inversion the total error
/// is the integral of M(t)^m / (2 pi (t^2 + 1/4)), where M(t) is the sum of sqrt(pq) exp(itL).
TotalError make_inversion_error(const std::vector<Mass>& shared, double hellinger) {
  // M - 1 is stored instead of M, whose precision is insufficient for large m.
  std::vector<std::complex<double>> logarithms(kFrequencies, -hellinger);
  for (const Mass& mass : shared) {
    const double weight = std::sqrt(mass.p) * std::sqrt(mass.q);
    const double angle = kFrequencyStep * log_ratio(mass);
    const std::complex<double> step(-2 * std::pow(std::sin(angle / 2), 2), std::sin(angle));
    std::complex<double> phase_minus_one = 0;
    for (std::complex<double>& sum : logarithms) {
      sum += weight * phase_minus_one;
      phase_minus_one += step + step * phase_minus_one;
    }
  }
  for (std::complex<double>& z : logarithms) {
    z = {std::log1p(std::max(-1.0, 2 * z.real() + std::norm(z))) / 2, std::arg(1.0 + z)};
  }
  return [logarithms = std::move(logarithms)](double sample_size) {
    double sum = 0;
    for (std::size_t i = 0; i < kFrequencies; ++i) {
      const std::complex<double> exponent = sample_size * logarithms[i];
      if (exponent.real() < -30) continue;
      const double t = kFrequencyStep * static_cast<double>(i);
      sum += (i == 0 ? 0.5 : 1) * std::exp(exponent).real() / (t * t + 0.25);
    }
    return sum * kFrequencyStep / std::numbers::pi;
  };
}

TotalError make_total_error(const DistributionPair& pair, double hellinger,
                            double max_sample_size) {
  std::vector<Mass> shared;
  Mass exclusive_mass;
  for (std::size_t i = 0; i < pair.p.size(); ++i) {
    const Mass mass{pair.p[i], pair.q[i]};
    if (mass.p > 0 && mass.q > 0) {
      shared.push_back(mass);
    } else {
      exclusive_mass = exclusive_mass + mass;
    }
  }
  if (shared.size() == 1) {
    const double log_missed = std::log1p(-std::max(exclusive_mass.p, exclusive_mass.q));
    return [log_missed](double sample_size) { return std::exp(sample_size * log_missed); };
  }
  if (shared.size() == 2 && exclusive_mass.p + exclusive_mass.q == 0) {
    const Mass rare = std::ranges::min(shared, {}, [](Mass mass) { return mass.p + mass.q; });
    if (max_sample_size * rare.p <= kMaxExactCount && std::max(rare.p, rare.q) < 1) {
      return [rare](double sample_size) { return compute_binomial_error(rare, sample_size); };
    }
  }
  if (shared.size() > kMaxUnmergedSymbols) shared = merge_similar_symbols(shared, hellinger);
  return make_inversion_error(shared, hellinger);
}

}  // namespace

double compute_sample_complexity(const DistributionPair& pair, double total_error) {
  const double target = total_error * (1 + 1e-12);
  if (1 - compute_divergence(pair, Divergence::total_variation) <= target) return 1;
  const double hellinger = compute_divergence(pair, Divergence::hellinger);
  if (hellinger < kRoundingHellinger) return channels::kInfinite;
  // The total error is at most (1 - h^2)^m.
  double sufficient_size = std::max(2.0, std::ceil(std::log(target) / std::log1p(-hellinger)));
  const TotalError error = make_total_error(pair, hellinger, sufficient_size);
  for (double insufficient_size = 1;;) {
    const double middle = std::floor(insufficient_size / 2 + sufficient_size / 2);
    if (middle <= insufficient_size || middle >= sufficient_size) return sufficient_size;
    (error(middle) <= target ? sufficient_size : insufficient_size) = middle;
  }
}

}  // namespace sotto
