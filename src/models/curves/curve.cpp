#include "models/curves/curve.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "sotto/core/error.hpp"

namespace sotto::curves {
namespace {

/// A density that touches 0 may be this far below it in single precision.
constexpr double kNegativeDensityTolerance = 1e-6;
/// The maximum by which a series exceeds its spline's entries, as a fraction of their range.
constexpr float kSplineSlack = 1e-3F;
/// The minimum probability with which random signs must give a nonnegative density.
constexpr double kMinProbability = 0.25;
/// With more terms than this, f is close to a Gaussian process.
constexpr std::uint32_t kMaxSimulatedTermCount = 32;
/// Below this bound on |f|, a tighter bound would save fewer proposals than its table costs.
constexpr double kMinBoundForTable = 0.125;
/// The minimum bound of an envelope, so that floats resolve the run lengths of proposals that are
/// always accepted.
constexpr float kMinEnvelopeBound = 0x1p-11F;

bool is_negative(double density) {
  return density < -kNegativeDensityTolerance;
}

/// Returns bounds on f: six times the minimum and maximum entry of `table`, widened by the slack.
std::array<FloatRow, 2> compute_value_range(const SplineTable& table) {
  const auto [low, high] = table.get_extrema();
  const auto add_slack = [](float end, float other) {
    return 6 * (end + kSplineSlack * (end - other));
  };
  return {lanewise(add_slack, low, high), lanewise(add_slack, high, low)};
}

/// Estimates the probability that random signs give a nonnegative density. The result does not
/// depend on the seed.
double estimate_validity_probability(const CurveSpec& spec) {
  const Band band = spec.get_signal_band();
  if (band.count > kMaxSimulatedTermCount) {
    // Rice's formula for the mean number of times that f falls through -1. At each end of [0, 1]
    // its variance is doubled.
    const double rho = spec.signal.length();
    const double frequency = std::hypot(band.first + band.count / 2.0, band.count / std::sqrt(12));
    return std::exp(-frequency / 2 * std::exp(-0.5 / (rho * rho)) - std::erfc(0.5 / rho));
  }
  constexpr int kTrialCount = 8;
  Curve curve(spec);
  Stream fixed({}, Purpose::signal);
  double valid_count = 0;
  for (int trial = 0; trial < kTrialCount; ++trial) {
    curve.propose(fixed, Row<bool>::all(true));
    for (const double min_density : curve.compute_min_density())
      valid_count += is_negative(min_density) ? 0 : 1;
  }
  return valid_count / (kTrialCount * kLanes);
}

}  // namespace

Band CurveSpec::get_band(std::int64_t first, std::int64_t count) const {
  return {static_cast<std::uint32_t>(first + get_first_frequency(get_basis(scheme))),
          static_cast<std::uint32_t>(count)};
}

Band CurveSpec::get_signal_band() const {
  if (signal.length() == 0) return {1, 0};
  const std::int64_t support_begin = signal.is_random() ? signal.get_coordinate_end() / 2 : 0;
  return get_band(support_begin, signal.get_coordinate_end() - support_begin);
}

int CurveSpec::choose_levels(Band table_band) const {
  return choose_table_levels(table_band, get_signal_band(), scheme == Scheme::fixed_design);
}

void CurveSpec::validate() const {
  if (signal.get_coordinate_end() > kMaxFrequencies) {
    throw Skip(
        std::format("the signal has {} frequencies at rho = {:g}; this model simulates at "
                    "most {}",
                    signal.get_coordinate_end(), signal.length(), kMaxFrequencies));
  }
  if (scheme != Scheme::density || signal.length() == 0) return;
  if (signal.is_random()) {
    if (estimate_validity_probability(*this) >= kMinProbability) return;
    throw Skip(std::format("at rho = {:g}, most random signs would make the density negative",
                           signal.length()));
  }
  Curve curve(*this);
  Stream unused({}, Purpose::signal);
  curve.propose(unused, Row<bool>::all(true));
  if (const double min_density = curve.compute_min_density()[0]; is_negative(min_density)) {
    throw Skip(std::format("at rho = {:g} the density would be negative: it falls to {:.3g}",
                           signal.length(), min_density));
  }
}

Curve::Curve(const CurveSpec& spec)
    : spec_(spec),
      series_(spec.get_signal_band(), spec.choose_levels(spec.get_signal_band()),
              !spec.signal.is_random()) {}

// By the Cauchy-Schwarz inequality, with equality for random signs.
double Curve::compute_sup_norm_bound() const {
  return spec_.signal.length() * std::sqrt(2.0 * series_.band().count);
}

bool Curve::has_table() const {
  if (spec_.scheme != Scheme::density) return false;
  return compute_sup_norm_bound() > 1 ||
         (compute_sup_norm_bound() > kMinBoundForTable && series_.band().count > 4);
}

void Curve::propose(Stream& signal, const Row<bool>& active_lanes) {
  const Band band = series_.band();
  if (!coefficients_) {
    const std::int64_t first = band.first - get_first_frequency(get_basis(spec_.scheme));
    coefficients_.emplace(spec_.signal.slice({first, band.count}), band.count);
  }
  coefficients_->draw(signal);
  const std::span amplitudes = series_.amplitudes();
  const bool are_all_active = active_lanes == Row<bool>::all(true);
  for_each_column_block(band.count, [&](Window block) {
    const std::span rows = block_.take(block.width);
    coefficients_->write(block.first, rows);
    for (std::size_t i = block.first; const DoubleRow& row : rows) {
      const auto scaled = [scale = get_basis_scale(band.first + i)](double x) { return x * scale; };
      const FloatRow drawn = to_float(lanewise(scaled, row));
      const auto choose = [](bool is_active, float a, float b) { return is_active ? a : b; };
      amplitudes[i] = are_all_active ? drawn : lanewise(choose, active_lanes, drawn, amplitudes[i]);
      ++i;
    }
  });
}

DoubleRow Curve::compute_min_density() {
  if (compute_sup_norm_bound() <= 1) return DoubleRow::all(1);
  const SplineTable& table = series_.table();
  DoubleRow min_density =
      lanewise([](double low) { return 1 + low; }, compute_value_range(table)[0]);
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (lane > 0 && !spec_.signal.is_random()) {
      min_density[lane] = min_density[0];
    } else if (min_density[lane] < 0) {
      min_density[lane] = 1 + series_.at(table.find_argmin(lane), lane);
    }
  }
  return min_density;
}

