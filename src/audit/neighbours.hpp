#pragma once

#include <string>
#include <vector>

#include "audit/audit_target.hpp"

namespace sotto::audit {

/// Two samples that differ in their last observation, under the same shared randomness.
struct Neighbours {
  TranscriptSource first;
  TranscriptSource second;
  std::string description;
};

/// The all-ones direction and the first coordinate; then, if `max_cost` allows finding them, the
/// directions that the encoder reads under its shared randomness.
std::vector<Direction> list_candidate_directions(AuditTarget& target, std::int64_t dimension,
                                                 double max_cost);

/// Pairs with extreme and moderate replacements along each of `directions`. The other observations
/// are at 0, at a large value or, if `max_cost` allows the search, where the transcript changes
/// fastest.
std::vector<Neighbours> list_candidate_neighbours(AuditTarget& target, const Group& group,
                                                  const std::vector<Direction>& directions,
                                                  double max_cost);

}  // namespace sotto::audit
