#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "protocols/tuned/approximations.hpp"
#include "protocols/tuned/sender.hpp"
#include "protocols/tuned/variants.hpp"

namespace sotto::tuned {

/// The input of the tuner.
struct Problem {
  std::vector<MachineGroup> groups;
  std::int64_t dimension = 1;
  bool shares_randomness = true;
  double alpha = 0.05;
  double target_power = 0.8;
  DesignVariant variant{};
};

/// A design: the kind and column count of its view, and one encoder for each machine group.
struct Candidate {
  View::Kind kind = View::Kind::norm;
  std::int64_t columns = 1;
  std::vector<CandidateEncoderPointer> encoders;
};

/// Caches, by direction count, quadrature rules for the signal's projection on random directions.
class RotationQuadratureCache {
 public:
  struct RotationQuadrature {
    /// The fraction of the squared signal norm in the span of the directions.
    std::vector<QuadratureNode> subspace_fractions;
    /// One direction's fraction of that projection.
    std::vector<QuadratureNode> direction_fractions;
  };

  explicit RotationQuadratureCache(std::int64_t dimension) : dimension_(dimension) {}
  const RotationQuadrature& get_quadrature(std::int64_t directions);

 private:
  std::int64_t dimension_;
  std::map<std::int64_t, RotationQuadrature> cache_;
};

/// A candidate's approximate power against the worse of a dense signal and a spike.
class PowerApproximation {
 public:
  PowerApproximation(const Problem& problem, const Candidate& candidate,
                     RotationQuadratureCache& quadratures);

  [[nodiscard]] double compute_power(double rho) const;

 private:
  /// One machine group's messages in a column.
  struct Term {
    CandidateEncoderPointer encoder;
    double count;
    double weight;
    /// The information of one message about a small signal.
    double information;
  };

  void allocate_columns(double message_count);
  /// The distribution of a column's weighted total, scaled to variance 1 under the null.
  [[nodiscard]] Cumulants compute_column_cumulants(double signal) const;
  [[nodiscard]] double compute_norm_power(double rho) const;
  [[nodiscard]] double compute_round_robin_power(double rho) const;
  [[nodiscard]] double compute_rotated_power(double rho) const;
  [[nodiscard]] double compute_power_given_length(double length) const;

  const Problem* problem_;
  View::Kind kind_;
  const RotationQuadratureCache::RotationQuadrature* quadrature_ = nullptr;
  /// The number of columns that have a contributor.
  double active_column_count_ = 1;
  std::vector<Term> terms_;
  double max_sample_size_ = 1;
  Cumulants null_;
  double threshold_ = 0;
  bool is_approximation_invalid_ = false;
};

}  // namespace sotto::tuned
