#pragma once

#include <cmath>

#include "sotto/protocols/design.hpp"
#include "sotto/theory/privacy.hpp"

namespace sotto {

/// The gain of a channel of laplace_noise() or gaussian_noise(), from the privacy that it spends.
inline double compute_noise_gain(const Channel& channel) {
  const Budget spent = channel.spent();
  const auto message_count = static_cast<double>(channel.view.per_machine);
  const double sensitivity = spent.delta == 0 ? spent.epsilon / message_count
                                              : compute_gaussian_ratio(spent.epsilon, spent.delta) /
                                                    std::sqrt(message_count);
  return sensitivity / (2 * channel.view.clip);
}

}  // namespace sotto
