#pragma once

#include <cstdint>
#include <span>

#include "sotto/random/stream.hpp"

namespace sotto {

/// A random vector in 16 repetitions. It is stored in a compact form, and any range of its
/// coordinates is expanded on demand.
class LazyVector {
 public:
  virtual ~LazyVector() = default;

  /// Draws the compact form for the next 16 repetitions from `stream`.
  virtual void draw(Stream& stream) = 0;
  /// Fills `rows` with the coordinates from index `first` on.
  virtual void write(std::int64_t first, std::span<DoubleRow> rows) const = 0;
};

}  // namespace sotto
