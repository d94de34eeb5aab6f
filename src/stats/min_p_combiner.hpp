#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace sotto {

/// Combines the component statistics of a test by their minimum p-value, each estimated from a null
/// sample. Copies share the null samples.
class MinPCombiner {
 public:
  /// `null_components` holds `component_count` numbers for each of 1 to 2^32 - 1 repetitions.
  MinPCombiner(std::span<const double> null_components, std::size_t component_count);

  /// Returns the test statistic for each repetition in `values`: minus the minimum of its
  /// components' p-values.
  [[nodiscard]] std::vector<double> smallest(std::span<const double> values) const;

  /// The number of null values of each component.
  [[nodiscard]] double get_sample_size() const;
  /// For each component, the value above which fewer than `count` null values are at least as
  /// large, plus its tie tolerance. It is infinity for a `count` of 0, and -infinity beyond the
  /// sample size.
  [[nodiscard]] std::vector<double> find_critical_values(std::int64_t count) const;

 private:
  class ComponentNull;
  std::vector<std::shared_ptr<const ComponentNull>> components_;
};

}  // namespace sotto
