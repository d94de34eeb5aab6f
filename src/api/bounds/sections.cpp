// What `sotto bounds` says of each model.

#include "api/bounds/sections.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "sotto/core/error.hpp"
#include "theory/divergences.hpp"
#include "theory/model_rates.hpp"
#include "theory/risk_bounds.hpp"
#include "theory/testing_bounds.hpp"

namespace sotto::bounds {
namespace {

using RateFunction = std::function<std::optional<Rate>(const TestingProblem&)>;

Limits read_limits(Parameters& parameters) {
  Limits limits;
  if (parameters.has("bits")) limits.bits = parameters.real("bits");
  if (!parameters.has("epsilon")) return limits;
  limits.epsilon = parameters.real("epsilon");
  // A protocol may have chosen a delta of its own.
  const auto chosen = parameters.reads().find("delta");
  limits.delta = chosen == parameters.reads().end() ? parameters.real("delta", 0)
                                                    : std::get<double>(chosen->second);
  return limits;
}

/// Builds the section of rates, which are known under one budget at a time.
class Rates {
 public:
  Rates(Parameters& parameters, double dimension) : limits_(read_limits(parameters)) {
    problem_ = {limits_.bits != Limits::kNone      ? Constraint::bits
                : limits_.epsilon != Limits::kNone ? Constraint::privacy
                                                   : Constraint::none,
                false,
                parameters.real("machines"),
                parameters.real("samples"),
                dimension,
                std::min(limits_.bits, limits_.epsilon)};
  }

  [[nodiscard]] bool is_constrained() const { return problem_.constraint != Constraint::none; }

  void add(const std::string& name, const std::string& description,
           const RateFunction& compute_rate) {
    if (limits_.bits != Limits::kNone && limits_.epsilon != Limits::kNone) return;
    const std::optional<Rate> rate = compute_rate(problem_);
    if (!rate) return;
    section_.entries.push_back({name, rate->rho_squared, description});
    section_.entries.push_back({name + "_regime", std::string(rate->regime)});
  }

  void add_tests(const std::string& name, const RateFunction& compute_rate) {
    for (const bool is_shared : {true, false}) {
      problem_.shared_randomness = is_shared;
      const char* coins = is_shared ? "shared" : "local";
      add(std::format("{}_{}", name, coins), std::format("rho^2, with {} randomness", coins),
          compute_rate);
    }
  }

  [[nodiscard]] BoundsSection section() const {
    if (!section_.entries.empty()) return section_;
    return {section_.name, section_.title, {{"status", "none is known for this budget"}}};
  }

 private:
  Limits limits_;
  TestingProblem problem_;
  BoundsSection section_{"rates", "Rates: orders of magnitude, without constants, so not bounds"};
};

struct TestTarget {
  explicit TestTarget(Parameters& parameters)
      : alpha(parameters.real("alpha")), power(parameters.real("target_power")) {
    if (power > alpha) return;
    throw KeyError("target_power", std::format("target_power is {:g}, but must be above alpha, "
                                               "which is {:g}",
                                               power, alpha));
  }

