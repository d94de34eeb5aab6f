#include <map>
#include <random>
#include <utility>

#include "storage/packing.hpp"
#include "support/catch.hpp"

TEST_CASE("count_distinct_values counts across batches, up to kMaxCountedValues distinct values") {
  using sotto::storage::kMaxCountedValues;
  const std::size_t distinct_limit = GENERATE(1, 5000, 100 * kMaxCountedValues);
  std::mt19937 engine(1);
  std::map<double, double> expected;
  std::vector<double> batch;
  int remaining_batch_count = 3;
  const auto value_counts = sotto::storage::count_distinct_values([&] {
    batch.resize(remaining_batch_count-- > 0 ? kMaxCountedValues / 2 : 0);
    for (double& value : batch)
      expected[value = 0.5 * static_cast<double>(engine() % distinct_limit)] += 1;
    return std::span<const double>(batch);
  });
  std::map<double, double> actual;
  for (const auto& [value, count] : value_counts) actual[value] = count;
  CHECK(value_counts.size() == (distinct_limit > kMaxCountedValues ? 0 : expected.size()));
  CHECK((value_counts.empty() || actual == expected));
}
