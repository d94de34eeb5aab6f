#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sotto/core/key.hpp"
#include "study/grid/entry.hpp"

namespace sotto::grid {

inline constexpr std::size_t kMaxCells = 100'000;

/// The value of `entry`, or nullopt if it is not a numeric literal. `key_name` is for error
/// messages.
std::optional<double> parse_number_literal(const Entry& entry, const std::string& key_name);

/// Rounds `number` to the nearest integer if `key` is a count, and otherwise to 12 significant
/// digits.
double round_for_key(const Key& key, double number);

/// The requirement of `key` that `number` violates, such as "a whole number", or nullopt.
std::optional<std::string> find_unmet_requirement(const Key& key, double number);

/// The distinct values of { from, to, points or step, scale }, rounded for the key.
std::vector<double> expand_range(const Entry& range, const Key& key);

}  // namespace sotto::grid
