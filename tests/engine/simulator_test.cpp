#include "engine/simulator.hpp"

#include <random>

#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/statistics.hpp"
#include "stats/distributions.hpp"
#include "support/catch.hpp"
#include "support/goodness.hpp"
#include "support/simulating.hpp"

using namespace sotto;

namespace {

Catalogue make_catalogue_with_encoder(
    double bits, const std::function<void(const Machine&, Transcript&)>& encode) {
  return make_catalogue_with_plan([=](const Setting& setting) {
    return plain_design(setting, {1, {bits}, encode}, the_total(), {2});
  });
}

class OutOfAlphabetMechanism final : public Mechanism {
 public:
  void encode(Stream& /*noise*/, std::span<DoubleRow> features) const override {
    for (DoubleRow& row : features) row = lanewise([](double z) { return z > 0 ? 0.5 : 0.0; }, row);
  }
  [[nodiscard]] std::optional<double> largest_message() const override { return 1; }
};

}  // namespace

TEST_CASE("every engine of every protocol gives the statistic the same distribution") {
  const Catalogue catalogue = Catalogue::standard();
  const std::array<const char*, 4> alternatives{"rademacher", "sphere", "spike", "sparse"};
  std::mt19937 engine(1);
  const auto draw_integer = [&](int low, int high) {
    return static_cast<double>(low + engine() % (high - low + 1));
  };
  int comparison_count = 0;
  for (const Protocol& protocol : catalogue.protocols) {
    for (const char* alternative : alternatives) {
      const Values values = cell(protocol.name, {{"alternative", alternative},
                                                 {"nonzeros", 2.0},
                                                 {"dimension", draw_integer(2, 7)},
                                                 {"machines", draw_integer(7, 14)},
                                                 {"samples", draw_integer(1, 5)},
                                                 {"bits", draw_integer(3, 9)},
                                                 {"clip", draw_integer(1, 8) / 4},
                                                 {"rho", draw_integer(4, 12) / 10}});
      const auto distributions = simulate_on_each_engine(catalogue, values, {0, 6000});
      for (std::size_t i = 1; i < distributions.size(); ++i) {
        CAPTURE(format_canonical(values), i);
        // There are about 200 comparisons, so equal distributions exceed this limit with
        // probability 1e-5.
        CHECK(disagreement(distributions.front(), distributions[i]) < 2.47);
        ++comparison_count;
      }
    }
  }
  CHECK(comparison_count > 140);
  CHECK(disagreement(simulated(catalogue, cell("pooled"), {0, 6000}),
                     simulated(catalogue, cell("pooled", {{"rho", 0.55}}), {0, 6000})) > 2.47);
}

TEST_CASE(
    "the totals of many Bernoulli votes have the distribution of their transcripts, jointly with "
    "the signs") {
  const Catalogue catalogue = Catalogue::standard();
  const char* alternative = GENERATE("sphere", "spike");
  const auto draw = [&](const char* engine, double weight) {
    const std::vector<double> components =
        simulated(catalogue,
                  cell("signs-and-count", {{"engine", engine},
                                           {"alternative", alternative},
                                           {"machines", 2050.0},
                                           {"dimension", 2.0},
                                           {"bits", 6.0},
                                           {"rho", 0.7}}),
                  {0, 4000});
    std::vector<double> combined;
    for (std::size_t i = 0; i < components.size(); i += 2)
      combined.push_back(components[i + 1] + weight * components[i]);
    return combined;
  };
  for (const double weight : {0.0, -3.0}) {
    CHECK(disagreement(draw("totals", weight), draw("transcripts", weight)) < kKolmogorovLimit);
  }
}

TEST_CASE("a repetition does not depend on its block, or on the assignment of machines to ranks") {
  const Catalogue catalogue = Catalogue::standard();
  const char* protocol =
      GENERATE("pooled", "fisher", "tippett", "e-mean", "rotated-laplace", "signs-and-count");
  const Values values = cell(protocol, {{"machines", 7001.0}, {"engine", "transcripts"}});
  const std::vector<double> expected = simulated(catalogue, values, {0, 50});
  std::vector<double> actual = simulated(catalogue, values, {0, 21});
  Parameters parameters(values);
  Simulator simulator(catalogue, parameters, Role::alternative);
  REQUIRE(simulator.set().machine_tile_count > 3);
  for (std::int64_t tile = 1; tile < 4; ++tile) {
    std::vector<ExactTotal> totals(simulator.set().totals * kLanes);
    for (const std::int64_t first_tile : {2, 0, 1})
      simulator.accumulate(tile, first_tile, 3, totals);
    simulator.finish(tile, totals, {21, 50}, actual);
  }
  CHECK(actual == expected);
}

