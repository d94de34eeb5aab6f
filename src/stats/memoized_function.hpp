#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "sotto/random/rows.hpp"

namespace sotto {

/// Caches an expensive function whose arguments recur, such as counts or a signal's few magnitudes.
/// The cache is direct-mapped. Arguments must be below 2^63 in absolute value.
class MemoizedFunction {
 public:
  /// Sizes the cache for about `argument_count` distinct arguments of `function`.
  explicit MemoizedFunction(std::function<double(double)> function, double argument_count = 1024)
      : function_(std::move(function)),
        index_bits_(static_cast<unsigned>(std::clamp(std::log2(argument_count) + 3, 4.0, 17.0))) {}

  double operator()(double x) const {
    if (entries_.empty()) [[unlikely]]
      entries_.resize(std::size_t{1} << index_bits_);
    // Consecutive integers map to consecutive slots, and a fractional part adds a hashed offset.
    const auto integer_part = static_cast<std::int64_t>(x);
    const auto fraction = std::bit_cast<std::uint64_t>(x - static_cast<double>(integer_part));
    const std::uint64_t offset = (fraction ^ fraction >> 32U) * 0x9E3779B97F4A7C15U >> 32U;
    CacheEntry& entry = entries_[(integer_part + offset) & (entries_.size() - 1)];
    if (entry.x != x) [[unlikely]]
      entry = {x, function_(x)};
    return entry.value;
  }

  /// Evaluates each lane of `means`. It is fastest when all lanes have the same magnitude.
  DoubleRow operator()(const DoubleRow& means) const {
    const double magnitude = std::abs(means[0]);
    if (!is_all(compute_magnitudes(means), magnitude))
      return lanewise([this](double mean) { return (*this)(mean); }, means);
    return lanewise([at_positive = (*this)(magnitude), at_negative = (*this)(-magnitude)](
                        double mean) { return mean < 0 ? at_negative : at_positive; },
                    means);
  }

 private:
  struct CacheEntry {
    double x = std::numeric_limits<double>::quiet_NaN();
    double value = 0;
  };

  std::function<double(double)> function_;
  unsigned index_bits_;
  mutable std::vector<CacheEntry> entries_;
};

}  // namespace sotto
