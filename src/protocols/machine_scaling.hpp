#pragma once

#include <cstdint>
#include <vector>

#include "sotto/protocols/sites.hpp"

namespace sotto {

std::int64_t count_machines(const std::vector<MachineRow>& rows);

/// Scales `rows`, which are sorted and stay so, to `machine_count` machines whose total sample is
/// `machine_count` times the mean sample size, rounded. Returns whether any machine interpolates
/// between rows of different sample sizes.
bool scale_machine_count(std::vector<MachineRow>& rows, std::int64_t machine_count);

/// Multiplies all sample sizes by one factor, so that their mean is about `mean_sample_size`.
/// Throws Skip if one would exceed kMaxSamples.
void scale_sample_sizes(std::vector<MachineRow>& rows, double mean_sample_size);

}  // namespace sotto