void Curve::begin(Stream& signal) {
  const bool is_random = spec_.signal.is_random();
  if (is_zero() || (!is_random && coefficients_)) return;
  const bool is_density = spec_.scheme == Scheme::density;
  for (auto active_lanes = Row<bool>::all(true); active_lanes != Row<bool>{};) {
    propose(signal, active_lanes);
    active_lanes =
        is_density && is_random ? lanewise(is_negative, compute_min_density()) : Row<bool>{};
  }
  envelopes_ = {};
}

const Envelope& Curve::get_envelope(bool uses_table) {
  const bool is_tight = uses_table || has_table();
  std::optional<Envelope>& cached = envelopes_[is_tight ? 1 : 0];
  if (cached) return *cached;
  const float sup_norm_bound = static_cast<float>(compute_sup_norm_bound()) * (1 + kSplineSlack);
  const auto [low, high] =
      is_tight ? compute_value_range(series_.table())
               : std::array{FloatRow::all(-sup_norm_bound), FloatRow::all(sup_norm_bound)};
  const auto clamp_bound = [=](float end) {
    return std::max(std::min(std::abs(end), sup_norm_bound), kMinEnvelopeBound);
  };
  const FloatRow below = lanewise([&](float end) { return std::min(clamp_bound(end), 1.0F); }, low);
  const FloatRow above = lanewise(clamp_bound, high);
  const auto run_scale = [](double b, double a) { return 0.5 / (std::log1p(a) - std::log1p(-b)); };
  return cached.emplace(Envelope{below, above, to_float(lanewise(run_scale, below, above))});
}

double Curve::estimate_envelope_width(bool uses_table) const {
  // Random signs seldom take f beyond 3.5 standard deviations.
  const double tight = std::min(compute_sup_norm_bound(), 3.5 * spec_.signal.length());
  const double bound = uses_table || has_table() ? tight : compute_sup_norm_bound();
  return bound + std::min(bound, 1.0);
}

double Curve::estimate_cost() const {
  return spec_.signal.is_random() ? 2.0 * series_.band().count : 0;
}

double Curve::estimate_bytes(bool uses_table) const {
  return series_.estimate_bytes(uses_table || has_table());
}

}  // namespace sotto::curves
