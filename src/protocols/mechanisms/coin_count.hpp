#pragma once

#include <cstdint>
#include <optional>

#include "sotto/protocols/mechanism.hpp"

namespace sotto {

/// The totals of a sign_bit() channel on round-robin coordinates and, after them, of a
/// make_binomial_count() channel on all coordinates of the same samples.
std::optional<AggregateSampler> make_signs_and_count_sampler(FeatureDistribution& distribution,
                                                             std::int64_t machine_count,
                                                             double trial_count,
                                                             std::int64_t sign_column_count);

}  // namespace sotto
