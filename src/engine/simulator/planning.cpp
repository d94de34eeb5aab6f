// From parameters to a design and the sample set that it defines.

#include <algorithm>
#include <format>
#include <sstream>

#include "engine/loss.hpp"
#include "engine/simulator/member.hpp"
#include "engine/simulator/selection.hpp"
#include "sotto/core/error.hpp"
#include "sotto/models/discrete.hpp"
#include "sotto/protocols/by_column.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/functions.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

/// Recorded where totals are centred, so that uncentred results are never taken for such a set's.
constexpr const char* kCentringKey = "centring";

/// A cell's null population, which is made only if a decision needs it.
class NullModel {
 public:
  NullModel(const Catalogue& catalogue, const Values& values)
      : catalogue_(&catalogue), values_(&values) {}

  const Population& get_population() {
    if (!population_) {
      Parameters& parameters = parameters_.emplace(*values_);
      population_ =
          catalogue_->model(parameters.name("model")).population(parameters, Hypothesis::null);
    }
    return *population_;
  }
  /// Valid after get_population().
  [[nodiscard]] const Values& get_reads() const { return parameters_->reads(); }

 private:
  const Catalogue* catalogue_;
  const Values* values_;
  std::optional<Parameters> parameters_;
  std::unique_ptr<Population> population_;
};

/// Keeps only those assumed moments that the model does not guarantee.
void plan_centring(Design& design, NullModel& null, Parameters& parameters) {
  std::erase_if(design.assumed_moments, [&](const AssumedMoments& assumed) {
    const auto& [view, mechanism] = assumed.channel;
    const Population& population = null.get_population();
    return population.is_standard_normal() ||
           (population.is_standardized() && mechanism->sends_readings() && !view.clips());
  });
  if (design.assumed_moments.empty()) return;
  parameters.record(kCentringKey, "null");
  if (!design.description.empty()) {
    design.description += "; totals are first centred and scaled as `sotto export --design` states";
  }
  // The statistic now depends on the null, also in a set of the alternative.
  for (const auto& [key, value] : null.get_reads()) {
    if (!parameters.reads().contains(key)) parameters.record(key, value);
  }
}

/// Whether a protocol for vectors gets each machine's Z as its one observation.
bool takes_whole_samples(const Protocol& protocol, Parameters& parameters, bool has_symbols) {
  const bool is_private = std::ranges::contains(protocol.keys, "epsilon");
  if (!is_private || !(has_symbols || parameters.has("privacy_unit"))) return has_symbols;
  if (parameters.name("privacy_unit", "machine") == "machine") return true;
  if (has_symbols) throw Skip("on counts it can only protect privacy_unit = \"machine\"");
  return false;
}

}  // namespace

Simulator::Simulator(const Catalogue& catalogue, Parameters& parameters, Role role)
    : catalogue_(&catalogue) {
  plan(parameters, role, false);
}

Simulator::Simulator(const Catalogue& catalogue, const SampleSet& set, Pulse* pulse)
    : catalogue_(&catalogue), pulse_(pulse) {
  Parameters parameters(set.values);
  plan(parameters, set.role, true);
}

Simulator::~Simulator() = default;

void Simulator::plan(Parameters& parameters, Role role, bool is_replanned) {
  const Protocol& protocol = catalogue_->protocol(parameters.name("protocol"));
  const bool has_signal = role == Role::alternative || role == Role::loss;
  population_ =
      catalogue_->model(parameters.name("model"))
          .population(parameters, has_signal ? Hypothesis::alternative : Hypothesis::null);
  NullModel null(*catalogue_, parameters.given());
  const bool has_choice = protocol.list_choices && role != Role::loss &&
                          (parameters.has(kDesignChoiceKey) ||
                           (!is_replanned && !null.get_population().is_standard_normal()));
  if (has_choice) {
    plan_choice(protocol, parameters);
  } else {
    plan_design(protocol, parameters, role == Role::loss);
  }
  if (role == Role::loss || (is_replanned && !parameters.has(kCentringKey))) {
    design_.assumed_moments.clear();
  }
  plan_centring(design_, null, parameters);
  design_.check_budgets();
  const std::uint64_t seed = parameters.count("seed");
  const std::string engine = parameters.name("engine");
  set_ = {role, parameters.reads(), static_cast<int>(design_.parts.size())};
  choose_engine(engine);

  // Sets that differ only in rho share their random numbers, so power is smooth in it.
  SampleSet stream = set_;
  stream.values.erase("rho");
  // Neither of these changes the data, so the Gaussian choice of design keeps its random numbers.
  stream.values.erase(kCentringKey);
  stream.values.erase(kDesignChoiceKey);
  for (const auto& [key, meaning] : parameters.meanings()) stream.values.at(key) = meaning;
  stream_key_ = digest(stream.key(), seed);

  set_.machine_tiles = members_.back().tiles.last;
  set_.totals = members_.back().first_total + members_.back().totals;
  set_.work = 8 + static_cast<double>(set_.totals);
  const std::size_t merged = set_.machine_tiles > 1 ? 2 * kLanes * sizeof(ExactTotal) : 0;
  if (set_.machine_tiles == 1 && design_.parts.size() == 1 && members_[0].sampler->draws_strips())
    streamed_ = design_.parts[0].target<ColumnSum>();
  const std::size_t held = streamed_ != nullptr ? kStripWidth : set_.totals;
  set_.bytes = static_cast<double>(held * (sizeof(DoubleRow) + merged));
  if (loss_) {
    set_.work += loss_->work();
    set_.bytes += loss_->bytes();
  }
  for (const Member& member : members_) {
    set_.work += member.sampler->work(member.machines);
    set_.bytes += member.sampler->bytes();
  }
}

