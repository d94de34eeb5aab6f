#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sotto/protocols/mix.hpp"
#include "stats/cumulants.hpp"

namespace sotto::tuned {

/// An encoder within one machine's budget: a mechanism, and the distribution of its message. Each
/// `signal` parameter is the mean of one coordinate of an observation or, for a norm, the norm of
/// the mean.
class CandidateEncoder {
 public:
  explicit CandidateEncoder(std::int64_t feature_count) : feature_count_(feature_count) {}
  virtual ~CandidateEncoder() = default;

  /// Returns the number of features that a machine sends, one message each.
  [[nodiscard]] std::int64_t feature_count() const { return feature_count_; }
  /// Returns the cumulants of one message minus centre(), which may be approximate.
  [[nodiscard]] virtual Cumulants compute_cumulants(double signal) const = 0;
  /// Returns the probabilities of messages 0, 1, ...; empty for real-valued messages.
  [[nodiscard]] virtual std::vector<double> compute_pmf(double /*signal*/) const { return {}; }
  /// The middle of the messages' range.
  [[nodiscard]] virtual double centre() const { return 0; }

  [[nodiscard]] virtual double clip() const { return kUnlimited; }
  [[nodiscard]] virtual MechanismPointer make_mechanism() const = 0;
  /// Describes the message for one feature.
  [[nodiscard]] virtual std::string format_description() const = 0;

 private:
  std::int64_t feature_count_;
};

using CandidateEncoderPointer = std::shared_ptr<const CandidateEncoder>;

/// The mechanisms for coordinates.
enum class Method { quantiser, vote, laplace, gaussian };

/// Identical machines, with a budget of either bits or privacy, and factories of the encoders
/// within it.
class MachineGroup {
 public:
  MachineGroup(double machines, double samples, const Budget& budget)
      : machine_count_(machines), sample_size_(samples), budget_(budget) {}

  [[nodiscard]] double machines() const { return machine_count_; }
  [[nodiscard]] double samples() const { return sample_size_; }
  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] bool is_private() const { return budget_.epsilon != kUnlimited; }
  [[nodiscard]] double get_budget_value() const {
    return is_private() ? budget_.epsilon : budget_.bits;
  }

  [[nodiscard]] bool supports_method(Method method) const;
  /// Returns an encoder of about `requested_count` coordinates, and at most `max_count`. Its clip
  /// or quantiser step is `scale_factor` times the optimum for small signals.
  [[nodiscard]] CandidateEncoderPointer make_coordinate_encoder(Method method,
                                                                std::int64_t requested_count,
                                                                std::int64_t max_count,
                                                                double scale_factor) const;
  /// Returns an encoder of the squared norm in at most `max_level_count` levels, centred at the
  /// null quantile with the normal score `score`.
  [[nodiscard]] CandidateEncoderPointer make_norm_encoder(std::int64_t dimension,
                                                          int max_level_count, double score,
                                                          double scale_factor) const;

  [[nodiscard]] Response compute_response(const CandidateEncoder& encoder, View::Kind kind) const;

 private:
  [[nodiscard]] int get_level_count(std::int64_t feature_count) const;
  [[nodiscard]] double get_epsilon_per_feature(std::int64_t feature_count) const;
  [[nodiscard]] double keep_odds(int levels, std::int64_t feature_count) const;
  /// The largest sensitivity, in standard deviations of Gaussian noise, within the budget.
  [[nodiscard]] double get_gaussian_sensitivity() const;

  double machine_count_;
  double sample_size_;
  Budget budget_;
  mutable double gaussian_sensitivity_ = 0;
};

}  // namespace sotto::tuned
