#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "sotto/core/value.hpp"
#include "sotto/random/categorical.hpp"
#include "sotto/random/samplers.hpp"

/// A digest of the output of every vector kernel for `seed`, over all its branches.
inline std::uint64_t compute_sampler_digest(std::uint64_t seed) {
  using namespace sotto;
  std::uint64_t result = 0;
  const auto add_to_digest = [&](const auto& rows) {
    result =
        digest({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(rows[0])}, result);
  };
  Stream stream({seed, 5, 7}, Purpose::data);
  std::vector<FloatRow> means(7);
  draw_normals(stream, means);
  std::vector<FloatRow> normals(std::size_t{7} * 4001);
  draw_normals(stream, means, normals);
  add_to_digest(normals);
  reflect(means, {normals.data(), 7});
  std::vector<DoubleRow> rows(7);
  for (const float clip : {0.7F, INFINITY}) add_columns(normals, clip, rows);
  add_to_digest(rows);

  rows.resize(301);
  for (const double degrees : {3.0, 4.0, 21.0, 1e12}) {
    draw_noncentral_chi_squares(stream, degrees, 0.3, rows);
    add_to_digest(rows);
  }
  std::vector<DoubleRow> probabilities(rows.size());
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    probabilities[i] =
        lanewise([&](double z) { return z * static_cast<double>(i) / 300; }, normals[i + 7]);
  }
  add_exponentials(probabilities, DoubleRow::all(20), rows[0]);
  add_to_digest(rows);
  apply_normal_cdf(probabilities);
  add_to_digest(probabilities);
  for (const double trials : {1.0, 20.0, 33.0, 100.0, 1e3, 1e9}) {
    draw_binomials(stream, std::vector(rows.size(), DoubleRow::all(trials)), probabilities, rows);
    add_to_digest(rows);
  }
  add_cyclic(probabilities, 2, {rows.data(), 7});
  mix_in_normals(rows, 0.3, normals.data(), probabilities.data());
  add_to_digest(rows);
  for (std::uint32_t i = 0; i < rows.size(); ++i)
    count_biased_bits(stream, 17 * i, probabilities[i], rows[i]);
  add_to_digest(rows);
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = count_successes(stream, SamplingMethod::per_draw, rows[i],
                              probabilities[rows.size() - 1 - i]);
  add_to_digest(rows);
  return result;
}
