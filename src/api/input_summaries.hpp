#pragma once

#include <string>
#include <vector>

#include "study/study.hpp"

namespace sotto {

/// Describes the columns and rows that `study`, which has been planned, reads from each input file.
std::vector<std::string> describe_inputs(const Study& study);

}  // namespace sotto
