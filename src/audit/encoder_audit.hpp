#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sotto/protocols/design.hpp"

namespace sotto {

struct AuditBudget {
  std::uint64_t seed = 1;
  /// The approximate cost to spend, in normal draws.
  double work = 1e9;
  /// The number of transcripts to count from each sample; by default as many as `work` allows.
  std::optional<std::int64_t> draws{};
};

/// How well one machine's transcript distinguishes two neighbouring samples.
struct AuditResult {
  double delta = 0;
  /// A description of the two samples.
  std::string neighbours;
  /// Of `draws` independent transcripts from each sample, the numbers in a preselected rejection
  /// region.
  std::int64_t draws = 0;
  std::int64_t hits = 0;
  std::int64_t false_positive_count = 0;
  /// The largest epsilon at `delta` over all the pairs that were tried, if the mechanisms give
  /// their messages' probabilities.
  std::optional<double> exact{};

  /// A lower confidence bound on the encoder's true epsilon, which is wrong with at most
  /// `error_probability`.
  [[nodiscard]] double lower_bound(double error_probability) const;
};

/// Runs the encoder of `group` on worst-case neighbouring samples, which may depend on the shared
/// randomness. Throws Skip if that would take too long.
AuditResult audit_encoder(const Group& group, std::int64_t dimension, double delta,
                          const AuditBudget& budget);

}  // namespace sotto
