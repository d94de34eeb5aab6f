#pragma once

#include <span>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// Sets `totals` to the identity of the merge operation of `mechanism`.
void clear_totals(const Mechanism& mechanism, std::span<DoubleRow> totals);

/// Replaces `features` by their messages. Throws if a message is outside the alphabet of
/// `mechanism`.
void encode_within_budget(const Mechanism& mechanism, Stream& noise, std::span<DoubleRow> features);

void merge_messages(Merge merge, std::span<const DoubleRow> messages, DoubleRow& total);

/// Encodes `features`, which belong to the columns from `column` on, and merges their messages into
/// `totals`.
void send_features(const Mechanism& mechanism, Stream& noise, std::span<DoubleRow> features,
                   std::size_t column, std::span<DoubleRow> totals);

/// The cost of encoding one machine's messages, in normal draws.
double estimate_encoding_cost(std::span<const Channel> channels);

}  // namespace sotto
