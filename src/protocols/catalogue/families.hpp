#pragma once

#include <vector>

#include "sotto/core/key.hpp"
#include "sotto/protocols/design.hpp"

namespace sotto {

// Equation and section numbers in these files refer to Vuursteen's thesis; see docs/protocols.md.
std::vector<Protocol> make_unconstrained_protocols();
std::vector<Protocol> make_bit_protocols();
std::vector<Protocol> make_private_protocols();
std::vector<Protocol> make_meta_analysis_protocols();
/// Sotto's own; see docs/tuned.md.
std::vector<Protocol> make_tuned_protocols();
/// See docs/clipped-norm.md.
Protocol make_clipped_norm_protocol();

/// The keys that these protocols and the standard models read.
std::vector<Key> make_standard_keys();
std::vector<Key> make_tuned_keys();
Key make_signal_bound_key();

}  // namespace sotto
