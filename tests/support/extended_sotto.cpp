// Sotto with protocols and a model of a user's own, written against the public headers alone.

#include <cmath>
#include <cstdlib>

#include "sotto/cli/main.hpp"
#include "sotto/models/counterpart.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/statistics.hpp"
#include "sotto/random/samplers.hpp"

namespace {

using namespace sotto;

/// One bit from a view and a mechanism: the sign of the first coordinate.
Design plan_first_sign(const Setting& setting) {
  return setting.design({View::dealt(1, 1), sign_bit()}, distance_from(0.5 * setting.machines()),
                        {1});
}

/// The same test with a custom encoder. EDITED_PROTOCOL simulates an edit to its source.
Design plan_plain_first_sign(const Setting& setting) {
  const double cut = std::getenv("EDITED_PROTOCOL") == nullptr ? 0 : 0.5;
  const auto encode = [cut](const Machine& machine, Transcript& transcript) {
    transcript.send(0, machine.sample.col(0).mean() > cut ? 1 : 0, 1);
  };
  return plain_design(setting, {1, {1}, encode}, distance_from(0.5 * setting.machines()), {1});
}

/// Fails on one machine only, and so on one rank of a team.
Design plan_faulty(const Setting& setting) {
  const auto encode = [last = setting.machines() - 1](const Machine& machine,
                                                      Transcript& transcript) {
    transcript.send(0, machine.index == last ? 2 : 0, 1);
  };
  return plain_design(setting, {1, {1}, encode}, the_total(), {1});
}

/// Claims epsilon = 1 for the sign of a mean, with no noise at all.
Design plan_leaky(const Setting& setting) {
  const auto encode = [](const Machine& machine, Transcript& transcript) {
    transcript.send(0, machine.sample.col(0).mean() > 0 ? 1 : 0, 1);
  };
  return plain_design(setting, {1, {1, 1}, encode}, the_total(), {1, 1});
}

/// One coordinate, exponential with mean 1, plus rho - 1: unit variance, but far from normal.
class Exponentials final : public Population {
 public:
  explicit Exponentials(double mean) : mean_(mean) {}

  [[nodiscard]] std::int64_t dimension() const override { return 1; }
  void observe(Stream& data, std::span<FloatRow> rows) override {
    Draws draws(data);
    for (FloatRow& row : rows) {
      for (float& x : row) x = static_cast<float>(mean_ - 1 - std::log(draws.uniform()));
    }
  }

 private:
  double mean_;
};

}  // namespace

int main(int argc, char** argv) {
  Catalogue catalogue = Catalogue::standard();
  catalogue.protocols.push_back({"first-sign", "the sign of one coordinate", {}, plan_first_sign});
  catalogue.protocols.push_back(
      {"plain-first-sign", "the same, in plain code", {}, plan_plain_first_sign});
  catalogue.protocols.push_back(
      {"faulty", "sends too much from its last machine", {}, plan_faulty});
  catalogue.protocols.push_back({"leaky", "claims a privacy that it lacks", {}, plan_leaky});
  catalogue.models.push_back({"exponential",
                              "shifted exponentials",
                              {"rho"},
                              [](Parameters& parameters, Hypothesis hypothesis) {
                                parameters.record("dimension", 1.0);
                                name_gaussian_counterpart(parameters, "normal-means");
                                return std::make_unique<Exponentials>(
                                    hypothesis == Hypothesis::null ? 0 : parameters.real("rho"));
                              }});
  return sotto::main(argc, argv, catalogue);
}
