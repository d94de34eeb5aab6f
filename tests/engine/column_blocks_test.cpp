// High-dimensional vectors, which are processed one column block at a time.

#include <numeric>
#include <random>

#include "engine/samplers/group_sampler.hpp"
#include "models/rotation.hpp"
#include "sotto/protocols/by_column.hpp"
#include "sotto/protocols/statistics.hpp"
#include "stats/distributions.hpp"
#include "support/catch.hpp"
#include "support/goodness.hpp"
#include "support/simulating.hpp"

using namespace sotto;

namespace {

/// Deterministic observations, available in column blocks only if `has_column_blocks`.
class DeterministicPopulation final : public ColumnBlockPopulation {
 public:
  DeterministicPopulation(std::int64_t dimension, std::int64_t sample_size, bool has_column_blocks)
      : dimension_(dimension), sample_size_(sample_size), has_column_blocks_(has_column_blocks) {}

  [[nodiscard]] std::int64_t dimension() const override { return dimension_; }
  [[nodiscard]] std::unique_ptr<ColumnBlockPopulation> in_strips(
      std::int64_t sample_size) const override {
    return has_column_blocks_
               ? std::make_unique<DeterministicPopulation>(dimension_, sample_size, true)
               : nullptr;
  }

  void start(Stream& /*data*/, std::int64_t /*machine_count*/, Window observation_range) override {
    if (observation_range.first == 0) first_ = observed_count_;
    observation_range_ = observation_range;
  }
  void focus(Window column_block) override {
    column_block_ = column_block;
    next_ = 0;
  }
  void observe(Stream& /*data*/, std::span<FloatRow> rows) override {
    for (; !rows.empty(); rows = rows.subspan(column_block_.resolve_width(dimension_)), ++next_) {
      const std::int64_t range_width = observation_range_.resolve_width(sample_size_);
      const std::int64_t index = first_ + next_ / range_width * sample_size_ +
                                 observation_range_.first + next_ % range_width;
      observed_count_ = std::max(observed_count_, index + 1);
      for (std::int64_t i = 0; i < column_block_.resolve_width(dimension_); ++i) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          const auto hash = (index + 3) * (column_block_.first + i + 7) * (2 * lane + 11) % 101;
          rows[i][lane] = static_cast<float>(hash) / 32 - 1.5F;
        }
      }
    }
  }

 private:
  std::int64_t dimension_;
  std::int64_t sample_size_;
  bool has_column_blocks_;
  Window observation_range_;
  Window column_block_;
  std::int64_t first_ = 0;
  std::int64_t observed_count_ = 0;
  std::int64_t next_ = 0;
};

std::vector<double> draw_totals(GroupSampler& sampler, const Group& group, std::uint64_t seed = 1) {
  Stream signal({seed}, Purpose::signal);
  sampler.start_batch(signal, Stream({seed}, Purpose::shared));
  TileStreams streams{{{seed}, Purpose::data}, {{seed}, Purpose::noise}};
  std::vector<DoubleRow> totals(group.totals());
  sampler.draw(streams, {3, group.machines}, totals);
  return flattened(totals);
}

double compute_max_relative_error(const std::vector<double>& a, const std::vector<double>& b) {
  double max_error = 0;
  double max_magnitude = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    max_error = std::max(max_error, std::abs(a[i] - b.at(i)));
    max_magnitude = std::max(max_magnitude, std::abs(a[i]));
  }
  return max_error / max_magnitude;
}

View make_random_view(std::mt19937& engine, std::int64_t dimension) {
  const auto draw_integer = [&](std::int64_t maximum) {
    return 1 + static_cast<std::int64_t>(engine() % maximum);
  };
  const std::int64_t direction_count = draw_integer(12);
  const std::int64_t column_count = draw_integer(dimension);
  const std::array views{
      View::norm(), View::dealt(dimension, dimension),
      View::dealt(column_count, draw_integer(std::min(column_count, dimension / 4))),
      View::rotated(direction_count),
      View{View::Kind::rotated, direction_count, draw_integer(direction_count)}};
  const View& view = views[engine() % views.size()];
  return view.kind != View::Kind::norm && engine() % 2 == 0 ? view.clipped(0.7) : view;
}

/// How many standard errors the mean is from `expected`.
double compute_mean_z_score(const std::vector<double>& values, double expected) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::abs(mean - expected) / std::sqrt(squares / (count - 1) / count);
}

}  // namespace

