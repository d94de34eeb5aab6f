// Lazy signals and distributions, expanded one slice at a time.

#include <random>
#include <vector>

#include "models/signal.hpp"
#include "sotto/models/distribution.hpp"
#include "support/catch.hpp"

using namespace sotto;

namespace {

std::vector<DoubleRow> draw_and_expand(LazyVector& vector, std::int64_t length,
                                       std::uint64_t seed) {
  Stream stream({seed}, Purpose::signal);
  vector.draw(stream);
  std::vector<DoubleRow> rows(length);
  vector.write(0, rows);
  return rows;
}

/// Returns whether random slices of `vector`, written over nonzero values, match `expected`.
bool do_slices_match(const LazyVector& vector, const std::vector<DoubleRow>& expected,
                     std::int64_t length, std::mt19937& engine) {
  for (int trial = 0; trial < 10; ++trial) {
    const auto first = static_cast<std::int64_t>(engine() % length);
    std::vector slice(1 + engine() % (length - first), DoubleRow::all(9));
    vector.write(first, slice);
    if (!std::equal(slice.begin(), slice.end(), expected.begin() + first)) return false;
  }
  return true;
}

}  // namespace

TEST_CASE("any slice of a lazy signal, or of its prefix, matches the full vector") {
  std::mt19937 engine(1);
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const auto dimension = static_cast<std::int64_t>(3 + engine() % 300);
    Parameters parameters({{"alternative", std::array{"rademacher", "sphere", "sparse"}[seed % 3]},
                           {"nonzeros", 3.0},
                           {"rho", 2.0}});
    const auto start = static_cast<std::int64_t>(engine() % dimension);
    const Window support{start, 1 + static_cast<std::int64_t>(engine() % (dimension - start))};
    std::vector<double> fixed(dimension);
    fixed[start] = 2;
    for (const Signal& signal :
         {Signal(dimension, parameters), Signal(dimension, support, 2), Signal(fixed)}) {
      CAPTURE(seed, dimension);
      LazySignal full_signal(signal, dimension);
      const std::vector<DoubleRow> expected = draw_and_expand(full_signal, dimension, seed);
      for (const double squares : sum_of_squares(expected, 0))
        CHECK_THAT(squares, Catch::Matchers::WithinRel(4.0, 1e-5));
      LazySignal signal_prefix(signal, 1 + start);
      draw_and_expand(signal_prefix, 1, seed);
      CHECK(do_slices_match(full_signal, expected, dimension, engine));
      CHECK(do_slices_match(signal_prefix, expected, 1 + start, engine));
    }
  }
  LazySignal signal(Signal(100, {}, 1), 100);
  const std::vector<DoubleRow> earlier = draw_and_expand(signal, 100, 1);
  draw_and_expand(signal, 100, 2);
  CHECK_FALSE(do_slices_match(signal, earlier, 100, engine));
}

TEST_CASE("a lazy alternative has consistent slices and is at distance rho from the null") {
  std::mt19937 engine(2);
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const auto symbol_count = static_cast<std::int64_t>(2 + engine() % 300);
    const double uniform_probability = 1 / static_cast<double>(symbol_count);
    Parameters parameters({{"alternative", seed % 2 == 0 ? "paninski" : "spike"}, {"rho", 0.2}});
    LazyCategoricalAlternative distribution(
        {std::make_shared<std::vector<double>>(symbol_count, uniform_probability), parameters});
    const std::vector<DoubleRow> expected = draw_and_expand(distribution, symbol_count, seed);
    CAPTURE(seed, symbol_count);
    DoubleRow distances{};
    for (const DoubleRow& row : expected)
      distances += lanewise(
          [=](double probability) { return std::abs(probability - uniform_probability) / 2; }, row);
    for (const double distance : distances)
      CHECK_THAT(distance, Catch::Matchers::WithinRel(0.2, 1e-5));
    CHECK(do_slices_match(distribution, expected, symbol_count, engine));
  }
}
