#include "stats/min_p_combiner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "sotto/core/huge_pages.hpp"
#include "stats/calibration.hpp"
#include "stats/sorting.hpp"

namespace sotto {
namespace {

/// Values are looked up in batches of kLookupBatchSize, partitioned into kRangeCount ranges of
/// buckets.
constexpr std::size_t kLookupBatchSize = std::size_t{1} << 22;
constexpr std::size_t kRangeCount = 512;
/// A bucket of up to this many values, as most are, is searched linearly.
constexpr std::ptrdiff_t kLinearSearchLength = 8;

// GCC drops a call to a function that only prefetches.
template <class Item>
[[gnu::always_inline]] inline void prefetch(const Item* first, const Item* last) {
  constexpr std::ptrdiff_t kItemsPerCacheLine = 64 / sizeof(Item);
  for (std::ptrdiff_t i = 0; i < last - first; i += kItemsPerCacheLine)
    __builtin_prefetch(first + i, 0, 2);
}

}  // namespace

/// The sorted null values of one component, with a guide table of equally wide buckets. A binary
/// search of millions of values would miss the cache at each of its last steps.
class MinPCombiner::ComponentNull {
 public:
  explicit ComponentNull(LargeVector<double> values) : values_(std::move(values)) {
    sort_ascending(values_);
    suffix_counts_.reserve(values_.size() + 1);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (i == 0 || values_[i] != values_[i - 1])
        suffix_counts_.push_back(static_cast<std::uint32_t>(values_.size() - i));
    }
    suffix_counts_.push_back(0);
    values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
    if (values_.size() < values_.capacity() / 8) values_.shrink_to_fit();
    bucket_starts_.resize(values_.size() / 2 + 2);
    // Heavy tails would concentrate the other values in a few buckets, so they go to the end
    // buckets.
    const std::size_t trimmed_count = values_.size() / 1000;
    lower_edge_ = values_[trimmed_count];
    scale_ = get_last_bucket() / (values_[values_.size() - 1 - trimmed_count] - lower_edge_);
    if (!std::isfinite(scale_)) scale_ = 0;
    for (const double value : values_) ++bucket_starts_[get_bucket(value) + 1];
    std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
  }

  /// Sets `statistics[i]` to the maximum of itself and minus the p-value of `values[i * stride]`.
  /// The values are first partitioned by range into `partitioned`, so that the tables are read in
  /// order.
  void update_statistics(const double* values, std::size_t stride, std::span<double> statistics,
                         std::span<double> partitioned) const {
    const auto shift = static_cast<unsigned>(std::bit_width(bucket_starts_.size() / kRangeCount));
    const auto get_range = [&](std::size_t i) { return get_bucket(values[i * stride]) >> shift; };
    std::array<std::size_t, kRangeCount> begins{};
    for (std::size_t i = 0; i < statistics.size(); ++i) ++begins[get_range(i)];
    std::exclusive_scan(begins.begin(), begins.end(), begins.begin(), std::size_t{0});
    std::array ends = begins;
    for (std::size_t i = 0; i < statistics.size(); ++i)
      partitioned[ends[get_range(i)]++] = values[i * stride];
    for (std::size_t range = 0; range < kRangeCount; ++range) {
      if (begins[range] == ends[range]) continue;
      prefetch_buckets(range << shift, std::min((range + 1) << shift, bucket_starts_.size() - 1));
      for (std::size_t i = begins[range]; i < ends[range]; ++i)
        partitioned[i] = compute_p_value(partitioned[i]);
    }
    for (std::size_t i = 0; i < statistics.size(); ++i)
      statistics[i] = std::max(statistics[i], -partitioned[begins[get_range(i)]++]);
  }

  [[nodiscard]] std::uint32_t get_sample_size() const { return suffix_counts_[0]; }