TEST_CASE("column blocks of observations give the same totals as full observations") {
  std::mt19937 engine(3);
  for (int trial = 0; trial < 60; ++trial) {
    const auto dimension = static_cast<std::int64_t>(513 + engine() % 300);
    const std::int64_t sample_size = std::array{1, 1, 2, 7, 150}[trial % 5];
    Group group{sample_size > 100 ? 6 : 5 + static_cast<std::int64_t>(engine() % 150), sample_size};
    for (int i = 0; i <= trial % 2; ++i)
      group.channels.push_back({make_random_view(engine, dimension), make_identity_mechanism()});
    CAPTURE(trial, dimension, sample_size, group.machines);
    DeterministicPopulation full(dimension, sample_size, false);
    const DeterministicPopulation blocked(dimension, sample_size, true);
    const std::unique_ptr<GroupSampler> sampler =
        make_column_block_sampler(blocked, group, sample_size);
    REQUIRE(sampler);
    CHECK(compute_max_relative_error(draw_totals(*make_observations_sampler(full, group), group),
                                     draw_totals(*sampler, group)) < 1e-5);
  }
  const Group rotated{20, 1, {}, {{View::rotated(3), make_identity_mechanism()}}};
  DeterministicPopulation full(600, 1, false);
  CHECK(
      compute_max_relative_error(
          draw_totals(*make_observations_sampler(full, rotated), rotated, 2),
          draw_totals(*make_column_block_sampler(DeterministicPopulation(600, 1, true), rotated, 1),
                      rotated)) > 0.1);
}

TEST_CASE("sparse root counts read from their symbols equal the dense ones") {
  const Catalogue catalogue = Catalogue::standard();
  std::mt19937 engine(4);
  for (int trial = 0; trial < 60; ++trial) {
    const auto dimension = static_cast<std::int64_t>(400 + engine() % 1200);
    Parameters parameters(cell("pooled", {{"dimension", static_cast<double>(dimension)},
                                          {"alternative", trial % 2 == 0 ? "spike" : "paninski"},
                                          {"rho", 0.4}}));
    const std::unique_ptr<Population> roots = catalogue.model("discrete")
                                                  .population(parameters, Hypothesis::alternative)
                                                  ->averaged(1 + trial % 6);
    // With so few machines, both samplers use the same multinomial random numbers.
    const Group group{6, 1, {}, {{make_random_view(engine, dimension), make_identity_mechanism()}}};
    std::unique_ptr<SampleReader> reader = roots->reader(get_views(group), 1);
    if (group.channels[0].view.per_machine == dimension) continue;
    CAPTURE(trial, dimension);
    REQUIRE(reader);
    CHECK(compute_max_relative_error(
              draw_totals(*make_sample_mean_sampler(*roots, group), group),
              draw_totals(*make_feature_sampler(std::move(reader), group, Encoding::optimized),
                          group)) < 1e-5);
  }
}

TEST_CASE("in high dimension, every engine gives the statistic the same distribution") {
  const Catalogue catalogue = Catalogue::standard();
  struct TestCase {
    const char* protocol;
    Values changes;
  };
  const Values function{{"smoothness", 1.0}, {"radius", 60.0}, {"rho", 0.12}, {"samples", 2.0}};
  const auto make_function_values = [&](const char* model, Values changes = {}) {
    changes.insert(function.begin(), function.end());
    changes["model"] = model;
    return changes;
  };
  const std::vector<TestCase> cases{
      {"pooled", {{"alternative", "sphere"}}},
      {"coordinate-signs", {{"bits", 300.0}, {"alternative", "sparse"}, {"nonzeros", 40.0}}},
      {"coordinate-gaussian", {{"coordinates", 33.0}, {"epsilon", 1.0}, {"clip", 1.0}}},
      {"rotated-laplace", {{"coordinates", 3.0}, {"epsilon", 30.0}}},
      {"fisher", {}},
      {"signs-and-count", {{"bits", 26.0}, {"machines", 32.0}, {"samples", 1.0}}},
      {"coordinate-signs", {{"model", "product-bernoulli"}, {"bits", 300.0}}},
      {"pooled", make_function_values("white-noise", {{"rho", 3.0}, {"radius", 1400.0}})},
      {"pooled", make_function_values("density")},
      {"pooled",
       make_function_values("regression", {{"design", "random"}, {"rho", 1.0}, {"radius", 400.0}})},
      {"rotated-gaussian",
       {{"model", "discrete"},
        {"rho", 0.4},
        {"samples", 2.0},
        {"machines", 60.0},
        {"epsilon", 1.0}}},
      {"domain-compression",
       {{"model", "discrete"},
        {"rho", 0.45},
        {"samples", 1.0},
        {"dimension", 8200.0},
        {"machines", 300.0},
        {"bits", 9.0}}}};
  for (const auto& [protocol, changes] : cases) {
    Values values = cell(protocol, {{"dimension", 530.0}, {"rho", 4.0}});
    for (const auto& [key, value] : changes) values[key] = value;
    INFO(format_canonical(values));
    const auto distributions = simulate_on_each_engine(catalogue, values, {0, 2000});
    for (const std::vector<double>& distribution : distributions)
      CHECK(disagreement(distributions.front(), distribution) < 2.47);
    CHECK(distributions.size() > 1);
  }
}

