#pragma once

#include <string>

#include "sotto/api/run.hpp"

namespace sotto {

/// "I/N". Both functions throw InputError for anything else.
Shard parse_shard(const std::string& text);

/// A time such as "90", "30m" or "3:30:00".
double parse_seconds(const char* option, const std::string& text);

}  // namespace sotto
