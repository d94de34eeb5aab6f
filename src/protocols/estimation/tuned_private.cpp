// tuned-private as an estimator: the coordinate count, clip and noise with the minimum approximate
// risk.

#include <algorithm>
#include <cmath>
#include <format>
#include <vector>

#include "protocols/default_delta.hpp"
#include "protocols/estimation/parts.hpp"
#include "sotto/theory/privacy.hpp"
#include "stats/distributions.hpp"

namespace sotto::estimation {
namespace {

/// A smaller clip gains little: at this one the clipped sum is nearly a count of signs.
constexpr double kMinClip = 0.05;
/// Above this epsilon, a bit's smaller probability would be lost to rounding, and the gain is
/// negligible.
constexpr double kMaxBitEpsilon = 12;

/// One coordinate of an observation, limited to [-clip, clip], as its mean f varies.
struct ClippedTerm {
  [[nodiscard]] double compute_mean(double f) const {
    if (data == DataModel::bernoulli) return f;
    return std::copysign(compute_tangent(std::abs(f)).first, f);
  }

  [[nodiscard]] double compute_slope(double f) const {
    return data == DataModel::bernoulli ? 1 : normal_cdf(clip - f) - normal_cdf(-clip - f);
  }

  [[nodiscard]] double compute_variance(double f) const {
    if (data == DataModel::bernoulli) return 1 - f * f;
    // The moments of the term minus f.
    const double low = -clip - f;
    const double high = clip - f;
    const double square = compute_slope(f) + low * (normal_density(low) + low * normal_cdf(low)) -
                          high * (normal_density(high) - high * normal_cdf(-high));
    return square - std::pow(compute_mean(f) - f, 2);
  }

  /// Returns the mean and the slope for normal data at `f` >= 0, from the same tail probabilities.
  [[nodiscard]] std::pair<double, double> compute_tangent(double f) const {
    const double high = normal_cdf(clip - f);
    const double low = normal_cdf(-clip - f);
    const auto excess = [](double x, double cdf) { return x * cdf + normal_density(x); };
    return {std::abs(clip - excess(clip - f, high) + excess(-clip - f, low)), high - low};
  }

  DataModel data;
  double clip;
};

/// Finds the f in [-bound, bound] whose clipped mean is nearest to `observed_mean`. The mean is
/// concave for f > 0, so Newton's method converges monotonically from 0.
class MeanInverse {
 public:
  MeanInverse(const ClippedTerm& term, double bound)
      : term_(term), bound_(bound), at_zero_(term.compute_tangent(0)) {}

  double operator()(double observed_mean) const {
    double f = term_.data == DataModel::bernoulli ? std::abs(observed_mean) : 0;
    for (double step = 1; term_.data == DataModel::normal && step > 1e-7 * (1 + f) && f < bound_;
         f += step) {
      const auto [mean, slope] = f == 0 ? at_zero_ : term_.compute_tangent(f);
      step = (std::abs(observed_mean) - mean) / slope;
    }
    return std::copysign(std::min(f, bound_), observed_mean);
  }

 private:
  ClippedTerm term_;
  double bound_;
  std::pair<double, double> at_zero_;
};

enum class Noise { bit, laplace, gaussian };

/// For each of its coordinates a machine sends a message whose mean is gain * (the mean of its
/// clipped observations): that plus noise of scale 1, or a sign.
struct EstimatorConfig {
  Noise noise;
  std::int64_t coordinate_count;
  ClippedTerm term;
  double gain = 0;
};

class Tuner {
 public:
  Tuner(const Setting& setting, DataModel data, const Budget& budget, double bound)
      : data_(data),
        machine_count_(setting.machines()),
        sample_size_(static_cast<double>(setting.samples())),
        dimension_(setting.dimension),
        epsilon_(budget.epsilon),
        ratio_(budget.delta > 0 ? compute_safe_gaussian_ratio(budget.epsilon, budget.delta) : 0),
        bound_(bound) {}

  [[nodiscard]] EstimatorConfig find_best() const {
    std::vector<double> clips{data_ == DataModel::bernoulli ? 1 : kMinClip};
    while (data_ == DataModel::normal && clips.back() < bound_ + 5)
      clips.push_back(1.1 * clips.back());
    std::vector<std::int64_t> counts{(dimension_ + machine_count_ - 1) / machine_count_};
    while (counts.back() < dimension_) {
      counts.push_back(std::min(dimension_, counts.back() + 1 + counts.back() / 8));
    }
    EstimatorConfig best{};
    double min_risk = kUnlimited;
    for (const Noise noise : {Noise::bit, Noise::laplace, Noise::gaussian}) {
      if (noise == Noise::gaussian && ratio_ == 0) continue;
      for (const std::int64_t count : counts) {
        for (const double clip : clips) {
          const EstimatorConfig config{
              noise, count, {data_, clip}, compute_max_amplitude(noise, count) / clip};
          if (const double risk = approximate_risk(config); risk < min_risk) {
            min_risk = risk;
            best = config;
          }
        }
      }
    }
    return best;
  }

  [[nodiscard]] double get_bit_epsilon(std::int64_t coordinate_count) const {
    return std::min(epsilon_ / static_cast<double>(coordinate_count), kMaxBitEpsilon);
  }

