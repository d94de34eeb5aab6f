#pragma once

#include "sotto/core/description.hpp"
#include "sotto/protocols/design.hpp"

namespace sotto {

/// The member "groups" of docs/design-export.md: what each machine sends, and to which total.
Description describe_groups(const Design& design);

/// Returns the description of `encoder`, or "custom", with its total count and budget.
Description describe_encoder(const Encoder& encoder);

/// Returns null if `window` covers the entire observation.
Description describe_window(Window window);

}  // namespace sotto
