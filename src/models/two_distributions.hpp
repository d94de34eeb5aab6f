#pragma once

#include <memory>

#include "sotto/models/model.hpp"
#include "theory/divergences.hpp"

namespace sotto {

inline constexpr const char* kTwoDistributions = "two-distributions";

/// The alternative p and the null q of a cell. With `rho`, p lies on the line from q to `p_file`,
/// at that total variation distance. Successive calls with the same values give the same pointer.
std::shared_ptr<const DistributionPair> read_distribution_pair(Parameters& parameters);

Model two_distributions();

}  // namespace sotto
