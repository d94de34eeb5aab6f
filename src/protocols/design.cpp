#include "sotto/protocols/design.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <utility>

#include "sotto/core/error.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {

std::size_t Channel::totals() const {
  return mechanism->adds_messages() ? 1 : static_cast<std::size_t>(view.columns);
}

Budget Channel::spent() const {
  Budget spent = mechanism->privacy(view);
  const auto message_count = static_cast<double>(view.per_machine);
  const double max_message = mechanism->largest_message().value_or(kUnlimited);
  spent.bits = std::ceil(mechanism->adds_messages() ? std::log2(message_count * max_message + 1)
                                                    : message_count * std::log2(max_message + 1));
  return spent;
}

std::size_t Group::totals() const {
  if (symbols) return symbols->totals();
  std::size_t count = encoder ? encoder->totals : 0;
  for (const Channel& channel : channels) count += channel.totals();
  return count;
}

// Basic composition: bits, epsilons and deltas add.
Budget Group::spent() const {
  if (symbols) {
    // Each observation goes into one report only.
    const Budget per_report = symbols->mechanism->spent();
    return {per_report.bits * static_cast<double>(samples), per_report.epsilon};
  }
  Budget total = encoder ? encoder->spent : Budget{0, 0, 0};
  for (const Channel& channel : channels) {
    const Budget spent = channel.spent();
    total = {total.bits + spent.bits, total.epsilon + spent.epsilon, total.delta + spent.delta};
  }
  return total;
}

Budget Design::spent() const {
  Budget maximum{0, 0, 0};
  for (const Group& group : groups) {
    const Budget spent = group.spent();
    maximum = {std::max(maximum.bits, spent.bits), std::max(maximum.epsilon, spent.epsilon),
               std::max(maximum.delta, spent.delta)};
  }
  return maximum;
}

void Design::check_budgets() const {
  constexpr double kRoundingMargin = 1 + 1e-11;
  for (const Group& group : groups) {
    const Budget spent = group.spent();
    const Budget& budget = group.budget;
    if (spent.bits > budget.bits) {
      throw Skip(std::format("its transcript needs {:g} bits, and the budget is {:g}", spent.bits,
                             budget.bits));
    }
    if (budget.epsilon == kUnlimited) continue;
    if (spent.epsilon > budget.epsilon * kRoundingMargin ||
        spent.delta > budget.delta * kRoundingMargin) {
      throw Skip(std::format(
          "its noise gives only epsilon = {:.4g} at delta = {:.4g}, and the budget is {:g} at {:g}",
          spent.epsilon, spent.delta, budget.epsilon, budget.delta));
    }
  }
}

double Setting::total_samples() const {
  if (is_user_level || listed.empty() || listed.front().samples == 0) {
    return static_cast<double>(machines()) * static_cast<double>(samples());
  }
  double total = 0;
  for (const MachineRow& row : listed) total += static_cast<double>(row.count) * row.samples;
  return total;
}

std::vector<Site> Setting::sites(std::string_view budget) const {
  const auto get_row_or_study_value = [&](double row_value, std::string_view key) {
    return row_value > 0 ? row_value : parameters.real(key);
  };
  std::map<std::pair<double, double>, std::int64_t> counts;
  const auto add = [&](const MachineRow& row) {
    const double limit =
        budget.empty() ? kUnlimited
                       : get_row_or_study_value(budget == "bits" ? row.bits : row.epsilon, budget);
    counts[{is_user_level ? 1 : get_row_or_study_value(row.samples, "samples"), limit}] +=
        row.count;
  };
  if (listed.empty()) add({.count = machines()});
  std::ranges::for_each(listed, add);
  std::vector<Site> sites;
  sites.reserve(counts.size());
  for (const auto& [group_key, count] : counts) {
    sites.push_back({count, static_cast<std::int64_t>(group_key.first), group_key.second});
  }
  return sites;
}

// For unequal machines the view keeps all columns, and a Mix assigns them.
View Setting::dealt(std::int64_t per_machine) const {
  const std::int64_t feature_count = listed.size() > 1 ? dimension : machines() * per_machine;
  return View::dealt(std::min(dimension, feature_count), per_machine);
}

Design Setting::design(Channel channel, Statistic statistic, Budget budget) const {
  return {{Group{machines(), samples(), budget, {std::move(channel)}}}, {std::move(statistic)}};
}

}  // namespace sotto
