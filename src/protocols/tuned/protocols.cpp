// tuned-bits and tuned-private: converts a cell to a Problem, and the best Candidate to a Design.

#include <algorithm>
#include <format>
#include <functional>
#include <string>

#include "protocols/catalogue/families.hpp"
#include "protocols/default_delta.hpp"
#include "protocols/tuned/search.hpp"
#include "sotto/protocols/statistics.hpp"

namespace sotto {
namespace tuned {
namespace {

/// The maximum number of machine groups whose messages a description lists.
constexpr std::size_t kMaxDescribedGroups = 100;

Problem make_problem(const Setting& setting, std::string_view budget) {
  Parameters& parameters = setting.parameters;
  Problem problem{{},
                  setting.dimension,
                  parameters.name("randomness", "shared") == "shared",
                  parameters.real("alpha"),
                  parameters.real("target_power", 0.8)};
  if (parameters.has(kDesignChoiceKey)) {
    problem.variant = DesignVariant::parse(parameters.name(kDesignChoiceKey));
  }
  // A target power of at most alpha is reached without data, so raise it.
  if (problem.target_power <= problem.alpha) problem.target_power = (1 + problem.alpha) / 2;
  const double delta = budget == "bits" ? 0 : read_delta(setting);
  for (const Site& site : setting.sites(budget)) {
    problem.groups.emplace_back(
        site.machines, site.samples,
        budget == "bits" ? Budget{site.budget} : Budget{.epsilon = site.budget, .delta = delta});
  }
  return problem;
}

std::string format_message(const Candidate& chosen, const CandidateEncoder& encoder) {
  if (chosen.kind == View::Kind::norm) return encoder.format_description();
  return std::format(
      "for {} of {} {}, {}", encoder.feature_count(), chosen.columns,
      chosen.kind == View::Kind::rotated ? "shared random directions" : "coordinates",
      encoder.format_description());
}

/// The formula of make_normalised_squares(), in which `threshold` is expressed.
std::string format_sum_of_squares(double centre) {
  const std::string term =
      centre == 0 ? "total^2" : std::format("(total - {} k)^2", format_number(centre));
  return std::format("sum of {} / k over the totals, where k machines add to a total", term);
}

std::string format_design(const Candidate& chosen, const std::vector<Group>& groups) {
  const bool is_norm = chosen.kind == View::Kind::norm;
  if (groups.size() == 1) {
    return std::format("send {}; reject for a large {}",
                       format_message(chosen, *chosen.encoders[0]),
                       is_norm ? "total" : format_sum_of_squares(chosen.encoders[0]->centre()));
  }
  std::string summary;
  for (std::size_t i = 0; i < std::min(groups.size(), kMaxDescribedGroups); ++i) {
    const Budget& budget = groups[i].budget;
    summary += std::format("with samples {} and {}, send {}, weighted {:.6g}; ", groups[i].samples,
                           budget.epsilon == kUnlimited
                               ? std::format("bits {}", format_number(budget.bits))
                               : std::format("epsilon {}", format_number(budget.epsilon)),
                           format_message(chosen, *chosen.encoders[i]), groups[i].weights.at(0));
  }
  if (groups.size() > kMaxDescribedGroups) {
    summary += std::format("likewise for {} more kinds; ", groups.size() - kMaxDescribedGroups);
  }
  return std::format(
      "{}reject for a large {}", summary,
      is_norm ? "total"
              : "sum of squared totals, with the centres and weights of `sotto export --design`");
}

Design plan_tuned_design(const Setting& setting, std::string_view budget) {
  const Problem problem = make_problem(setting, budget);
  const Candidate chosen = find_best_candidate(problem);
  // A mix visits the sites in their order, which is that of the machine groups.
  std::size_t next = 0;
  const Mix mix(setting, budget, [&](const Site& /*site*/) {
    const MachineGroup& group = problem.groups.at(next);
    const CandidateEncoder& encoder = *chosen.encoders.at(next++);
    const View view{chosen.kind, chosen.columns, encoder.feature_count(), encoder.clip()};
    return Contribution{{view, encoder.make_mechanism()},
                        group.compute_response(encoder, chosen.kind),
                        group.budget()};
  });
  Design design = mix.design(chosen.kind == View::Kind::norm ? the_total() : mix.squares());
  design.description = format_design(chosen, design.groups);
  return design;
}

}  // namespace
}  // namespace tuned

std::vector<Protocol> make_tuned_protocols() {
  using Names = std::vector<std::string>;
  const auto bit_choices = std::bind_front(
      tuned::list_design_choices,
      Names{"best-channel", "scheffe", "domain-compression", "symbol-blocks", "simulate-and-infer"},
      Names{"coordinate-signs", "rotated-signs", "signs-and-count", "coin-count", "coin-vote"});
  const auto private_choices = std::bind_front(
      tuned::list_design_choices,
      Names{"best-channel", "scheffe", "raptor parts=4", "raptor", "raptor parts=3",
            "raptor parts=8", "raptor parts=20", "optimised-unary", "rappor", "hadamard-response",
            "randomised-response"},
      Names{"coordinate-laplace", "rotated-laplace", "coordinate-gaussian", "rotated-gaussian"});
  return {{"tuned-bits",
           "the strongest known design for b bits; results say which it chose",
           {"bits", "randomness", "target_power"},
           [](const Setting& setting) { return tuned::plan_tuned_design(setting, "bits"); },
           {},
           bit_choices},
          {"tuned-private",
           "the strongest known private design; results say which it chose",
           {"epsilon", "delta", "randomness", "target_power"},
           [](const Setting& setting) { return tuned::plan_tuned_design(setting, "epsilon"); },
           {},
           private_choices}};
}

std::vector<Key> make_tuned_keys() {
  return {{.name = "randomness",
           .kind = Key::Kind::choice,
           .description = "whether tuned machines share a random rotation; by default shared",
           .choices = {"shared", "local"}}};
}

}  // namespace sotto
