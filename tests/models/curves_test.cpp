// Regression and density: every fast method against the reference, on the same points and values.

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "models/curve_reference.hpp"
#include "models/curves/population.hpp"
#include "sotto/random/samplers.hpp"
#include "support/catch.hpp"
#include "support/goodness.hpp"
#include "support/instruction_sets.hpp"

using namespace sotto;
using namespace sotto::curves;

namespace {

ViewContext make_random_context(std::mt19937& engine) {
  const auto draw_log_uniform = [&](std::uint32_t max) -> std::uint32_t {
    return std::lround(std::pow(max, static_cast<double>(engine()) * 0x1p-32));
  };
  ViewContext context;
  const std::uint32_t width = draw_log_uniform(200);
  context.band = {engine() % 2 == 0 ? draw_log_uniform(300) : 0, width};
  context.sample_size = draw_log_uniform(600);
  context.has_fixed_design = engine() % 3 == 0;
  context.levels = choose_table_levels(context.band, {}, context.has_fixed_design);
  View& view = context.view;
  view.kind = static_cast<View::Kind>(engine() % 3);
  if (view.kind == View::Kind::norm) return context;
  view.columns = draw_log_uniform(view.kind == View::Kind::rotated ? std::min(width, 21U) : width);
  view.per_machine = draw_log_uniform(view.columns);
  if (engine() % 2 == 0) view.clip = 0.8;
  if (engine() % 3 == 0) {
    std::vector<std::uint32_t> indices(view.columns);
    for (std::uint32_t i = 0; i < indices.size(); ++i) indices[i] = (width - 1 + i) % width;
    view.coordinate_indices = std::make_shared<const std::vector<std::uint32_t>>(indices);
  }
  if (view.kind == View::Kind::rotated) {
    context.direction_count = view.get_coordinate_end();
    context.rotation.draw(Stream({engine()}, Purpose::shared), context.direction_count, width);
  }
  return context;
}

std::vector<DoubleRow> read_features(Population& population, const std::vector<View>& views,
                                     std::int64_t sample_size, std::int64_t machine_count,
                                     std::size_t batch_size = 1) {
  const auto reader = population.reader(views, sample_size);
  Stream signal({1}, Purpose::signal);
  Stream data({1}, Purpose::data);
  reader->begin(signal, Stream({1}, Purpose::shared));
  std::vector<DoubleRow> rows;
  for (std::int64_t first = 0; first < machine_count;
       first += static_cast<std::int64_t>(batch_size)) {
    reader->draw(data, first, batch_size);
    for (std::size_t view = 0; view < views.size(); ++view) {
      for (const DoubleRow& row : reader->readings(view)) rows.push_back(row);
    }
  }
  return rows;
}

View with_window(View view, Window window) {
  view.window = window;
  return view;
}

}  // namespace

// A spline is off by at most (1/7)^4 + (1/9)^4 = 5.7e-4 of its highest cosine.
TEST_CASE("every method matches the reference features, for any view") {
  std::mt19937 engine(7);
  for (std::uint64_t trial = 0; trial < 400; ++trial) {
    const ViewContext context = make_random_context(engine);
    const TestSample sample(trial, context.sample_size, context.has_fixed_design);
    CAPTURE(trial, context.view.kind, context.band.first, context.band.count, context.sample_size);
    CHECK(compute_max_error(context, sample, engine() % context.view.columns, trial % kLanes) <
          2e-3);
  }
}

