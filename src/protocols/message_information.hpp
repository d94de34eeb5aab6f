#pragma once

#include <optional>
#include <string_view>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// The Fisher information on its coordinate, at f = 0, in one message of a group of this standard
/// protocol for normal means, if that is known.
std::optional<double> message_information(std::string_view protocol, const Group& group);

}  // namespace sotto