TEST_CASE("column blocks give the same bits after cancellation, for any assignment of machines") {
  const Catalogue catalogue = Catalogue::standard();
  const char* protocol = GENERATE("pooled", "coin-vote", "rotated-laplace", "rotated-signs");
  Parameters parameters(cell(
      protocol,
      {{"dimension", 600.0}, {"samples", 50.0}, {"machines", 24.0}, {"engine", "observations"}}));
  Simulator fresh(catalogue, parameters, Role::alternative);
  std::vector<double> full;
  fresh.simulate({0, 16}, full);

  int poll_count = 0;
  PollCallback poll_callback([&] {
    if (++poll_count < 4) throw std::runtime_error("stopped");
  });
  Simulator stopped(catalogue, fresh.set(), &poll_callback);
  std::vector<double> resumed;
  for (int stop = 0; stop < 3; ++stop) CHECK_THROWS(stopped.simulate({0, 16}, resumed));
  REQUIRE(stopped.set().machine_tile_count > 1);
  std::vector<ExactTotal> totals(stopped.set().totals * kLanes);
  for (const std::int64_t first_tile : {1, 0}) stopped.accumulate(0, first_tile, 2, totals);
  stopped.finish(0, totals, {0, 16}, resumed);
  CHECK(resumed == full);
}

TEST_CASE("the fingerprint of a streamed design depends on the seed, for any reduced sampler") {
  // At the reduced sample size, a fixed design no longer has the distributions of white noise.
  const auto compute_fingerprint = [](double seed) {
    Parameters parameters(cell("pooled", {{"model", "regression"},
                                          {"engine", "transcripts"},
                                          {"seed", seed},
                                          {"machines", 4.0},
                                          {"samples", 3000.0},
                                          {"dimension", 1000.0},
                                          {"smoothness", 1.0},
                                          {"radius", 1900.0},
                                          {"rho", 1.0}}));
    return Simulator(Catalogue::standard(), parameters, Role::alternative).make_record().probe;
  };
  CHECK(compute_fingerprint(1) == compute_fingerprint(1));
  CHECK(compute_fingerprint(1) != compute_fingerprint(2));
}

TEST_CASE("a statistic that is summed over column blocks has its known distribution") {
  const Values values = cell("pooled", {{"dimension", 700.0}, {"rho", 2.0}});
  const std::vector<double> statistics = simulated(Catalogue::standard(), values, {0, 4000});
  const auto compute_score = [&](double degrees) {
    return compute_kolmogorov_score(statistics, [=](double x) {
      return 1 - noncentral_chi_square_tail(degrees, 27 * 2.0 * 2.0, x);
    });
  };
  CHECK(compute_score(700) < kKolmogorovLimit);
  CHECK(compute_score(690) > kKolmogorovLimit);
}

TEST_CASE("coordinates that no machine reads count in full in the risk") {
  const char* engine = GENERATE("totals", "transcripts", "observations");
  const char* alternative = GENERATE("rademacher", "sphere", "sparse");
  CAPTURE(engine, alternative);
  // One observation, never clipped, and noise of variance 2 (2 clip 33 / epsilon)^2 = 0.18.
  const Values values = cell("coordinate-laplace", {{"engine", engine},
                                                    {"alternative", alternative},
                                                    {"nonzeros", 50.0},
                                                    {"dimension", 900.0},
                                                    {"samples", 1.0},
                                                    {"coordinates", 33.0},
                                                    {"clip", 20.0},
                                                    {"epsilon", 4400.0},
                                                    {"rho", 30.0}});
  const std::vector<double> losses =
      simulated(Catalogue::standard(), values, {0, 1600}, Role::loss);
  constexpr double kReadCoordinateCount = 9 * 33;
  CHECK(compute_mean_z_score(losses, kReadCoordinateCount * 1.18 + (900 - kReadCoordinateCount)) <
        4);
  CHECK(compute_mean_z_score(losses,
                             kReadCoordinateCount * 1.18 + (900 - kReadCoordinateCount) - 12) > 4);
}

TEST_CASE("an estimator by column ignores the totals beyond the coordinates") {
  const auto simulate_losses = [](std::size_t group_count) {
    const Catalogue catalogue = make_catalogue_with_plan([=](const Setting& /*setting*/) {
      const Group group{1, 1, {}, {{View::dealt(300, 300), make_identity_mechanism()}}};
      const auto copy = [](std::int64_t /*first*/, auto totals, auto estimate) {
        std::ranges::copy(totals, estimate.begin());
      };
      return Design{.groups = std::vector(group_count, group),
                    .parts = {},
                    .estimator = ColumnEstimator{copy}};
    });
    return simulated(catalogue, cell("test", {{"dimension", 300.0}}), {0, 800}, Role::loss);
  };
  CHECK(compute_mean_z_score(simulate_losses(1), 300) < 4);
  CHECK(compute_mean_z_score(simulate_losses(2), 300) < 4);
  CHECK(compute_mean_z_score(simulate_losses(2), 308) > 4);
}

TEST_CASE("a view of the first coordinates alone sees those of the full signal") {
  const Catalogue catalogue = make_catalogue_with_plan([](const Setting& setting) {
    return setting.design({View::dealt(1, 1), make_identity_mechanism()}, the_total());
  });
  const char* alternative = GENERATE("sphere", "spike");
  const auto simulate_on = [&](const char* engine) {
    return simulated(catalogue,
                     cell("test", {{"engine", engine}, {"alternative", alternative}, {"rho", 2.0}}),
                     {0, 4000});
  };
  CHECK(disagreement(simulate_on("totals"), simulate_on("observations")) < kKolmogorovLimit);
}
