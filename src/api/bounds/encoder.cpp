// The protocol that a setting names, and the Fisher information at f = 0 in its transcripts.

#include "api/bounds/sections.hpp"
#include "protocols/message_information.hpp"
#include "sotto/core/error.hpp"

namespace sotto::bounds {

std::optional<NamedPlan> plan_named_protocol(const Catalogue& catalogue, Parameters& parameters) {
  if (!parameters.has("protocol") || !parameters.has("machines")) return {};
  const Protocol& protocol = catalogue.protocol(parameters.name("protocol"));
  const std::string model = parameters.name("model");
  // On root-transformed counts, only a protocol's default delta bears on the bounds.
  const bool takes_counts = model == "discrete" && !protocol.plan_for_symbols &&
                            parameters.has("epsilon") && parameters.has("dimension");
  if (!takes_counts && model != "normal-means" && model != "product-bernoulli") return {};
  if (!protocol.plan) return Skip("needs model = \"discrete\"");
  try {
    Design design = protocol.plan({.parameters = parameters,
                                   .dimension = parameters.count("dimension"),
                                   .is_user_level = takes_counts});
    design.check_budgets();
    return design;
  } catch (const Skip& reason) {
    return reason;
  }
}

BoundsSection make_encoder_section(std::string_view protocol, const NamedPlan& plan) {
  BoundsSection section{"encoder", "The encoder's information Xi, given the shared randomness"};
  if (const auto* reason = std::get_if<Skip>(&plan)) {
    section.entries = {{"status", "the protocol cannot run here", reason->what()}};
    return section;
  }
  const std::vector<Group>& groups = std::get<Design>(plan).groups;
  const Group& group = groups.front();
  const std::optional<double> information = message_information(protocol, group);
  if (!information || groups.size() > 1) {
    section.entries = {{"status", "not known for this protocol"}};
    return section;
  }
  const View& view = group.channels.front().view;
  const double trace = *information * static_cast<double>(view.per_machine);
  section.entries = {
      {"trace", trace, "of one machine"},
      {"largest_eigenvalue", *information, "of one machine"},
      {"total_trace", trace * static_cast<double>(group.machines), "summed over the machines"},
      {"total_largest_eigenvalue",
       *information * static_cast<double>(view.count_contributors(0, group.machines)),
       "of that sum"}};
  return section;
}

}  // namespace sotto::bounds
