#pragma once

#include "cli/channel_answer.hpp"
#include "sotto/api/analysis.hpp"

// What `--json` prints. Only json.cpp includes the library's heavy header.

namespace sotto {

void print_json(const ChannelAnswer& answer);

/// One object for each cell: in an array, unless the study has no axes.
void print_json(const BoundsResult& result);

}  // namespace sotto
