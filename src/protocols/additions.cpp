#include "sotto/protocols/additions.hpp"

#include <algorithm>
#include <format>
#include <utility>
#include <variant>

#include "models/error_context.hpp"
#include "sotto/protocols/by_column.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

/// The keys that Setting, Mix and Signal read or record, which an entry need not list.
constexpr std::array kImplicitKeys{"machines", "samples", "dimension", "weights", "effect_size"};

/// A model or protocol that a user added.
struct Extension {
  std::string extension_name;
  std::vector<std::string> keys;

  [[nodiscard]] bool lists_key(const std::string& key) const {
    return std::ranges::contains(keys, key);
  }

  void check_read(const std::string& key) const {
    if (lists_key(key) || std::ranges::contains(kImplicitKeys, key)) return;
    throw std::logic_error(std::format("it reads '{}', which is not in its list of keys{}", key,
                                       format_spelling_hint(key, keys)));
  }

  /// Returns `plan()`, and checks that it reads only listed keys from `parameters`.
  template <class Planner>
  auto run_checked_plan(Parameters& parameters, const Planner& plan) const {
    return call_with_error_context(extension_name, [&] {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): plan() adds to the reads.
      const Values earlier_reads = parameters.reads();
      try {
        auto result = plan();
        for (const auto& entry : parameters.reads()) {
          if (!earlier_reads.contains(entry.first)) check_read(entry.first);
        }
        return result;
      } catch (const KeyError& error) {
        if (!parameters.has(error.key())) check_read(error.key());
        throw;
      } catch (const std::bad_variant_access&) {
        throw std::logic_error(
            "it reads a key as another kind; use real() or count() for a number, name() for a "
            "choice and file() for a file");
      }
    });
  }

  /// Returns `function`, with `extension_name` prefixed to the messages of its exceptions.
  template <class Function>
  [[nodiscard]] auto add_error_context(Function function) const {
    return [name = extension_name, function = std::move(function)](auto... arguments) {
      return call_with_error_context(name, [&] { return function(arguments...); });
    };
  }

  /// Adds the error context to a Statistic or Estimator. The engines recognise a `ByColumn` by its
  /// type, so if `function` holds one, its `member` is wrapped instead.
  template <class Function, class ByColumn, class Member>
  void guard_function(Function& function, Member ByColumn::* member) const {
    if (auto* by_column = function.template target<ByColumn>()) {
      by_column->*member = add_error_context(std::move(by_column->*member));
      return;
    }
    Describer describer = function.get_describer();
    function = Function(add_error_context(std::move(function)), std::move(describer));
  }
};

Budget get_study_budget(const Extension& protocol, Parameters& parameters) {
  const auto get_limit = [&](const std::string& key, double default_value) {
    if (!protocol.lists_key(key)) return default_value;
    // A read may have taken the protocol's own default.
    const auto read = parameters.reads().find(key);
    if (read != parameters.reads().end()) return std::get<double>(read->second);
    return parameters.get_untracked(key).value_or(default_value);
  };
  return {get_limit("bits", kUnlimited), get_limit("epsilon", kUnlimited), get_limit("delta", 0)};
}

/// Returns whether `encoder` gives `machine` the same 16 transcripts twice from the same streams.
bool is_repeatable(const Encoder& encoder, const Machine& machine) {
  const auto encode_transcripts = [&] {
    std::vector<DoubleRow> totals(encoder.totals);
    Stream noise({}, Purpose::noise);
    Stream shared_stream({}, Purpose::shared);
    Draws local(noise);
    Draws shared(shared_stream);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      Transcript transcript(totals, lane, encoder.spent.bits);
      encoder.encode({machine.index, machine.sample, local, shared}, transcript);
    }
    return totals;
  };
  const std::vector<DoubleRow> first_totals = encode_transcripts();
  return encode_transcripts() == first_totals;
}

std::shared_ptr<const Encoder> guard_encoder(std::string extension_name,
                                             std::shared_ptr<const Encoder> encoder) {
  auto copy = std::make_shared<Encoder>(*encoder);
  copy->encode = [extension_name = std::move(extension_name), encoder = std::move(encoder),
                  is_checked = false](const Machine& machine, Transcript& transcript) mutable {
    call_with_error_context(extension_name, [&] {
      if (!std::exchange(is_checked, true) && !is_repeatable(*encoder, machine)) {
        throw std::logic_error(kNondeterminismMessage);
      }
      encoder->encode(machine, transcript);
    });
  };
  return copy;
}

Design guard_design(const Extension& protocol, Parameters& parameters, Design design) {
  if (design.groups.empty()) throw std::logic_error("its design has no machines");
  const Budget budget = get_study_budget(protocol, parameters);
  for (Group& group : design.groups) {
    if (group.budget.bits == kUnlimited) group.budget.bits = budget.bits;
    if (group.budget.epsilon == kUnlimited) {
      group.budget = {group.budget.bits, budget.epsilon, budget.delta};
    }
    if (group.encoder) group.encoder = guard_encoder(protocol.extension_name, group.encoder);
  }
  std::erase(design.parts, nullptr);
  for (Statistic& part : design.parts) protocol.guard_function(part, &ColumnSum::terms);
  if (design.estimator) protocol.guard_function(design.estimator, &ColumnEstimator::entries);
  return design;
}

template <class AnySetting>
void guard_plan(const Extension& protocol, std::function<Design(const AnySetting&)>& plan) {
  if (!plan) return;
  plan = [protocol, unguarded = plan](const AnySetting& setting) {
    Parameters& parameters = setting.parameters;
    return protocol.run_checked_plan(
        parameters, [&] { return guard_design(protocol, parameters, unguarded(setting)); });
  };
}

}  // namespace

void add_key(Catalogue& catalogue, Key key) {
  catalogue.keys.push_back(std::move(key));
}

void add_model(Catalogue& catalogue, Model model) {
  model.population = [extension = Extension{std::format("the model '{}'", model.name), model.keys},
                      unguarded = model.population](Parameters& parameters, Hypothesis hypothesis) {
    return extension.run_checked_plan(parameters, [&] {
      std::unique_ptr<Population> population = unguarded(parameters, hypothesis);
      if (!population || population->dimension() < 1) {
        throw std::logic_error("it needs a population with a dimension of at least 1");
      }
      return population;
    });
  };
  catalogue.models.push_back(std::move(model));
}

void add_protocol(Catalogue& catalogue, Protocol protocol) {
  const Extension extension{std::format("the protocol '{}'", protocol.name), protocol.keys};
  guard_plan(extension, protocol.plan);
  guard_plan(extension, protocol.plan_for_symbols);
  catalogue.protocols.push_back(std::move(protocol));
}

}  // namespace sotto
