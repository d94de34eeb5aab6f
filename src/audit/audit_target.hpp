#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sotto/protocols/design.hpp"

namespace sotto::audit {

/// The direction of a sample's observations. It may differ between lanes, since each lane has its
/// own shared randomness.
struct Direction {
  std::string name;
  std::vector<FloatRow> coordinates;
};

/// A sample whose observations are multiples of `direction`: the first `negated_count` are at
/// -`rest`, the last is at `last`, and those between are at `rest`.
struct CollinearSample {
  const Direction* direction;
  double rest = 0;
  std::int64_t negated_count = 0;
  double last = 0;
  std::int64_t machine = 0;

  [[nodiscard]] float get_multiplier(std::int64_t observation,
                                     std::int64_t observation_count) const {
    if (observation + 1 == observation_count) return static_cast<float>(last);
    return static_cast<float>(observation < negated_count ? -rest : rest);
  }
};

/// One machine with its sample and the shared randomness fixed, so that only its own noise is left.
struct TranscriptSource {
  /// Fills an equal number of consecutive rows of `messages` for each message, with a transcript in
  /// each lane.
  std::function<void(Stream& noise, std::span<DoubleRow> messages)> draw;
  /// The input of each channel's mechanism; empty for a plain encoder.
  std::vector<std::vector<double>> features{};
};

/// The encoder under audit.
class AuditTarget {
 public:
  virtual ~AuditTarget() = default;

  /// `samples[i]` gets the shared randomness of lane i mod get_lane_count(). The sources must not
  /// outlive this object.
  virtual std::vector<TranscriptSource> make_sources(std::span<const CollinearSample> samples) = 0;

  [[nodiscard]] virtual std::size_t get_lane_count() const = 0;
  /// The number of messages in a transcript.
  [[nodiscard]] virtual std::size_t get_message_count() const = 0;
  /// The cost of creating one source, and of drawing one transcript from it, in normal draws.
  [[nodiscard]] virtual double estimate_source_cost() const = 0;
  [[nodiscard]] virtual double estimate_draw_cost() const = 0;
};

/// Throws Skip if the `observations` engine cannot run `group`, which must outlive the result.
std::unique_ptr<AuditTarget> make_audit_target(const Group& group, std::int64_t dimension,
                                               std::uint64_t key);

}  // namespace sotto::audit
