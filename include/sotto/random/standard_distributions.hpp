#pragma once

#include <cstdint>
#include <limits>
#include <random>

#include "sotto/random/stream.hpp"

namespace sotto {

/// Adapts Draws to the UniformRandomBitGenerator interface of `<random>` and Boost.Random.
struct DrawsGenerator {
  using result_type = std::uint32_t;
  /// Returns the smallest possible word.
  static constexpr result_type min() { return 0; }
  /// Returns the largest possible word.
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  /// Returns the next word of `draws`.
  result_type operator()() const { return draws->word(); }

  /// The source of words; not owned.
  Draws* draws;
};

/// Returns one value of `distribution`, using words from `draws`.
/// \param distribution A distribution of <random> or Boost.Random. It is copied because some cache
///   a value for their next call, which would make a repetition depend on earlier ones.
template <class Distribution>
auto draw_from(Distribution distribution, Draws& draws) {
  DrawsGenerator generator{&draws};
  return distribution(generator);
}

}  // namespace sotto
