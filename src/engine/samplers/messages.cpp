#include "engine/samplers/messages.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <stdexcept>

#include "sotto/core/value.hpp"

namespace sotto {

void clear_totals(const Mechanism& mechanism, std::span<DoubleRow> totals) {
  std::ranges::fill(totals, DoubleRow::all(mechanism.merge() == Merge::sum ? 0 : -kUnlimited));
}

void encode_within_budget(const Mechanism& mechanism, Stream& noise,
                          std::span<DoubleRow> features) {
  mechanism.encode(noise, features);
  const std::optional<double> largest_message = mechanism.largest_message();
  if (largest_message && !are_integers_up_to(features, *largest_message)) {
    const auto is_invalid = [&](double message) {
      return message < 0 || message > *largest_message || message != std::floor(message);
    };
    auto messages = std::views::join(features);
    const auto invalid = std::ranges::find_if(messages, is_invalid);
    throw std::logic_error(std::format(
        "Mechanism::encode returned {}, but largest_message() declares the integers from 0 to {}",
        invalid == messages.end() ? "an invalid message" : format_number(*invalid),
        format_number(*largest_message)));
  }
}

void merge_messages(Merge merge, std::span<const DoubleRow> messages, DoubleRow& total) {
  if (merge == Merge::sum) return add_cyclic(messages, 0, {&total, 1});
  DoubleRow merged = total;
  for (const DoubleRow& row : messages) {
    merged = lanewise([](double a, double b) { return std::max(a, b); }, merged, row);
  }
  if (merge == Merge::log_sum_exp) {
    DoubleRow sum{};
    add_exponentials({&total, 1}, merged, sum);
    add_exponentials(messages, merged, sum);
    merged += lanewise([](double x) { return std::log(x); }, sum);
  }
  total = merged;
}

void send_features(const Mechanism& mechanism, Stream& noise, std::span<DoubleRow> features,
                   std::size_t column, std::span<DoubleRow> totals) {
  encode_within_budget(mechanism, noise, features);
  const Merge merge = mechanism.merge();
  if (merge == Merge::sum) return add_cyclic(features, column, totals);
  if (totals.size() == 1) return merge_messages(merge, features, totals[0]);
  for (const DoubleRow& message : features)
    merge_messages(merge, {&message, 1}, totals[column++ % totals.size()]);
}

double estimate_encoding_cost(std::span<const Channel> channels) {
  double sum = 0;
  for (const auto& [view, mechanism] : channels)
    sum += static_cast<double>(view.per_machine) * mechanism->work();
  return sum;
}

}  // namespace sotto