  [[nodiscard]] double find_critical_value(std::int64_t count) const {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (count < 1) return kInfinity;
    if (count > get_sample_size()) return -kInfinity;
    const auto it = std::ranges::upper_bound(suffix_counts_, count, std::greater());
    const double value = values_[it - suffix_counts_.begin() - 1];
    return value + compute_tie_tolerance(value, values_.back() - values_.front());
  }

 private:
  [[gnu::always_inline]] void prefetch_buckets(std::size_t first, std::size_t last) const {
    prefetch(bucket_starts_.data() + first, bucket_starts_.data() + last);
    prefetch(values_.data() + bucket_starts_[first], values_.data() + bucket_starts_[last]);
    prefetch(suffix_counts_.data() + bucket_starts_[first],
             suffix_counts_.data() + bucket_starts_[last]);
  }

  /// Returns the fraction of null values that are at least `value`.
  [[nodiscard]] double compute_p_value(double value) const {
    const std::size_t bucket = get_bucket(value);
    const double* position = values_.data() + bucket_starts_[bucket];
    const double* end = values_.data() + bucket_starts_[bucket + 1];
    if (end - position > kLinearSearchLength ||
        values_.data() + values_.size() - position < kLinearSearchLength) {
      position = std::lower_bound(position, end, value);
    } else {
      // No branch depends on the values, so the reads of many searches overlap.
      std::ptrdiff_t below = 0;
      for (std::ptrdiff_t i = 0; i < kLinearSearchLength; ++i) below += position[i] < value ? 1 : 0;
      position += below;
    }
    return static_cast<double>(suffix_counts_[position - values_.data()]) / suffix_counts_[0];
  }
  [[nodiscard]] double get_last_bucket() const {
    return static_cast<double>(bucket_starts_.size() - 2);
  }
  /// Is non-decreasing in `value`, regardless of rounding.
  [[nodiscard]] std::size_t get_bucket(double value) const {
    const double scaled = (value - lower_edge_) * scale_;
    return scaled > 0 ? static_cast<std::size_t>(std::min(scaled, get_last_bucket())) : 0;
  }

  /// The distinct values, in ascending order.
  LargeVector<double> values_;
  /// The suffix sums of the values' counts, followed by 0.
  LargeVector<std::uint32_t> suffix_counts_;
  /// For each bucket, the index of its first value.
  LargeVector<std::uint32_t> bucket_starts_;
  double lower_edge_ = 0;
  double scale_ = 0;
};

MinPCombiner::MinPCombiner(std::span<const double> null_components, std::size_t component_count) {
  for (std::size_t component = 0; component < component_count; ++component) {
    LargeVector<double> column(null_components.size() / component_count);
    for (std::size_t i = 0; i < column.size(); ++i)
      column[i] = null_components[i * component_count + component];
    components_.push_back(std::make_shared<const ComponentNull>(std::move(column)));
  }
}

double MinPCombiner::get_sample_size() const {
  return components_.front()->get_sample_size();
}

std::vector<double> MinPCombiner::find_critical_values(std::int64_t count) const {
  std::vector<double> values;
  values.reserve(components_.size());
  for (const auto& component : components_) values.push_back(component->find_critical_value(count));
  return values;
}

std::vector<double> MinPCombiner::smallest(std::span<const double> values) const {
  const std::size_t component_count = components_.size();
  std::vector<double> statistics;
  reserve_in_huge_pages(statistics, values.size() / component_count);
  statistics.resize(values.size() / component_count, -1.0);
  LargeVector<double> partitioned(std::min(kLookupBatchSize, statistics.size()));
  for (std::size_t first = 0; first < statistics.size(); first += kLookupBatchSize) {
    const std::span batch(&statistics[first],
                          std::min(kLookupBatchSize, statistics.size() - first));
    for (std::size_t component = 0; component < component_count; ++component)
      components_[component]->update_statistics(&values[first * component_count + component],
                                                component_count, batch, partitioned);
  }
  return statistics;
}

}  // namespace sotto
