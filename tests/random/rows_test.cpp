// Arithmetic on rows, against plain loops.

#include "sotto/random/rows.hpp"

#include <random>
#include <vector>

#include "support/catch.hpp"

using namespace sotto;

TEST_CASE("rows are added and counted cyclically, from any start index") {
  std::mt19937 engine(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<DoubleRow> rows(engine() % 40);
    for (DoubleRow& row : rows) {
      for (double& x : row) x = 0.1 * static_cast<double>(engine() % 7) - 0.2;
    }
    std::vector sums(1 + engine() % 13, DoubleRow::all(3));
    std::vector counts = sums;
    std::vector expected_sums = sums;
    std::vector expected_counts = sums;
    const std::size_t first = engine() % sums.size();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      expected_sums[(first + i) % sums.size()] += rows[i];
      expected_counts[(first + i) % sums.size()] +=
          lanewise([](double x) { return x > 0 ? 1.0 : 0.0; }, rows[i]);
    }
    add_cyclic(rows, first, sums);
    count_positive_cyclic(rows, first, counts);
    CAPTURE(rows.size(), sums.size(), first);
    CHECK(sums == expected_sums);
    CHECK(counts == expected_counts);
  }
}