TEST_CASE("a batch of short samples has the same features as the samples read separately") {
  std::mt19937 engine(3);
  int batch_count = 0;
  for (std::uint64_t trial = 0; trial < 300; ++trial) {
    ViewContext context = make_random_context(engine);
    context.sample_size = trial % 2 == 0 ? 1 : 1 + static_cast<int>(engine() % 12);
    context.has_fixed_design = false;
    context.view.per_machine = context.view.columns;
    const std::size_t machine_count = 1 + engine() % (kChunkRows / context.sample_size);
    const std::size_t feature_count = context.view.per_machine;
    const TestSample sample(trial, context.sample_size * static_cast<std::int64_t>(machine_count),
                            false);
    const Observations all{sample.points, sample.weights.data()};
    for (const auto& method : make_sample_methods(context)) {
      if (!method->reads_batches()) continue;
      ++batch_count;
      method->prepare();
      std::vector batched(machine_count * feature_count, DoubleRow::all(7));
      std::vector<DoubleRow> unbatched(batched.size());
      method->add(all, 0, {0, {batched.data(), feature_count}});
      for (std::size_t i = 0; i < machine_count; ++i) {
        method->add(all.slice(i * context.sample_size, context.sample_size), 0,
                    {0, {&unbatched[i * feature_count], feature_count}});
      }
      CAPTURE(trial, context.view.kind, context.band.count, context.sample_size, machine_count);
      CHECK(batched == unbatched);
      std::vector<DoubleRow> counted(feature_count);
      std::vector<DoubleRow> positive(feature_count);
      method->add(all, 0, {0, counted, true});
      for (std::size_t i = 0; i < unbatched.size(); ++i)
        positive[i % feature_count] +=
            lanewise([](double x) { return x > 0 ? 1.0 : 0.0; }, unbatched[i]);
      CHECK(counted == positive);
    }
  }
  CHECK(batch_count > 200);
}

