#pragma once

#include <cstdint>

namespace sotto {

/// Returns an exactly uniform integer from 0 to `count` - 1, using the words that `next` returns:
/// Lemire, "Fast random integer generation in an interval".
template <class Next>
std::uint32_t draw_bounded(std::uint32_t count, Next next) {
  for (;;) {
    const std::uint64_t product = std::uint64_t{next()} * count;
    const auto fraction = static_cast<std::uint32_t>(product);
    if (fraction >= count || fraction >= -count % count) [[likely]] {
      return static_cast<std::uint32_t>(product >> 32U);
    }
  }
}

}  // namespace sotto