 private:
  /// The largest gain * clip within the budget. One observation moves the mean by 2 clip / n.
  [[nodiscard]] double compute_max_amplitude(Noise noise, std::int64_t coordinate_count) const {
    const auto count = static_cast<double>(coordinate_count);
    if (noise == Noise::laplace) return sample_size_ * epsilon_ / (2 * count);
    if (noise == Noise::gaussian) return sample_size_ * ratio_ / (2 * std::sqrt(count));
    const double odds = sample_size_ * std::expm1(get_bit_epsilon(coordinate_count));
    return std::min(odds / (2 + odds), std::tanh(kMaxBitEpsilon / 2));
  }

  /// The squared error, to first order, when one coordinate is at the bound and the rest at 0.
  [[nodiscard]] double approximate_risk(const EstimatorConfig& config) const {
    const auto get_estimate_variance = [&](double f) {
      const double gain = config.gain;
      const double message_variance =
          config.noise == Noise::bit
              ? 1 - std::pow(gain * config.term.compute_mean(f), 2)
              : gain * gain * config.term.compute_variance(f) / sample_size_ +
                    (config.noise == Noise::laplace ? 2 : 1);
      return message_variance / std::pow(gain * config.term.compute_slope(f), 2);
    };
    const auto d = static_cast<double>(dimension_);
    const double mean_count = static_cast<double>(machine_count_ * config.coordinate_count) / d;
    const double base_count = std::floor(mean_count);
    const double mean_inverse_count =
        (1 - (mean_count - base_count) / (base_count + 1)) / base_count;
    return ((d - 1) * get_estimate_variance(0) +
            std::max(get_estimate_variance(0), get_estimate_variance(bound_))) *
           mean_inverse_count;
  }

  DataModel data_;
  std::int64_t machine_count_;
  double sample_size_;
  std::int64_t dimension_;
  double epsilon_;
  double ratio_;
  double bound_;
};

MechanismPointer make_mechanism(const EstimatorConfig& config, double sample_size, double delta,
                                double bit_epsilon) {
  const double gain = config.gain;
  if (config.noise == Noise::laplace) return laplace_noise(gain / sample_size);
  if (config.noise == Noise::gaussian) return gaussian_noise(gain / sample_size, delta);
  const auto probability = [gain, clip = config.term.clip](double mean) {
    return (1 + gain * std::clamp(mean, -clip, clip)) / 2;
  };
  const auto describe = [=, clip = config.term.clip] {
    return Description::make_typed("clipped_mean_bias",
                                   {{"gain", gain}, {"sample_size", sample_size}, {"clip", clip}});
  };
  return make_bernoulli_mechanism(
      {{[=](double sum) { return probability(sum / sample_size); }, describe},
       [=, term = config.term](double f) { return probability(term.compute_mean(f)); },
       bit_epsilon});
}

std::string format_description(const EstimatorConfig& config, std::int64_t dimension,
                               double bound) {
  const std::string mean = std::format(
      "{:.6g} times the mean of the observations clipped at {:.6g}", config.gain, config.term.clip);
  return std::format("for {} of {} coordinates, send {}; invert its mean within +-{:g}",
                     config.coordinate_count, dimension,
                     config.noise == Noise::bit       ? "a random sign whose mean is " + mean
                     : config.noise == Noise::laplace ? mean + " plus Laplace noise of scale 1"
                                                      : mean + " plus standard normal noise",
                     bound);
}

}  // namespace

Design plan_tuned_private_estimator(const Setting& setting, DataModel data) {
  Parameters& parameters = setting.parameters;
  const auto sample_size = static_cast<double>(setting.samples());
  const Budget budget{.epsilon = parameters.real("epsilon"), .delta = read_delta(setting)};
  // Local randomness serves either choice.
  if (parameters.has("randomness")) parameters.name("randomness");
  const double bound = data == DataModel::normal ? parameters.real("signal_bound", 1) : 1;
  const Tuner tuner(setting, data, budget, bound);
  const EstimatorConfig config = tuner.find_best();
  const Channel channel{
      View::dealt(setting.dimension, config.coordinate_count).clipped(config.term.clip),
      make_mechanism(config, sample_size, budget.delta,
                     tuner.get_bit_epsilon(config.coordinate_count))};
  const MeanInverse inverse(config.term, bound);
  const auto invert = [=](double total, double contributor_count) {
    const double message =
        config.noise == Noise::bit ? 2 * total / contributor_count - 1 : total / contributor_count;
    return inverse(message / config.gain);
  };
  const auto describe = [=] {
    return Description::make_typed("clipped_mean",
                                   {{"messages_are_bits", config.noise == Noise::bit},
                                    {"gain", config.gain},
                                    {"data", data == DataModel::normal ? "normal" : "bernoulli"},
                                    {"clip", config.term.clip},
                                    {"bound", bound}});
  };
  Design design = make_estimation_design(
      setting, channel, budget, {invert, describe},
      data == DataModel::normal ? CoordinateLimit{bound, "signal_bound"} : CoordinateLimit{});
  design.description = format_description(config, setting.dimension, bound);
  return design;
}

}  // namespace sotto::estimation