TEST_CASE("methods are accurate at high frequencies, endpoints and coincident points") {
  for (const Band band : {Band{0, 5}, Band{0, 30'000}, Band{60'000, 3000}}) {
    TestSample sample(1, 12, false);
    const std::array<std::uint32_t, 10> edge_points{
        0, 1, 1U << 31U, (1U << 31U) - 9, 77777, 77777, 77779, -77778U, 123456789, 123457789};
    for (std::size_t i = 0; i < edge_points.size(); ++i) sample.points[i][3] = edge_points[i];
    const ViewContext norm{View::norm(), band, choose_table_levels(band, {}, false), 12};
    for (const std::size_t lane : {3, 4}) {
      CAPTURE(band.count, lane);
      const Numbers errors = compute_method_errors(norm, sample, 0, lane);
      // Coinciding points, and those at the ends, add the width itself to the norm.
      const double size = lane == 3 ? std::sqrt(band.count) : 1;
      CHECK(errors.at(1) < 1e-4 * size);
      // Method 1, the pairwise one, is the one selected at these sizes. In the others, an error in
      // one observation's squared norm is multiplied by the band's width.
      CHECK(errors.at(0) < 1e-4 * size * std::sqrt(1 + band.count / 12.0));
      CHECK(std::ranges::max(errors) < 1e-3 * size * std::sqrt(1 + band.count / 12.0));
    }
  }
  const ViewContext round_robin{View::dealt(1'000'000, 70).clipped(1), {1, 1'000'000}, 22, 100};
  CHECK(compute_max_error(round_robin, TestSample(2, 100, false), 999'950, 0) < 1e-4);
}

// An error of variance v that is uncorrelated with the feature moves a probability by about v / 8.
TEST_CASE("a spline table's error has variance below 1e-7 and does not attenuate the signal") {
  const Band band{128, 129};
  // Evenly spaced points approximate a random design. A fixed design of 512 points aliases each
  // error onto its own frequency.
  const bool is_fixed = GENERATE(false, true);
  const std::int64_t count = is_fixed ? 512 : 3001;
  Series series(band, choose_table_levels(band, {}, is_fixed));
  Stream stream({5}, Purpose::signal);
  draw_normals(stream, series.amplitudes());
  const TestSample sample(0, count, true);
  std::vector<FloatRow> values(count);
  for (const bool uses_table : {false, true}) {
    series.evaluate(sample.points, uses_table, values.data());
    double squares = 0;
    double errors = 0;
    double products = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const double exact = series.at(decode_point(sample.points[i][0]), 0);
      squares += exact * exact;
      errors += std::pow(values[i][0] - exact, 2);
      products += exact * (values[i][0] - exact);
    }
    CHECK(errors / squares < (uses_table ? 1e-7 : 1e-10));
    CHECK(std::abs(products / squares) < (is_fixed ? 2e-6 : 1e-6));
  }
}

TEST_CASE("LaneTransform and CosineTransform compute the same entries") {
  std::mt19937 engine(5);
  for (std::uint64_t trial = 0; trial < 60; ++trial) {
    const int levels = LaneTransform::kMinLevels + static_cast<int>(trial % 3);
    // Bands that start and end on the boundaries of a fold are the edge cases.
    const std::uint32_t unit = trial % 2 == 0 ? 1U << (levels - 5) : 1;
    const std::uint32_t last = unit * (engine() % ((1U << (levels - 2)) / unit + 1));
    const std::uint32_t first = unit * (engine() % (last / unit + 1));
    const Band band{first, last + 1 - first};
    std::vector<FloatRow> amplitudes(band.count);
    Stream stream({trial}, Purpose::signal);
    draw_normals(stream, amplitudes);
    const CosineTransform by_rows(band, levels);
    std::vector<FloatRow> rows(by_rows.get_cell_count());
    by_rows.compute_cell_entries(amplitudes, rows);
    std::vector<float> entries(rows.size());
    const std::size_t lane = trial % kLanes;
    const auto [low, high] =
        LaneTransform(band, levels).compute_cell_entries(amplitudes, lane, entries.data());
    const auto compute_error_against = [&](std::size_t other) {
      float max_error = 0;
      for (std::size_t cell = 0; cell < entries.size(); ++cell)
        max_error = std::max(max_error,
                             std::abs(entries[cell] - rows[by_rows.get_output_row(cell)][other]));
      return max_error / std::sqrt(band.count);
    };
    CAPTURE(trial, levels, first, last);
    CHECK(compute_error_against(lane) < 1e-6);
    CHECK(std::max(compute_error_against(lane ^ 1U), compute_error_against(lane ^ 2U)) > 1e-3);
    CHECK(low == std::min(0.0F, std::ranges::min(entries)));
    CHECK(high == std::max(0.0F, std::ranges::max(entries)));
  }
}

TEST_CASE("spreading a long sample over the cells preserves precision") {
  TestSample sample(3, 200'000, false);
  std::ranges::fill(sample.weights, FloatRow::all(1));
  CHECK(compute_max_error({View::dealt(3, 3), {1, 3}, 4, 200'000}, sample, 0, 0) < 2e-4);
}

TEST_CASE("a small signal shifts the features by its magnitude") {
  const double rho = 1e-6;
  const std::vector views{View::dealt(2, 2)};
  const auto sums = [&](const CurveSpec& spec) {
    const auto population = make_curve_population(spec);
    population->truncate(2);
    // The clip is never reached, but makes a fixed design draw its observations.
    return read_features(*population, {views[0].clipped(100)}, 100'000, 1);
  };
  for (const Scheme scheme : {Scheme::fixed_design, Scheme::random_design}) {
    const CurveSpec small_signal = make_rademacher_spec(scheme, rho, 1, 2.1 * rho);
    REQUIRE(small_signal.signal.get_coordinate_end() == 2);
    const DoubleRow with = sums(small_signal)[1];
    const DoubleRow without = sums({scheme, {}})[1];
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      CHECK(std::abs(std::abs(with[lane] - without[lane]) / (100'000 * rho) - 1) < 0.02);
    }
  }
}

TEST_CASE("a drawn density is nonnegative and its samples have the expected mean") {
  // The cases: one term; |f| bounded by 1; signs that must be redrawn, with few terms and with
  // many.
  for (const auto& [rho, smoothness] :
       {std::pair{0.7, 2.0}, {0.1, 1.0}, {0.45, 0.4}, {0.3, 0.25}}) {
    CAPTURE(rho, smoothness);
    const CurveSpec spec = make_rademacher_spec(Scheme::density, rho, smoothness);
    spec.validate();
    ObservationSampler sampler(spec);
    Stream signal({2}, Purpose::signal);
    Stream data({2}, Purpose::data);
    sampler.begin(signal, 8);
    const Series& series = sampler.curve().series();
    Curve curve = sampler.curve();
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      Numbers values(2001);
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = series.at(static_cast<double>(i) / 2000, lane);
      CHECK(std::ranges::min(values) >= -1);
      for (const bool is_tight : {false, true}) {
        CHECK(std::ranges::min(values) >= -curve.get_envelope(is_tight).below[lane]);
        CHECK(std::ranges::max(values) <= curve.get_envelope(is_tight).above[lane]);
      }
    }
    for (const bool uses_table : {false, true}) {
      // The mean of f(t) is rho^2 under 1 + f, and 0 under the null.
      Numbers signal_values;
      for (int chunk = 0; chunk < 12; ++chunk) {
        sampler.draw(data, {200, 0, 200, 1}, uses_table);
        for (const WordRow& row : sampler.get_observations(0).points) {
          for (std::size_t lane = 0; lane < kLanes; lane += 3) {
            signal_values.push_back(series.at(decode_point(row[lane]), lane));
          }
        }
      }
      const auto count = static_cast<double>(signal_values.size());
      const double mean = std::ranges::fold_left(signal_values, 0.0, std::plus()) / count;
      CHECK(std::abs(mean - rho * rho) < 4 * rho / std::sqrt(count));
      CHECK(mean > 5 * rho / std::sqrt(count));
    }
  }
  CHECK_THROWS_AS(make_rademacher_spec(Scheme::density, 0.71, 2).validate(), Skip);
  CHECK_THROWS_AS(make_rademacher_spec(Scheme::density, 0.45, 0.1).validate(), Skip);
}

// The squeeze accepts most proposals here, so an error in its run lengths would scale the signal.
TEST_CASE("every index of a short sample follows the density, without attenuation") {
  const double rho = GENERATE(0.03, 0.2);
  ObservationSampler sampler(make_rademacher_spec(Scheme::density, rho, 1, 4.5 * rho));
  Stream signal({4}, Purpose::signal);
  Stream data({4}, Purpose::data);
  sampler.begin(signal, 8);
  const Series& series = sampler.curve().series();
  REQUIRE(series.band().count > 1);
  const std::size_t observation_count = 3;
  const int chunk_count = static_cast<int>(100 / (rho * rho));
  std::array<double, observation_count> means{};
  for (int chunk = 0; chunk < chunk_count; ++chunk) {
    sampler.draw(data, {observation_count, 0, observation_count, 1}, chunk % 2 == 0);
    for (std::size_t i = 0; const WordRow& row : sampler.get_observations(0).points) {
      for (std::size_t lane = 0; lane < kLanes; ++lane)
        means[i] += series.at(decode_point(row[lane]), lane);
      ++i;
    }
  }
  const double count = static_cast<double>(chunk_count) * kLanes;
  const auto score = [&](double mean, double size) {
    return std::abs(mean / count - size * rho * rho) * std::sqrt(count) / rho;
  };
  for (const double mean : means) {
    CHECK(score(mean, 1) < 4);
    CHECK(score(mean, 0.75) > 4);
  }
}

TEST_CASE("a fixed design's spectrum aliases high frequencies as its observations do") {
  const std::int64_t n = 6;
  const CurveSpec large_signal = make_rademacher_spec(Scheme::fixed_design, 1e6, 1, 3e7);
  REQUIRE(large_signal.signal.get_coordinate_end() > 6 * n);
  const auto population = make_curve_population(large_signal);
  population->truncate(n);
  const auto aliased = read_features(*population, {View::dealt(n, n)}, n, 1);
  const auto observed = read_features(*population, {View::dealt(n, n).clipped(1e9)}, n, 1);
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      CHECK(std::abs(aliased[k][lane] - observed[k][lane] / std::sqrt(n)) < 100);
    }
  }
}

TEST_CASE("a reader of several windows matches the features computed from observe()") {
  const std::int64_t d = 64;
  const std::vector views{
      with_window(View::dealt(2, 2), {0, 2}), with_window(View::rotated(2).clipped(0.5), {2, 6}),
      with_window(View::norm(), {8, 24}), with_window(View::dealt(24, 5), {8, 24}),
      with_window(View::rotated(3), {32, 32})};
  for (const Scheme scheme : {Scheme::fixed_design, Scheme::random_design, Scheme::density}) {
    for (const std::int64_t n : {2, 64, 250}) {
      const auto population = make_curve_population({scheme, {}});
      population->truncate(d);
      const std::int64_t machine_count = 20;
      const Numbers read = flattened(read_features(*population, views, n, machine_count));
      std::vector<DoubleRow> reference;
      Numbers standard_deviations;
      Stream data({1}, Purpose::data);
      Stream signal({1}, Purpose::signal);
      population->begin(signal);
      std::vector<FloatRow> rows(n * d);
      for (std::int64_t machine = 0; machine < machine_count; ++machine) {
        population->observe(data, rows);
        for (const View& view : views) {
          const auto [first, width] = view.window;
          Rotation rotation;
          rotation.draw(get_window_stream(view.window, Stream({1}, Purpose::shared)),
                        view.kind == View::Kind::rotated ? view.columns : 0, width);
          std::vector<DoubleRow> sums(width);
          for (std::int64_t i = 0; i < n; ++i) {
            std::vector observation(&rows[i * d + first], &rows[i * d + first] + width);
            rotation.apply(observation);
            add_columns(observation, static_cast<float>(view.clip), sums);
          }
          const double scale = view.clips() ? 1 : 1 / std::sqrt(n);
          DoubleRow norm{};
          for (DoubleRow& sum : sums) {
            sum = lanewise([=](double x) { return x * scale; }, sum);
            norm += lanewise([](double x) { return x * x; }, sum);
          }
          const double variance = view.kind == View::Kind::norm ? 2.0 * width : n * scale * scale;
          standard_deviations.resize(standard_deviations.size() + view.per_machine,
                                     std::sqrt(variance));
          for (std::int64_t j = 0; j < view.per_machine; ++j) {
            reference.push_back(view.kind == View::Kind::norm
                                    ? norm
                                    : sums[(machine * view.per_machine + j) % view.columns]);
          }
        }
      }
      const Numbers expected = flattened(reference);
      REQUIRE(read.size() == expected.size());
      double max_error = 0;
      for (std::size_t i = 0; i < read.size(); ++i) {
        max_error =
            std::max(max_error, std::abs(read[i] - expected[i]) / standard_deviations[i / kLanes]);
      }
      CAPTURE(scheme, n);
      CHECK(max_error < 2e-3);
    }
  }
}

TEST_CASE("every instruction set computes bit-identical features") {
  std::set<std::uint64_t> digests;
  for_each_instruction_set([&] {
    std::uint64_t result = 0;
    const auto add_to_digest = [&](const std::vector<DoubleRow>& rows) {
      result = digest({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(rows[0])},
                      result);
    };
    std::mt19937 engine(11);
    for (std::uint64_t trial = 0; trial < 40; ++trial) {
      const ViewContext context = make_random_context(engine);
      const TestSample sample(trial, context.sample_size, context.has_fixed_design);
      for (const auto& sums : compute_sums_by_each_method(context, sample, 0)) add_to_digest(sums);
    }
    for (const Scheme scheme : {Scheme::fixed_design, Scheme::random_design, Scheme::density}) {
      for (const double smoothness : {0.25, 1.0}) {
        const auto population =
            make_curve_population(make_rademacher_spec(scheme, 0.3, smoothness));
        population->truncate(40);
        add_to_digest(
            read_features(*population, {View::norm(), View::rotated(3).clipped(1)}, 301, 3));
        for (const std::int64_t n : {1, 3, 7})
          add_to_digest(read_features(*population, {View::norm(), View::rotated(3)}, n, 30, 30));
      }
    }
    digests.insert(result);
  });
  CHECK(digests.size() == 1);
}
