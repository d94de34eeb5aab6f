// The combinator for adaptation: one design from the protocol's designs for the levels.

#include <algorithm>
#include <format>
#include <utility>

#include "protocols/default_delta.hpp"
#include "protocols/design_description.hpp"
#include "protocols/functions.hpp"
#include "protocols/functions/shares.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/statistics.hpp"

namespace sotto {
namespace {

/// Records the reads of `plans` in `setting.parameters`: each key with the study's value, and each
/// default on which all levels agree.
void record_level_reads(const Setting& setting, const std::vector<LevelPlan>& plans) {
  Parameters& combined = setting.parameters;
  // The allocations depend on `machines`, even if no level reads it.
  combined.count("machines");
  for (const LevelPlan& plan : plans) {
    for (const auto& entry : plan.parameters.get_untracked_reads())
      combined.get_untracked(entry.first);
    for (const auto& entry : plan.parameters.reads()) {
      const std::string& key = entry.first;
      const auto agrees = [&](const LevelPlan& other) {
        const Values& reads = other.parameters.reads();
        return reads.contains(key) && reads.at(key) == entry.second;
      };
      if (combined.has(key)) {
        combined.record(key, combined.given().at(key));
      } else if (key == "delta") {
        read_delta(setting);
      } else if (std::ranges::all_of(plans, agrees)) {
        combined.record(key, entry.second);
      }
    }
  }
}

/// Returns one machine's budget for all levels, from the keys that `protocol` lists.
Budget get_machine_budget(const Protocol& protocol, Parameters& combined) {
  Budget budget;
  // `bits` determines the assignment of machines to levels, even for a protocol that always sends
  // one bit.
  if (lists_key(protocol, "bits")) budget.bits = combined.has("bits") ? combined.real("bits") : 1;
  if (lists_key(protocol, "epsilon") && combined.has("epsilon"))
    budget.epsilon = combined.real("epsilon");
  if (const auto delta = combined.reads().find("delta"); delta != combined.reads().end()) {
    budget.delta = std::get<double>(delta->second);
  }
  return budget;
}

/// Returns an encoder that runs `previous`, if not null, and then `level` on the columns in
/// `window`.
Encoder concatenate_encoders(const std::shared_ptr<const Encoder>& previous,
                             const std::shared_ptr<const Encoder>& level, Window window) {
  const Encoder empty_encoder{.totals = 0, .spent = {0, 0, 0}, .encode = {}};
  const Encoder& first = previous ? *previous : empty_encoder;
  const auto encode = [=](const Machine& machine, Transcript& transcript) {
    if (previous) previous->encode(machine, transcript);
    const Eigen::MatrixXd sample = machine.sample.middleCols(window.first, window.width);
    Transcript level_transcript = transcript.split_totals(level->totals, level->spent.bits);
    level->encode({machine.index, sample, machine.local, machine.shared}, level_transcript);
  };
  const auto describe = [=] {
    return Description::make_typed(
        "concatenation", {{"previous", previous ? describe_encoder(*previous) : Description()},
                          {"window", describe_window(window)},
                          {"encoder", describe_encoder(*level)}});
  };
  return {
      .totals = first.totals + level->totals,
      .spent = {first.spent.bits + level->spent.bits, first.spent.epsilon + level->spent.epsilon,
                first.spent.delta + level->spent.delta},
      .encode = encode,
      .is_surrogate = first.is_surrogate || level->is_surrogate,
      .describer = describe};
}

void add_level(Group& group, const Group& level, Window window) {
  if (group.machines != level.machines || group.samples != level.samples) {
    throw Skip("its levels would use different machines, so it cannot adapt");
  }
  if (level.encoder) {
    group.encoder =
        std::make_shared<const Encoder>(concatenate_encoders(group.encoder, level.encoder, window));
  }
  for (Channel channel : level.channels) {
    channel.view.window = window;
    group.channels.push_back(std::move(channel));
  }
  if (group.encoder && !group.channels.empty()) {
    throw Skip("it has a plain encoder on some levels only, so it cannot adapt");
  }
}

/// Levels often have the same null distribution, so their p-values tie. Estimated p-values would
/// break each tie the same way in all repetitions, and the power would vary between seeds. So the
/// server adds random jitter to each level's statistic, smaller than any gap between its values.
void add_tie_jitter(Design& design) {
  constexpr double kMaxRelativeJitter = 0x1p-32;
  const auto random_words = std::make_shared<std::vector<WordRow>>(design.parts.size());
  // No window starts at kMaxDimension, so no level uses this branch.
  design.share = [random_words](const Stream& shared) {
    shared.branch(kMaxDimension).fill(*random_words);
  };
  for (std::size_t i = 0; Statistic& part : design.parts) {
    const auto describe = [statistic = part] {
      return Description::make_typed("jittered", {{"max_relative_jitter", kMaxRelativeJitter},
                                                  {"statistic", statistic.describe()}});
    };
    part = {
        [inner = std::move(part), random_words, index = i++](std::span<const DoubleRow> totals) {
          const auto add_jitter = [](double value, double random_word) {
            return value * (1 + kMaxRelativeJitter * 0x1p-32 * random_word);
          };
          return lanewise(add_jitter, inner(totals), (*random_words)[index]);
        },
        describe};
  }
}

std::string format_level(const LevelPlan& plan, Window window) {
  std::string summary =
      std::format("; coefficients {} to {}", window.first + 1, window.first + window.width);
  if (!plan.design.description.empty()) summary += ": " + plan.design.description;
  return summary;
}

}  // namespace

Window Resolution::window(std::int64_t level) const {
  const auto get_level_end = [&](std::int64_t index) {
    return index < 0 ? 0 : ((dimension - 1) >> (levels - 1 - index)) + 1;
  };
  return {get_level_end(level - 1), get_level_end(level) - get_level_end(level - 1)};
}

Design make_adaptive_design(const Protocol& protocol, const Setting& setting,
                            std::int64_t level_count) {
  const Resolution resolution{setting.dimension, level_count};
  if (resolution.window(1).width == 0) {
    throw Skip(
        std::format("{} levels need a dimension above {}", level_count, 1 << (level_count - 2)));
  }
  const std::vector<LevelAllocation> allocations =
      allocate_level_budgets(protocol, setting, level_count);
  std::vector<LevelPlan> plans;
  plans.reserve(allocations.size());
  for (std::int64_t level = 0; level < level_count; ++level) {
    try {
      plans.emplace_back(protocol, allocations[level].values, resolution.window(level).width,
                         setting.is_user_level);
    } catch (const Skip& reason) {
      throw Skip(std::format("on level {} of {}: {}", level + 1, level_count, reason.what()));
    }
  }
  record_level_reads(setting, plans);

  Design design;
  const std::int64_t set_count = allocations.back().machine_set + 1;
  design.description = std::format(
      "{} levels, {}, with minus their smallest null tail probability as the statistic",
      level_count,
      set_count == 1 ? "each on every machine" : std::format("on {} sets of machines", set_count));
  std::size_t totals = 0;
  for (std::int64_t level = 0; level < level_count; ++level) {
    const Design& level_design = plans[level].design;
    if (level_design.fixed_threshold) throw Skip("its threshold is fixed, so it cannot adapt");
    if (level_design.groups.size() != 1 || level_design.share)
      throw Skip("its design cannot be one level of several");
    const Group& group = level_design.groups.front();
    if (allocations[level].machine_set == std::ssize(design.groups)) {
      design.groups.push_back(
          {group.machines, group.samples, get_machine_budget(protocol, setting.parameters)});
    }
    add_level(design.groups.back(), group, resolution.window(level));
    for (const Statistic& part : level_design.parts) {
      design.parts.push_back(make_slice_statistic(totals, group.totals(), part));
    }
    for (AssumedMoments assumed : level_design.assumed_moments) {
      assumed.first_total += totals;
      assumed.channel.view.window = resolution.window(level);
      design.assumed_moments.push_back(std::move(assumed));
    }
    totals += group.totals();
    design.description += format_level(plans[level], resolution.window(level));
  }
  add_tie_jitter(design);
  return design;
}

}  // namespace sotto
