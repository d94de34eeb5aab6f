// A rotation as Householder reflections, and as an explicit matrix.

#include "models/rotation.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "sotto/random/samplers.hpp"
#include "support/catch.hpp"

using namespace sotto;

namespace {

/// Rotates random vectors by the reflections from `seed` and by the matrix from `matrix_seed`, and
/// returns the maximum absolute difference.
double compute_max_difference(std::uint64_t seed, std::uint64_t matrix_seed, std::size_t row_count,
                              std::size_t dimension, std::size_t vector_count) {
  std::vector<FloatRow> vectors(vector_count * dimension);
  Stream data({seed}, Purpose::data);
  draw_normals(data, vectors);
  Rotation rotation;
  rotation.draw(Stream({matrix_seed}, Purpose::shared), row_count, dimension);
  RotationMatrix directions;
  directions.materialize(rotation, row_count, dimension);
  std::vector<DoubleRow> projected(vector_count * row_count);
  directions.project(vectors, projected);

  rotation.draw(Stream({seed}, Purpose::shared), row_count, dimension);
  double max_difference = 0;
  for (std::size_t i = 0; i < vector_count; ++i) {
    rotation.apply({&vectors[i * dimension], dimension});
    for (std::size_t entry = 0; entry < row_count * kLanes; ++entry) {
      const std::size_t j = entry / kLanes;
      const std::size_t lane = entry % kLanes;
      max_difference = std::max(max_difference, std::abs(projected[i * row_count + j][lane] -
                                                         vectors[i * dimension + j][lane]));
    }
  }
  return max_difference;
}

}  // namespace

TEST_CASE("the explicit rotation matrix matches the Householder reflections") {
  std::mt19937 engine(2);
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::size_t dimension = 1 + engine() % 70;
    const std::size_t row_count = 1 + engine() % dimension;
    const std::size_t vector_count = 1 + engine() % 11;
    CAPTURE(seed, row_count, dimension, vector_count);
    CHECK(compute_max_difference(seed, seed, row_count, dimension, vector_count) < 2e-5);
  }
  CHECK(compute_max_difference(1, 2, 3, 8, 5) > 1);
}
