// A reduced design, for timing a sample set and for fingerprinting its code.

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numbers>
#include <ranges>
#include <stdexcept>

#include "core/cancellation.hpp"
#include "engine/samplers/common_totals.hpp"
#include "engine/samplers/machine_order.hpp"
#include "engine/simulator/member.hpp"
#include "sotto/protocols/encoder.hpp"

namespace sotto {
namespace {

/// The maximum number of groups in the reduction of a design with common totals.
constexpr std::size_t kMaxReducedGroups = 8;

std::size_t find_engine_index(const std::string& name) {
  return std::ranges::find(kEngineNames, name) - kEngineNames.begin();
}

/// Throws unless the machines of each plain encoder share no state. Encoders with an aggregate
/// sampler are exempt, since only one that is a function of |Z|^2 can have it.
void check_machine_order(Population& population, const Design& design, const SampleSet& set) {
  for (const Group& group : design.groups | std::views::take(kMaxReducedGroups)) {
    if (!group.encoder || group.encoder->make_norm_transcript_sampler ||
        group.encoder->make_norm_total_sampler ||
        is_independent_of_machine_order(population, group)) {
      continue;
    }
    throw std::logic_error(std::format(
        "the protocol '{}': its encoder's messages depend on the order in which machines are "
        "called; a machine may use only its own sample, `local` and `shared`",
        format_value(set.values.at("protocol"))));
  }
}

/// A relative change of e in the entries of `rows` changes this by about e, whatever their scale.
double compute_fingerprint_sum(std::span<const DoubleRow> rows) {
  // Aperiodic, and alternately in [0.5, 1.5] and [-1.5, -0.5], so that any permutation changes the
  // sum.
  const auto get_weight = [](std::size_t index) {
    const double multiple = static_cast<double>(index) * std::numbers::phi;
    return (index % 2 == 0 ? 1 : -1) * (0.5 + multiple - std::floor(multiple));
  };
  DoubleRow lane_weights;
  for (std::size_t lane = 0; lane < kLanes; ++lane) lane_weights[lane] = get_weight(lane);
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    double scale = std::numeric_limits<double>::min();
    for (const double x : rows[i]) scale = std::isfinite(x) ? std::max(scale, std::abs(x)) : scale;
    double term = scale > std::numeric_limits<double>::min() ? std::log(scale) : 0;
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      term += lane_weights[lane] * std::clamp(rows[i][lane] / scale, -2.0, 2.0);
    sum += get_weight(i) * term;
  }
  return sum / std::sqrt(static_cast<double>(rows.size()));
}

}  // namespace

Simulator::ReducedDesign Simulator::make_reduced_design(double cost_per_group) const {
  const std::size_t engine = find_engine_index(std::get<std::string>(set_.values.at("engine")));
  const auto common =
      design_.common.empty()
          ? nullptr
          : std::make_shared<CommonTotals>(*population_, design_.common, kSamplerFactories[engine]);
  const auto make_sampler = [&](const Group& group) -> std::unique_ptr<GroupSampler> {
    if (!common) return kSamplerFactories[engine](*population_, group);
    auto batch = std::make_unique<GroupBatch>(common);
    batch->add(group, common->make_sampler(group));
    return batch;
  };
  struct ReducedGroup {
    Group group;
    /// The machines that are drawn. `group.machines` is unchanged, because the sampler selects its
    /// method by it.
    std::int64_t machine_count = 0;
    std::size_t total_count = 0;
    std::unique_ptr<GroupSampler> sampler;
  };
  const std::size_t group_count =
      common ? std::min(kMaxReducedGroups, sampler_slots_.size()) : sampler_slots_.size();
  const auto reduced_groups = std::make_shared<std::vector<ReducedGroup>>(group_count);
  double cost = 0;
  for (std::size_t i = 0; i < group_count; ++i) {
    const Member& member = sampler_slots_[i * sampler_slots_.size() / group_count];
    auto& [group, machine_count, total_count, sampler] = (*reduced_groups)[i];
    group = *member.group;
    machine_count = group.machines;
    total_count = member.totals;
    const std::unique_ptr<GroupSampler> single_group_sampler =
        common ? make_sampler(*member.group) : nullptr;
    if (const GroupSampler& full = single_group_sampler ? *single_group_sampler : *member.sampler;
        full.draws_each_machine()) {
      const double affordable_machine_count =
          cost_per_group * member.machines_per_tile / full.estimate_cost(member.machines_per_tile);
      machine_count =
          std::min<std::int64_t>(machine_count, 1 + std::llround(affordable_machine_count));
      if (affordable_machine_count < 1)
        group.samples = 1 + std::llround((group.samples - 1) * affordable_machine_count);
    }
    sampler = make_sampler(group);
    cost += static_cast<double>(total_count) + sampler->estimate_cost(machine_count);
  }
  const auto draw = [this, reduced_groups] {
    PollCallback poll_callback(poll_cancellation);
    std::vector<DoubleRow> rows;
    // Reserves the rows that make_record() appends, so that the totals are not copied.
    if (streamed_statistic_ == nullptr)
      rows.reserve(set_.totals + design_.parts.size() + sampler_slots_.size());
    for (std::int64_t tile = 0;
         const auto& [group, machine_count, total_count, sampler] : *reduced_groups) {
      start_repetitions(*sampler, address(0, 0));
      // A smaller sample size may select a different sampler from the full design's.
      if (streamed_statistic_ != nullptr && sampler->draws_column_blocks()) {
        prepare_server(0);
        Scratch<DoubleRow> column_block;
        return std::vector{compute_streamed_statistic(*sampler, address(0, 0), &poll_callback,
                                                      machine_count, total_count,
                                                      *streamed_statistic_, column_block)};
      }
      rows.resize(rows.size() + total_count);
      draw_tile(*sampler, address(0, tile++), &poll_callback, {0, machine_count},
                std::span(rows).last(total_count));
    }
    return rows;
  };
  return {draw, cost};
}

SetRecord Simulator::make_record() const {
  std::vector<DoubleRow> rows = make_reduced_design(1024).draw();
  // Otherwise `rows` already holds the streamed statistic.
  if (rows.size() >= set_.totals) {
    prepare_server(0);
    for (const Statistic& component : design_.parts)
      rows.push_back(component({rows.data(), set_.totals}));
  }
  check_machine_order(*population_, design_, set_);
  for (const Member& member : sampler_slots_) {
    rows.push_back(
        {{static_cast<double>(member.machines), static_cast<double>(member.machines_per_tile)}});
  }
  // A reduced design omits most of the groups that add to common totals, so their sizes are added
  // here.
  for (const Group& group : design_.groups) {
    for (const double weight : group.weights) {
      rows.push_back({{static_cast<double>(group.machines), static_cast<double>(group.samples),
                       static_cast<double>(group.totals()), weight}});
    }
  }
  return {set_.key(), set_.width,
          digest({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(DoubleRow)}),
          compute_fingerprint_sum(rows)};
}

}  // namespace sotto