void Simulator::plan_choice(const Protocol& protocol, Parameters& parameters) {
  Values values = parameters.given();
  if (!values.contains(kDesignChoiceKey)) {
    values[kDesignChoiceKey] = select_design_choice(*catalogue_, protocol, values);
  }
  const std::string choice = std::get<std::string>(values.at(kDesignChoiceKey));
  std::istringstream words(choice);
  std::string name;
  words >> name;
  const Protocol& chosen = name.contains(':') ? protocol : catalogue_->protocol(name);
  // Keys that the study sets for another protocol, such as `clip`, do not steer a tuned one.
  const auto is_foreign = [&](const auto& entry) {
    return std::ranges::contains(chosen.keys, entry.first) &&
           !std::ranges::contains(protocol.keys, entry.first);
  };
  std::erase_if(values, is_foreign);
  double number = 0;
  for (std::string key; std::getline(words >> std::ws, key, '=') >> number;) values[key] = number;
  Parameters chosen_parameters(std::move(values));
  plan_design(chosen, chosen_parameters, false);
  chosen_parameters.name(kDesignChoiceKey);
  chosen_parameters.name("randomness", "shared");
  chosen_parameters.real("target_power", 0.8);
  for (const std::string& key : protocol.keys) {
    // The budget decided the choice, even one that ignores it.
    const bool is_budget = key == "bits" || key == "epsilon";
    if (is_budget && !parameters.has("machines_file")) chosen_parameters.real(key);
    if (key == "delta") chosen_parameters.consult(key);
  }
  for (const auto& entry : chosen_parameters.reads()) {
    if (!is_foreign(entry)) parameters.record(entry.first, entry.second);
  }
  for (const auto& entry : chosen_parameters.consulted()) parameters.consult(entry.first);
  for (const auto& [key, meaning] : chosen_parameters.meanings()) {
    parameters.set_meaning(key, std::stoull(std::get<std::string>(meaning)));
  }
  if (&chosen == &protocol) return;
  design_.description = std::format("the design of {}{}{}", choice,
                                    design_.description.empty() ? "" : ": ", design_.description);
}

void Simulator::plan_design(const Protocol& protocol, Parameters& parameters, bool estimates) {
  Setting setting{.parameters = parameters, .dimension = population_->dimension()};
  setting.estimates = estimates;
  const auto* symbols = dynamic_cast<const SymbolPopulation*>(population_.get());
  const bool has_symbols = symbols != nullptr;
  if (has_symbols && protocol.plan_for_symbols) {
    // With one symbol on a machine, the two units are the same.
    if (parameters.has("privacy_unit")) parameters.name("privacy_unit");
    design_ = protocol.plan_for_symbols({setting, symbols->null()});
  } else {
    if (!protocol.plan) throw Skip("needs model = \"discrete\"");
    const bool whole_samples = takes_whole_samples(protocol, parameters, has_symbols);
    auto* function = dynamic_cast<FunctionPopulation*>(population_.get());
    Resolution resolution{setting.dimension};
    if (function != nullptr) {
      resolution = read_resolution(protocol, parameters, *function, whole_samples);
      function->truncate(setting.dimension = resolution.dimension);
    }
    if (whole_samples) {
      if (estimates) throw Skip("only tests on root-transformed counts and whole samples");
      unreduced_sample_size_ = setting.samples();
      unreduced_population_ = std::move(population_);
      population_ = unreduced_population_->averaged(unreduced_sample_size_);
      if (!population_) throw Skip("this model cannot treat a whole sample as one observation");
      setting.whole_samples = true;
    }
    design_ = resolution.levels > 1 ? adaptive_design(protocol, setting, resolution.levels)
                                    : protocol.plan(setting);
    const Encoder* encoder = design_.groups.empty() ? nullptr : design_.groups[0].encoder.get();
    if (function && encoder && encoder->is_model && !population_->law(View::norm(), 1)) {
      throw Skip("it stands for a protocol whose privacy rests on Gaussian data");
    }
    if (has_symbols && design_.fixed_threshold) throw Skip("its threshold is for Gaussian data");
  }
  if (!estimates) {
    if (design_.parts.empty()) throw Skip("only estimates, so it needs question = \"risk\"");
    return;
  }
  loss_ = std::make_unique<Loss>(*population_, design_, parameters);
  design_.parts = {loss_->statistic()};
}

RuleForLevel Simulator::known_rule() const {
  if (design_.fixed_threshold) return design_.fixed_threshold;
  return population_->is_standard_normal() ? design_.normal_null : nullptr;
}

}  // namespace sotto
