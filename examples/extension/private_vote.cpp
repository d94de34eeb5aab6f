// A private protocol: each machine votes on whether its sample mean is long, and sometimes lies.

#include <sotto/sotto.hpp>

sotto::Design private_vote(const sotto::Setting& setting) {
  const double cutoff = setting.parameters.real("cutoff");
  const double epsilon = setting.parameters.real("epsilon");
  const double chance_of_lie = 1 / (1 + std::exp(epsilon));
  const auto encode = [=](const sotto::Machine& machine, sotto::Transcript& transcript) {
    const Eigen::MatrixXd& x = machine.sample;  // n rows of d numbers
    const bool is_long = x.colwise().sum().squaredNorm() > cutoff * x.size();
    const bool lies = machine.local.uniform() < chance_of_lie;
    transcript.send(/*total=*/0, is_long != lies, /*bits=*/1);
  };
  // The server adds the votes, and rejects when there are many.
  const sotto::Encoder encoder{.spent = {.bits = 1, .epsilon = epsilon}, .encode = encode};
  return sotto::plain_design(setting, encoder, sotto::the_total());
}

int main(int argc, char** argv) {
  sotto::Catalogue catalogue = sotto::Catalogue::standard();
  add_key(catalogue, {.name = "cutoff",
                      .description = "a machine votes yes if n |mean|^2 / d is above this",
                      .range = {.low = 0},
                      .fallback = 1.0});
  add_protocol(catalogue, {.name = "private-vote",
                           .description = "a vote on the mean's length, by randomised response",
                           .keys = {"epsilon", "cutoff"},
                           .plan = private_vote});
  return sotto::main(argc, argv, catalogue);
}
