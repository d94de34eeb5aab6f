#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sotto/models/model.hpp"

namespace sotto {

/// A limit on one machine's communication and privacy loss, or its actual cost.
struct Budget {
  /// The length of the transcript.
  double bits = kUnlimited;
  /// The epsilon of (epsilon, delta)-differential privacy.
  double epsilon = kUnlimited;
  /// The delta of (epsilon, delta)-differential privacy.
  double delta = 0;
};

/// The reduction of the machines' messages to a total.
enum class Merge { sum, maximum, log_sum_exp };

/// The random streams of one tile.
struct TileStreams {
  /// For the observations.
  Stream data;
  /// For the mechanisms' local randomness.
  Stream noise;
};

/// Draws totals from the same distribution as the reference simulation, without its intermediate
/// steps.
struct AggregateSampler {
  /// Writes `totals`, where `contributor_counts[i]` machines contribute to column i.
  std::function<void(TileStreams&, std::span<const double> contributor_counts,
                     std::span<DoubleRow> totals)>
      draw;
  /// Returns the cost, in normal draws, of a column with `contributor_count` machines.
  std::function<double(double contributor_count)> work;
  /// Whether each column has one total that depends on no other column. If so, `draw` may get only
  /// the active column range of the feature distribution.
  bool is_by_column = false;
};

/// Encodes each of a machine's features as a message, and declares the cost in bits and privacy.
class Mechanism {
 public:
  virtual ~Mechanism() = default;

  /// The reference implementation: replaces each element of `features` by its message, with random
  /// numbers from `noise`.
  virtual void encode(Stream& noise, std::span<DoubleRow> features) const = 0;
  /// Returns the cost of encoding one message, in normal draws.
  [[nodiscard]] virtual double work() const { return 1; }

  /// Returns the maximum of messages that are integers from 0, which the engines check; empty for
  /// real-valued messages.
  [[nodiscard]] virtual std::optional<double> largest_message() const { return {}; }
  /// Returns whether a machine sends only the sum of its messages.
  [[nodiscard]] virtual bool adds_messages() const { return false; }
  /// Returns the reduction over machines.
  [[nodiscard]] virtual Merge merge() const { return Merge::sum; }
  /// Returns the epsilon and delta of one machine's entire transcript on `view`. The result's
  /// `bits` is ignored.
  [[nodiscard]] virtual Budget privacy(const View& /*view*/) const { return {}; }
  /// Returns the log-probabilities of messages 0, 1, ... given `feature`, or nothing if they are
  /// unknown. They make the audit of a finite mechanism exact.
  [[nodiscard]] virtual std::vector<double> log_chances(double /*feature*/) const { return {}; }
  /// The type and constants of encode(), for `export --design`. By default it is custom code.
  [[nodiscard]] virtual Description describe() const {
    return Description::make_custom(
        {{"largest_message", Description::from_limit(largest_message().value_or(kUnlimited))}});
  }

  /// Returns whether each message equals its feature.
  [[nodiscard]] virtual bool sends_readings() const { return false; }
  /// Returns whether the message is 1 for a positive feature and 0 otherwise, so that a sample
  /// reader can count signs directly.
  [[nodiscard]] virtual bool sends_signs() const { return false; }
  /// Returns a sampler that draws each machine's message directly, if one is known for features
  /// with this `distribution`.
  [[nodiscard]] virtual std::optional<AggregateSampler> transcripts(
      FeatureDistribution& /*distribution*/) const {
    return {};
  }
  /// Returns a sampler that draws the total of `machine_count` machines directly, if one is known
  /// for features with this `distribution`.
  [[nodiscard]] virtual std::optional<AggregateSampler> totals(
      FeatureDistribution& /*distribution*/, std::int64_t /*machine_count*/) const {
    return {};
  }
};

/// A mechanism that channels can share.
using MechanismPointer = std::shared_ptr<const Mechanism>;

/// Sends the feature unchanged. Messages are reduced by `merge`.
MechanismPointer make_identity_mechanism(Merge merge = Merge::sum);
/// Sends `score`, a smooth function, of a squared norm in `dimension` dimensions. Messages are
/// reduced by `merge`.
MechanismPointer make_norm_score(std::int64_t dimension, ScalarFunction score,
                                 Merge merge = Merge::sum);
/// Sends Phi(feature) - 1/2, where Phi is the standard normal CDF.
MechanismPointer make_centred_normal_cdf();

/// Sends one bit: whether the feature is positive.
MechanismPointer sign_bit();
/// Sends a Bernoulli(F(squared norm)) bit, where F is the chi-square CDF with `dimension` degrees
/// of freedom.
MechanismPointer make_chi_square_bernoulli(std::int64_t dimension);
/// Sends the sum over features z of Binomial(`trial_count`, F(z^2)) draws, where F is the
/// chi-square CDF with 1 degree of freedom.
MechanismPointer make_binomial_count(double trial_count);

/// Sends `gain` * feature + Laplace noise of scale 1.
MechanismPointer laplace_noise(double gain);
/// Sends `gain` * feature + N(0, 1) noise. Its epsilon is reported at `delta`.
MechanismPointer gaussian_noise(double gain, double delta);

}  // namespace sotto
