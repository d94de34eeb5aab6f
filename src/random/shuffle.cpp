// Fisher and Yates's shuffle, inside out.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "random/bounded.hpp"
#include "sotto/random/categorical.hpp"

namespace sotto {
namespace {

/// Beyond this length, the shuffle's random accesses miss the level-2 cache.
constexpr std::size_t kMaxShuffledRows = 8192;

std::uint32_t get_next_label(std::uint32_t label, std::uint32_t label_count) {
  return label + 1 == label_count ? 0 : label + 1;
}

// Consumes words in the same order as Draws, backwards through each pair of rows, but generates
// them in batches.
void shuffle_rows(Stream& stream, std::size_t length, std::uint32_t label_count,
                  std::span<WordRow> rows) {
  std::array<WordRow, 32> words;
  const std::span buffer(words.data(), std::min(words.size(), rows.size() + rows.size() % 2));
  const std::size_t count = buffer.size() * kLanes;
  std::size_t used = count;
  const auto next = [&] {
    if (used == count) [[unlikely]] {
      stream.fill(buffer);
      used = 0;
    }
    return reinterpret_cast<const std::uint32_t*>(words.data())[used++ ^ (2 * kLanes - 1)];
  };
  for (; !rows.empty(); rows = rows.subspan(length)) {
    for (std::uint32_t x = 0, label = 0; x < length;
         ++x, label = get_next_label(label, label_count)) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        std::uint32_t& chosen = rows[draw_bounded(x + 1, next)][lane];
        rows[x][lane] = chosen;
        chosen = label;
      }
    }
  }
}

template <class Label>
void shuffle_lane(Stream& stream, std::uint32_t label_count, std::span<Label> entries) {
  std::array<WordRow, 32> rows;
  const std::span words(reinterpret_cast<const std::uint32_t*>(rows.data()), rows.size() * kLanes);
  Draws extra_draws(stream);
  for (std::uint32_t x = 0, label = 0; x < entries.size();) {
    stream.fill(rows);
    for (const std::uint32_t word : words.first(std::min(words.size(), entries.size() - x))) {
      bool is_first_attempt = true;
      const auto next = [&] {
        return std::exchange(is_first_attempt, false) ? word : extra_draws.word();
      };
      Label& chosen = entries[draw_bounded(x + 1, next)];
      entries[x++] = chosen;
      chosen = static_cast<Label>(label);
      label = get_next_label(label, label_count);
    }
  }
}

template <class Label>
void shuffle_lane_by_lane(Stream& stream, std::size_t length, std::uint32_t label_count,
                          std::span<WordRow> rows) {
  // A stride that is a large power of two would cause cache conflict misses.
  const std::size_t stride = length | 64U;
  std::vector<Label> lanes(kLanes * stride);
  for (; !rows.empty(); rows = rows.subspan(length)) {
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      shuffle_lane<Label>(stream, label_count, {&lanes[lane * stride], length});
    for (std::size_t x = 0; x < length; ++x) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) rows[x][lane] = lanes[lane * stride + x];
    }
  }
}

}  // namespace

void shuffle_labels(Stream stream, std::size_t length, std::uint32_t label_count,
                    std::span<WordRow> rows) {
  if (length <= kMaxShuffledRows) return shuffle_rows(stream, length, label_count, rows);
  if (label_count - 1 <= std::numeric_limits<std::uint8_t>::max())
    return shuffle_lane_by_lane<std::uint8_t>(stream, length, label_count, rows);
  shuffle_lane_by_lane<std::uint32_t>(stream, length, label_count, rows);
}

}  // namespace sotto
