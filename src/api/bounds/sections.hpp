#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sotto/api/analysis.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/parameters.hpp"
#include "sotto/protocols/catalogue.hpp"
#include "theory/contraction.hpp"

namespace sotto::bounds {

using Sections = std::vector<BoundsSection>;

/// Parses and validates the channel matrix in `file`.
ChannelContraction read_channel(const InputFile& file);

/// A protocol's design, or why it has none.
using NamedPlan = std::variant<Design, Skip>;

/// Plans the protocol that `parameters` name, if the bounds depend on its design. That settles its
/// default delta, so it comes before the sections.
std::optional<NamedPlan> plan_named_protocol(const Catalogue& catalogue, Parameters& parameters);

/// The matrix Xi of a protocol for normal means.
BoundsSection make_encoder_section(std::string_view protocol, const NamedPlan& plan);

// Each reads the keys that it needs, and leaves out what the given ones do not settle.
Sections make_normal_sections(Parameters& parameters, const std::optional<NamedPlan>& plan);
Sections make_bernoulli_sections(Parameters& parameters);
Sections make_discrete_sections(Parameters& parameters,
                                const std::optional<ChannelContraction>& channel);
Sections make_function_sections(Parameters& parameters);
Sections make_pair_sections(Parameters& parameters, const std::vector<double>& p,
                            const std::vector<double>& q);

}  // namespace sotto::bounds
