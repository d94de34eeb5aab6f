#include "protocols/functions/shares.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "protocols/default_delta.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Keeps the floating-point sum of the levels' budgets within the total.
constexpr double kAllocationMargin = 1 - 1e-14;

/// Returns the size of part `index` when `total` is split evenly into `part_count` parts, the
/// larger ones last.
std::int64_t get_partition_size(std::int64_t total, std::int64_t part_count, std::int64_t index) {
  return (total + index) / part_count;
}

Values clamp_coordinates(Values values, std::int64_t dimension) {
  if (const auto it = values.find("coordinates"); it != values.end()) {
    it->second = std::min(std::get<double>(it->second), static_cast<double>(dimension));
  }
  return values;
}

}  // namespace

std::vector<LevelAllocation> allocate_level_budgets(const Protocol& protocol,
                                                    const Setting& setting,
                                                    std::int64_t level_count) {
  Parameters combined(setting.parameters.given());
  if (level_count == 1) return {{0, combined.given()}};
  if (combined.has("machines_file")) throw Skip("an adaptive test needs machines that are alike");
  const std::int64_t bits = lists_key(protocol, "bits") ? combined.count("bits", 1) : level_count;
  const std::int64_t set_count = (level_count + bits - 1) / bits;
  const std::int64_t machine_count = combined.count("machines");
  if (machine_count < set_count) {
    throw Skip(
        std::format("{} levels need {} machines at bits = {}", level_count, set_count, bits));
  }
  const double delta = read_delta({.parameters = combined,
                                   .dimension = setting.dimension,
                                   .is_user_level = setting.is_user_level});
  std::vector<LevelAllocation> allocations;
  allocations.reserve(level_count);
  for (std::int64_t set = 0; set < set_count; ++set) {
    // The finest levels need the largest budget, so they go to the sets with the fewest levels.
    const std::int64_t set_level_count =
        get_partition_size(level_count, set_count, set_count - 1 - set);
    const double fraction = kAllocationMargin / static_cast<double>(set_level_count);
    for (std::int64_t level = 0; level < set_level_count; ++level) {
      Values values = combined.given();
      values["machines"] = static_cast<double>(get_partition_size(machine_count, set_count, set));
      values["delta"] = delta * fraction;
      if (combined.has("epsilon")) values["epsilon"] = combined.real("epsilon") * fraction;
      if (combined.has("bits"))
        values["bits"] = static_cast<double>(get_partition_size(bits, set_level_count, level));
      allocations.push_back({set, std::move(values)});
    }
  }
  return allocations;
}

LevelPlan::LevelPlan(const Protocol& protocol, Values values, std::int64_t dimension,
                     bool is_user_level)
    : parameters(clamp_coordinates(std::move(values), dimension)),
      design(protocol.plan(
          {.parameters = parameters, .dimension = dimension, .is_user_level = is_user_level})) {}

}  // namespace sotto