  double alpha;
  double power;
};

constexpr const char* kTestingTitle =
    "Testing: what no test can beat against the worst alternative";

BoundsSection make_estimation_section(Parameters& parameters, Quantity quantity, double dimension,
                                      std::optional<ContractionNorms> channels = {}) {
  const EstimationProblem problem{
      quantity,  parameters.real("machines"), parameters.real("samples"),
      dimension, read_limits(parameters),     parameters.real("loss_power", 2),
      channels};
  BoundsSection section{
      "estimation",
      "Estimation: no protocol's worst-case risk is lower",
      {{"lower_bound", compute_minimax_risk_bound(problem), "the best of those below"},
       {"van_trees", compute_van_trees_bound(problem), "from the Fisher information"}}};
  if (const auto bound = compute_assouad_bound(problem)) {
    section.entries.push_back({"assouad", *bound, "from the chi-square contraction"});
  }
  if (const auto bound = compute_pooled_minimax_risk(problem)) {
    section.entries.push_back({"pooled", *bound, "the exact minimax risk with no constraint"});
  }
  return section;
}

BoundsSection make_pooled_section(Parameters& parameters, double dimension) {
  const TestTarget target(parameters);
  const double samples = parameters.real("samples");
  const double noncentrality = compute_pooled_noncentrality(dimension, target.alpha, target.power);
  BoundsSection section{"testing", kTestingTitle};
  if (parameters.has("machines")) {
    section.entries.push_back({"least_rho",
                               std::sqrt(noncentrality / (parameters.real("machines") * samples)),
                               "the boundary of the pooled chi-square test"});
  }
  if (!parameters.has("rho")) return section;
  const double information = samples * std::pow(parameters.real("rho"), 2);
  section.entries.push_back(
      {"least_machines", std::ceil(noncentrality / information), "for the target power"});
  if (parameters.has("machines")) {
    section.entries.push_back(
        {"most_power",
         compute_pooled_power(dimension, information * parameters.real("machines"), target.alpha)});
  }
  return section;
}

BoundsSection make_uniformity_section(Parameters& parameters, double dimension,
                                      const ContractionNorms& channels) {
  const TestTarget target(parameters);
  const bool has_machines = parameters.has("machines");
  const bool has_rho = parameters.has("rho");
  UniformityProblem problem{has_machines ? parameters.real("machines") : 1,
                            parameters.real("samples"),
                            dimension,
                            has_rho ? parameters.real("rho") : 0,
                            target.alpha,
                            channels};
  if (problem.rho > 1) throw KeyError("rho", "rho is a total variation, so it is at most 1");
  BoundsSection section{"testing", kTestingTitle};
  for (const auto& [coins, name] : {std::pair{RandomnessModel::local, "local"},
                                    {RandomnessModel::shared, "shared"},
                                    {RandomnessModel::interactive, "interactive"}}) {
    problem.coins = coins;
    const auto add = [&, kind = name](const char* what, double value) {
      section.entries.push_back({std::format("{}_{}", what, kind), value});
    };
    if (has_machines) add("least_rho", compute_min_rho(problem, target.power));
    if (has_rho) add("least_machines", compute_min_machines(problem, target.power));
    if (has_machines && has_rho) add("most_power", compute_max_power(problem));
  }
  return section;
}

BoundsSection make_norms_section(std::string title, const ContractionNorms& norms) {
  return {"contraction",
          std::move(title),
          {{"trace", norms.trace},
           {"frobenius_norm", norms.frobenius},
           {"operator_norm", norms.largest}}};
}

void require_machines_or_rho(Parameters& parameters) {
  if (!parameters.has("rho")) parameters.real("machines");
}

}  // namespace

Sections make_normal_sections(Parameters& parameters, const std::optional<NamedPlan>& plan) {
  const double d = parameters.real("dimension");
  require_machines_or_rho(parameters);
  Sections sections;
  if (parameters.has("machines")) {
    Rates rates(parameters, d);
    rates.add_tests("testing", compute_testing_rate);
    if (!rates.is_constrained()) {
      rates.add_tests("one_number", [](TestingProblem problem) {
        problem.constraint = Constraint::one_number;
        return compute_testing_rate(problem);
      });
    }
    rates.add("estimation", "squared error", compute_mean_estimation_rate);
    sections = {rates.section(), make_estimation_section(parameters, Quantity::normal_mean, d)};
  }
  sections.push_back(make_pooled_section(parameters, d));
  const double n = parameters.real("samples");
  const Limits limits = read_limits(parameters);
  const double trace = compute_max_fisher_information({d, 1, 1, true}, n, limits);
  sections.push_back({"information",
                      "The most information Xi in any one machine's transcript",
                      {{"trace", trace}, {"largest_eigenvalue", std::min(trace, n)}}});
  if (plan) sections.push_back(make_encoder_section(parameters.name("protocol"), *plan));
  return sections;
}

Sections make_bernoulli_sections(Parameters& parameters) {
  const double d = parameters.real("dimension");
  parameters.get_untracked("rho");
  Rates rates(parameters, d);
  rates.add("estimation", "squared error", compute_mean_estimation_rate);
  return {rates.section(), make_estimation_section(parameters, Quantity::bernoulli_mean, d)};
}

Sections make_discrete_sections(Parameters& parameters,
                                const std::optional<ChannelContraction>& channel) {
  const double d =
      parameters.real("dimension", channel ? std::optional(channel->inputs) : std::nullopt);
  if (d < 2) throw KeyError("dimension", "a distribution needs at least 2 symbols");
  const bool has_machines = parameters.has("machines");
  const bool has_one_sample = parameters.real("samples") == 1;
  Sections sections;
  ContractionNorms norms;
  if (channel) {
    if (d != channel->inputs) {
      throw KeyError("dimension", std::format("dimension is {:g}, but the channel has {:g} rows", d,
                                              channel->inputs));
    }
    if (!has_one_sample) throw KeyError("samples", "a channel takes one sample from each machine");
    for (const char* key : {"bits", "epsilon"}) {
      if (!parameters.has(key)) continue;
      throw KeyError(key, std::format("the channel sets its own {}; remove the key", key));
    }
    norms = channel->norms;
    sections = {{"channel",
                 "The channel W",
                 {{"inputs", d},
                  {"outputs", channel->outputs},
                  {"bits", std::ceil(std::log2(channel->outputs))},
                  {"epsilon", channel->epsilon}}},
                make_norms_section("Its matrix H(W)", norms)};
  } else {
    require_machines_or_rho(parameters);
    norms = ContractionNorms::within(read_limits(parameters), d);
    if (has_one_sample) {
      sections.push_back(
          make_norms_section("No channel within the budget has a larger H(W)", norms));
    }
    if (has_machines) {
      Rates rates(parameters, d);
      rates.add_tests(has_one_sample ? "testing" : "large_sample_testing",
                      compute_discrete_testing_rate);
      rates.add("learning", "squared total variation", compute_discrete_learning_rate);
      sections.push_back(rates.section());
    }
  }
  if (has_machines) {
    sections.push_back(make_estimation_section(parameters, Quantity::distribution, d,
                                               channel ? std::optional(norms) : std::nullopt));
  }
  if (has_machines || parameters.has("rho")) {
    sections.push_back(make_uniformity_section(parameters, d, norms));
  }
  return sections;
}

Sections make_function_sections(Parameters& parameters) {
  const double s = parameters.real("smoothness");
  const double radius = parameters.get_untracked("radius").value_or(1);
  parameters.get_untracked("rho");
  Rates rates(parameters, 1);
  rates.add_tests("testing", [=](const auto& problem) {
    return compute_function_testing_rate(problem, s, radius);
  });
  rates.add_tests("adaptive_testing", [=](const auto& problem) {
    return compute_adaptive_testing_rate(problem, s, radius);
  });
  rates.add("estimation", "squared error", [=](const auto& problem) {
    return compute_function_estimation_rate(problem, s, radius);
  });
  return {rates.section()};
}

Sections make_pair_sections(Parameters& parameters, const std::vector<double>& p,
                            const std::vector<double>& q) {
  if (p.size() != q.size()) {
    throw InputError(std::format("p has {} symbols, but q has {}", p.size(), q.size()));
  }
  if (parameters.real("samples") != 1) {
    throw KeyError("samples", "the bounds for two distributions take one sample on each machine");
  }
  parameters.get_untracked("machines");
  const DistributionPair pair{p, q};
  const double hellinger = compute_divergence(pair, Divergence::hellinger);
  const double distance = compute_divergence(pair, Divergence::total_variation);
  const Limits limits = read_limits(parameters);
  BoundsSection rates{"rates",
                      "Rates for the machines, without constants, so not bounds",
                      {{"unconstrained", 1 / hellinger}}};
  if (limits.bits != Limits::kNone) {
    rates.entries.push_back({"bits",
                             compute_pair_rate_with_outputs(hellinger, std::exp2(limits.bits)),
                             "enough under the bits alone"});
  }
  if (limits.is_purely_private()) {
    rates.entries.push_back({"privacy",
                             compute_pair_rate_with_privacy(hellinger, distance, limits.epsilon),
                             "needed under epsilon alone"});
  }
  const double constant = compute_data_processing_constant(p, q);
  return {{"pair",
           "The two distributions",
           {{"hellinger_squared", hellinger},
            {"total_variation", distance},
            {"data_processing_constant", constant, "the least beta with I(Z;Y) <= beta I(X;Y)"}}},
          rates,
          {"testing",
           "Testing: what no test can beat",
           {{"least_machines",
             compute_min_machines_for_pair(p, q, constant, limits, kDefaultTotalError),
             "for two errors that sum to 0.1"}}}};
}

}  // namespace sotto::bounds