TEST_CASE("a transcript cannot exceed its bits") {
  const auto run = [](const Catalogue& catalogue) {
    return simulated(catalogue, cell("test"), {0, 1});
  };
  CHECK(run(make_catalogue_with_encoder(
            2, [](const Machine&, Transcript& out) { out.send(0, 3, 2); })) == std::vector{27.0});
  CHECK_THROWS_AS(run(make_catalogue_with_encoder(3, [](const Machine&, Transcript&) {})), Skip);
  CHECK_THROWS_AS(run(make_catalogue_with_encoder(
                      2, [](const Machine&, Transcript& out) { out.send(0, 4, 2); })),
                  std::logic_error);
  CHECK_THROWS_AS(run(make_catalogue_with_encoder(
                      2, [](const Machine&, Transcript& out) { out.send_real(0, 1); })),
                  std::logic_error);
  CHECK_THROWS_AS(run(make_catalogue_with_encoder(2,
                                                  [](const Machine&, Transcript& out) {
                                                    for (int i = 0; i < 3; ++i) out.send(0, 1, 1);
                                                  })),
                  std::logic_error);
  const auto make_catalogue_with_channel = [](const View& view, const MechanismPointer& mechanism) {
    return make_catalogue_with_plan([=](const Setting& setting) {
      return setting.design({view, mechanism}, the_total(), {2});
    });
  };
  CHECK_NOTHROW(run(make_catalogue_with_channel(View::dealt(4, 2), sign_bit())));
  CHECK_THROWS_AS(run(make_catalogue_with_channel(View::dealt(4, 3), sign_bit())), Skip);
  CHECK_THROWS_AS(run(make_catalogue_with_channel(View::dealt(4, 1), make_identity_mechanism())),
                  Skip);
  const Catalogue invalid =
      make_catalogue_with_channel(View::dealt(4, 1), std::make_shared<OutOfAlphabetMechanism>());
  CHECK_THROWS_AS(run(invalid), std::logic_error);
  CHECK_THROWS_WITH(run(invalid), mentions("Mechanism::encode returned 0.5"));
}

TEST_CASE(
    "a plain encoder's shared draws are the same on all machines, and fresh in each repetition") {
  const auto simulate_total = [](Draws& (*source)(const Machine&)) {
    const Encoder encoder{1, {}, [=](const Machine& machine, Transcript& out) {
                            out.send_real(0, source(machine).normal());
                          }};
    const auto plan = [=](const Setting& setting) {
      return plain_design(setting, encoder, the_total());
    };
    return simulated(make_catalogue_with_plan(plan), cell("test"), {0, 4000});
  };
  CHECK(compute_kolmogorov_score(
            simulate_total([](const Machine& machine) -> Draws& { return machine.shared; }),
            [](double x) { return normal_cdf(x / 9); }) < kKolmogorovLimit);
  CHECK(compute_kolmogorov_score(
            simulate_total([](const Machine& machine) -> Draws& { return machine.local; }),
            [](double x) { return normal_cdf(x / 3); }) < kKolmogorovLimit);
}

TEST_CASE("the fingerprint changes with the encoder and with the statistic") {
  const auto compute_fingerprint = [](double clip, double centre) {
    const Catalogue catalogue = make_catalogue_with_plan([=](const Setting& setting) {
      return setting.design({View::dealt(4, 1).clipped(clip), make_identity_mechanism()},
                            squares_about(centre));
    });
    Parameters parameters(
        cell("test", {{"engine", "observations"}, {"machines", 1e12}, {"samples", 1e9}}));
    return Simulator(catalogue, parameters, Role::null).make_record();
  };
  CHECK(compute_fingerprint(1, 0).probe == compute_fingerprint(1, 0).probe);
  CHECK_FALSE(compute_fingerprint(1, 0).agrees_with(compute_fingerprint(1 + 1e-6, 0)));
  CHECK_FALSE(compute_fingerprint(1, 0).agrees_with(compute_fingerprint(1, 1e-6)));
  CHECK(compute_fingerprint(1, 0).probe != compute_fingerprint(1, 1e-12).probe);
  CHECK(compute_fingerprint(1, 0).agrees_with(compute_fingerprint(1, 1e-12)));
}

TEST_CASE("a reduced design rotates by the method of the full design") {
  const Catalogue catalogue = make_catalogue_with_plan([](const Setting& setting) {
    return setting.design({View::rotated(64), make_identity_mechanism()}, squares_about(0));
  });
  const auto make_simulator = [&](double machine_count) {
    Parameters parameters(cell(
        "test", {{"engine", "observations"}, {"dimension", 256.0}, {"machines", machine_count}}));
    return std::make_unique<Simulator>(catalogue, parameters, Role::null);
  };
  // Each draws one machine. Explicit directions are cheaper only for many machines.
  const Simulator::ReducedDesign small_design = make_simulator(100)->make_reduced_design(1);
  const auto large_simulator = make_simulator(10'000);
  CHECK(large_simulator->make_reduced_design(1).work > 2 * small_design.work);
}
