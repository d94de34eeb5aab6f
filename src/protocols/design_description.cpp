#include "protocols/design_description.hpp"

#include <array>
#include <utility>
#include <vector>

#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

Description describe_view(const View& view, std::int64_t sample_size) {
  constexpr std::array kViewTypes{"norm", "coordinates", "rotated"};
  Description description = Description::make_typed(kViewTypes[std::to_underlying(view.kind)],
                                                    {{"scale", view.scale(sample_size)}});
  if (view.kind != View::Kind::norm) {
    description.add({{"column_count", view.columns}, {"per_machine", view.per_machine}});
  }
  if (view.clips()) description.add({{"clip", view.clip}});
  if (view.coordinate_indices) {
    const std::vector<double> indices(view.coordinate_indices->begin(),
                                      view.coordinate_indices->end());
    description.add({{"indices", Description::make_array(indices)}});
  }
  if (!view.window.is_whole()) description.add({{"window", describe_window(view.window)}});
  return description;
}

Description describe_channel(const Channel& channel, std::int64_t sample_size, double weight) {
  constexpr std::array kAggregations{"sum", "maximum", "log_sum_exp"};
  const Mechanism& mechanism = *channel.mechanism;
  Description description = Description::make_typed(
      "features", {{"view", describe_view(channel.view, sample_size)},
                   {"mechanism", mechanism.describe()},
                   {"aggregation", kAggregations[std::to_underlying(mechanism.merge())]}});
  if (mechanism.adds_messages()) description.add({{"adds_messages", true}});
  if (weight != 1 && mechanism.merge() == Merge::sum) description.add({{"weight", weight}});
  return description;
}

Description describe_symbol_channel(const SymbolChannel& channel) {
  Description description = Description::make_typed(
      "symbols",
      {{"view", channel.view->describe()}, {"mechanism", channel.mechanism->describe()}});
  if (channel.decoder) description.add({{"decoder", channel.decoder->describe()}});
  return description;
}

/// The totals of `group` start at `first_total`, and are those of `common` unless that is empty.
Description describe_group(const Group& group, const std::vector<Channel>& common,
                           std::size_t first_total) {
  std::vector<Description> channels;
  const auto add_channel = [&](Description channel, std::size_t total_count) {
    channel.add({{"first_total", first_total}});
    channels.push_back(std::move(channel));
    first_total += total_count;
  };
  if (group.symbols) add_channel(describe_symbol_channel(*group.symbols), group.symbols->totals());
  if (group.encoder) add_channel(describe_encoder(*group.encoder), group.encoder->totals);
  for (std::size_t k = 0; k < group.channels.size(); ++k) {
    const Channel& channel = group.channels[k];
    add_channel(describe_channel(channel, group.samples, common.empty() ? 1 : group.weights.at(k)),
                (common.empty() ? channel : common.at(k)).totals());
  }
  return Description::make_object({{"machine_count", group.machines},
                                   {"sample_size", group.samples},
                                   {"channels", Description::make_array(channels)}});
}

}  // namespace

Description describe_window(Window window) {
  if (window.is_whole()) return {};
  return Description::make_object({{"first", window.first}, {"width", window.width}});
}

Description describe_encoder(const Encoder& encoder) {
  Description description = encoder.describer ? encoder.describer() : Description::make_custom();
  description.add({{"total_count", encoder.totals},
                   {"bits", Description::from_limit(encoder.spent.bits)},
                   {"epsilon", Description::from_limit(encoder.spent.epsilon)},
                   {"delta", encoder.spent.delta},
                   {"is_model", encoder.is_surrogate}});
  return description;
}

Description describe_groups(const Design& design) {
  std::vector<Description> groups;
  groups.reserve(design.groups.size());
  std::size_t first_total = 0;
  for (const Group& group : design.groups) {
    groups.push_back(describe_group(group, design.common, first_total));
    if (design.common.empty()) first_total += group.totals();
  }
  return Description::make_array(groups);
}

}  // namespace sotto
