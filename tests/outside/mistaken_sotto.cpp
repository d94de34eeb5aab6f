// Sotto with an extension protocol and model, both named "mine", that contain the error named by
// the environment variable MISTAKE. Without it they are correct.

#include <cstdlib>
#include <limits>
#include <sotto/sotto.hpp>
#include <stdexcept>

namespace {

using namespace sotto;

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

bool has_mistake(std::string_view mistake) {
  static const char* const selected_mistake = std::getenv("MISTAKE");
  return selected_mistake != nullptr && selected_mistake == mistake;
}

/// A uniform number from outside Sotto's streams.
double draw_external_uniform() {
  static std::mt19937 generator;
  return std::uniform_real_distribution()(generator);
}

/// The reference that a machine compares its mean with: 0, unless it reads other machines' means.
double get_reference(const Machine& machine) {
  static double first_mean = 0;
  static double mean_sum = 0;
  if (machine.index == 0) {
    first_mean = machine.sample.mean();
    mean_sum = 0;
  }
  if (has_mistake("reads-first-machine")) return first_mean;
  // Two rounds: the last machines use the means of the first ten.
  if (machine.index < 10) mean_sum += machine.sample.mean();
  return has_mistake("reads-first-round") && machine.index >= 10 ? mean_sum / 10 : 0;
}

/// The sign of each coordinate's mean, by randomised response.
void send_signs(const Machine& machine, Transcript& transcript, double flip_probability) {
  if (has_mistake("encoder-throws") && machine.index == 7) throw std::domain_error("no luck");
  if (has_mistake("encoder-throws-text") && machine.index == 7) throw "no luck";
  if (has_mistake("message-nan")) transcript.send_real(0, kNotANumber);
  if (has_mistake("symbol-fraction")) transcript.send(0, 0.5, 1);
  if (has_mistake("symbol-too-large")) transcript.send(0, 2, 1);
  if (has_mistake("total-too-large")) transcript.send(machine.sample.cols(), 0, 1);
  if (has_mistake("extra-bit")) transcript.send(0, 0, 1);
  const double reference = get_reference(machine);
  for (Eigen::Index i = 0; i < machine.sample.cols(); ++i) {
    const double uniform =
        has_mistake("encoder-own-noise") ? draw_external_uniform() : machine.local.uniform();
    transcript.send(i, (machine.sample.col(i).mean() > reference) != (uniform < flip_probability),
                    1);
  }
}

Design plan_private_signs(const Setting& setting) {
  Parameters& parameters = setting.parameters;
  if (has_mistake("plan-throws")) throw std::domain_error("no luck");
  if (has_mistake("no-machines")) return {};
  if (has_mistake("unlisted-key")) parameters.real("clip", 1);
  if (has_mistake("misspelt-key")) parameters.real("epsilom");
  if (has_mistake("wrong-kind")) parameters.name("epsilon");
  const auto d = static_cast<double>(setting.dimension);
  const auto m = static_cast<double>(setting.machines());
  const double epsilon = parameters.real("epsilon") * (has_mistake("overspent-epsilon") ? 2 : 1);
  const double flip_probability = 1 / (1 + std::exp(epsilon / d));
  const Encoder encoder{has_mistake("no-totals") ? 0 : static_cast<std::size_t>(setting.dimension),
                        {d, epsilon, has_mistake("overspent-delta") ? 0.1 : 0},
                        [=](const Machine& machine, Transcript& transcript) {
                          send_signs(machine, transcript, flip_probability);
                        }};
  Design design = plain_design(
      setting, encoder, plain_statistic([=](const Eigen::VectorXd& success_counts) {
        if (has_mistake("statistic-throws")) throw std::domain_error("no luck");
        return has_mistake("statistic-nan") ? kNotANumber
                                            : (success_counts.array() - m / 2).square().sum();
      }));
  design.estimator = plain_estimator([=](const Eigen::VectorXd& success_counts) -> Eigen::VectorXd {
    if (has_mistake("estimate-length")) return success_counts.head(1);
    return (2 * success_counts.array() / m - 1) /
           (has_mistake("estimate-nan") ? kNotANumber : 1 - 2 * flip_probability);
  });
  return design;
}

/// Each coordinate is 1 or -1, with the signal as its mean. `threshold` is a key only to have the
/// name of a result.
VectorSampler make_bernoulli_sampler(Parameters& parameters) {
  parameters.real("threshold");
  if (has_mistake("model-unlisted-key")) parameters.real("clip", 1);
  return [](const Eigen::VectorXd& signal, Draws& draws) {
    if (has_mistake("model-throws")) throw std::domain_error("no luck");
    Eigen::VectorXd observation =
        signal.head(has_mistake("observation-length") ? 1 : signal.size());
    for (double& x : observation) {
      const double uniform =
          has_mistake("model-own-noise") ? draw_external_uniform() : draws.uniform();
      x = uniform < (1 + x) / 2 ? 1 : -1;
    }
    if (has_mistake("observation-nan")) observation[0] = kNotANumber;
    return observation;
  };
}

}  // namespace

int main(int argc, char** argv) {
  Catalogue catalogue = Catalogue::standard();
  add_key(catalogue,
          {"threshold", Key::Kind::real, "", {0, 10}, {}, has_mistake("bad-default") ? 11.0 : 7.0});
  add_model(catalogue, vector_model("mine", "", {"threshold"}, make_bernoulli_sampler));
  add_protocol(catalogue, {"mine", "", {"epsilon", "bits"}, plan_private_signs});
  if (has_mistake("same-protocol"))
    catalogue.protocols.push_back({"Coin_Vote", "", {}, plan_private_signs});
  if (has_mistake("same-model"))
    add_model(catalogue, vector_model("discrete", "", {}, make_bernoulli_sampler));
  if (has_mistake("same-key")) add_key(catalogue, {"alpha", Key::Kind::real, ""});
  if (has_mistake("same-symbol")) add_key(catalogue, {"d", Key::Kind::real, ""});
  if (has_mistake("key-with-space")) add_key(catalogue, {"my key", Key::Kind::real, ""});
  if (has_mistake("undeclared-key"))
    add_protocol(catalogue, {"other", "", {"cutoff"}, plan_private_signs});
  return sotto::main(argc, argv, catalogue);
}
