#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "api/bounds/sections.hpp"
#include "api/studies.hpp"
#include "io/probabilities.hpp"
#include "sotto/core/error.hpp"
#include "study/key_error.hpp"

namespace sotto::bounds {
namespace {

using Names = std::set<std::string, std::less<>>;

constexpr std::size_t kMaxSettings = 10'000;

/// Keys of a study that choose how to simulate, or one truth among those that a bound covers.
constexpr std::array kIgnoredKeys{
    "question", "solve_for",    "search_limit", "repetitions",   "precision", "seed",
    "engine",   "keep",         "alternative",  "nonzeros",      "exponent",  "signal_file",
    "protocol", "randomness",   "projection",   "partitions",    "clip",      "coordinates",
    "alpha",    "target_power", "mean_power",   "prior_variance"};

/// What the options give, read once for all settings.
struct Inputs {
  std::optional<ChannelContraction> channel;
  std::vector<double> p;
  std::vector<double> q;
};

Sections make_sections(const Catalogue& catalogue, Parameters& parameters, const Inputs& inputs) {
  const std::string model = parameters.name("model");
  if (parameters.has("machines_file")) {
    throw KeyError("machines_file", "the bounds are for machines that are alike; give `machines`");
  }
  if (inputs.channel && model != "discrete") throw InputError("a channel needs model=discrete");
  if (!inputs.p.empty() && model != "two-distributions") {
    throw InputError("--p and --q need model=two-distributions");
  }
  const std::optional<NamedPlan> plan = plan_named_protocol(catalogue, parameters);
  if (model == "normal-means") return make_normal_sections(parameters, plan);
  if (model == "product-bernoulli") return make_bernoulli_sections(parameters);
  if (model == "discrete") return make_discrete_sections(parameters, inputs.channel);
  if (model == "white-noise" || model == "regression" || model == "density") {
    return make_function_sections(parameters);
  }
  if (model != "two-distributions") throw KeyError("model", "no bounds are known for " + model);
  if (!inputs.p.empty()) return make_pair_sections(parameters, inputs.p, inputs.q);
  const std::vector<double> p = read_probabilities(parameters.file("p_file"));
  return make_pair_sections(parameters, p, read_probabilities(parameters.file("q_file")));
}

/// A study may set both budgets for protocols that each keep to one, and are bound by that alone.
Parameters drop_unused_budgets(const Catalogue& catalogue, Values values, Names& read) {
  const auto protocol = values.find("protocol");
  if (protocol == values.end()) return Parameters(std::move(values));
  const auto& keys = catalogue.protocol(std::get<std::string>(protocol->second)).keys;
  for (const char* budget : {"bits", "epsilon", "delta"}) {
    if (!std::ranges::contains(keys, budget) && values.erase(budget) > 0) read.insert(budget);
  }
  Parameters parameters(std::move(values));
  parameters.name("protocol");
  return parameters;
}

BoundsSection make_setting_section(const Parameters& parameters, const std::vector<Key>& keys) {
  BoundsSection section{"setting", "Setting"};
  for (const Key& key : keys) {
    const auto it = parameters.reads().find(key.name);
    if (it == parameters.reads().end() || key.kind == Key::Kind::file) continue;
    section.entries.push_back({key.name, it->second});
  }
  return section;
}

std::vector<Sections> compute_all_cells(const Catalogue& catalogue, const Study& study,
                                        const Inputs& inputs) {
  if (study.size() > kMaxSettings) {
    throw InputError(
        std::format("these are {} settings, but the limit is {}", study.size(), kMaxSettings));
  }
  const std::vector<Key> keys = list_study_keys(catalogue);
  std::vector<Sections> answers;
  Names read(std::from_range, kIgnoredKeys);
  for (std::size_t cell = 0; cell < study.size(); ++cell) {
    poll_cancellation();
    Parameters parameters = drop_unused_budgets(catalogue, study.cell(cell), read);
    try {
      answers.push_back(make_sections(catalogue, parameters, inputs));
    } catch (const KeyError& error) {
      throw add_error_location(error, study, parameters.given());
    }
    answers.back().insert(answers.back().begin(), make_setting_section(parameters, keys));
    for (const auto& entry : parameters.reads()) read.insert(entry.first);
    for (const auto& entry : parameters.get_untracked_reads()) read.insert(entry.first);
  }
  for (const std::string& key : study.list_unreferenced_keys()) {
    if (read.contains(key)) continue;
    throw InputError(
        std::format("{}: no bound for this setting reads '{}'; remove it", study.origin(key), key));
  }
  return answers;
}

void validate_pmf(const std::vector<double>& pmf, const char* name) {
  constexpr double kTolerance = 1e-6;
  const double sum = std::reduce(pmf.begin(), pmf.end());
  if (std::ranges::all_of(pmf, [](double x) { return x >= 0; }) && std::abs(sum - 1) <= kTolerance)
    return;
  throw InputError(
      std::format("{} must hold nonnegative probabilities with a sum of 1; its sum is {}", name,
                  format_number(sum)));
}

/// Adds the model that `options` imply, unless an override of `study` sets one.
StudyDefinition add_implied_model(StudyDefinition study, const BoundsOptions& options) {
  const bool sets_model = std::ranges::any_of(
      study.overrides, [](const std::string& setting) { return setting.starts_with("model="); });
  if (!sets_model && (options.channel || !options.p.empty())) {
    study.overrides.emplace_back(options.channel ? "model=discrete" : "model=two-distributions");
  }
  return study;
}

}  // namespace
}  // namespace sotto::bounds

namespace sotto {

BoundsResult compute_bounds(const StudyDefinition& study, const Catalogue& catalogue,
                            const BoundsOptions& options) {
  if (!options.p.empty() || !options.q.empty()) {
    bounds::validate_pmf(options.p, "p");
    bounds::validate_pmf(options.q, "q");
  }
  return call_cancellable(options.stop, [&] {
    const Study loaded = load_study(bounds::add_implied_model(study, options), catalogue);
    bounds::Inputs inputs{{}, options.p, options.q};
    if (options.channel) inputs.channel = bounds::read_channel(*options.channel);
    BoundsResult result{
        bounds::compute_all_cells(catalogue, loaded, inputs), to_grid_axes(loaded.axes()), {}};
    if (inputs.channel) result.contraction_matrix = std::move(inputs.channel->matrix);
    return result;
  });
}

}  // namespace sotto
