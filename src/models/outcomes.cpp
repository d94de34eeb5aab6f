#include "models/outcomes.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <map>
#include <utility>

#include "io/csv_fields.hpp"
#include "models/columns.hpp"
#include "models/correlation.hpp"
#include "models/outcome_files.hpp"
#include "models/pilot.hpp"
#include "sotto/core/error.hpp"
#include "sotto/models/model.hpp"

namespace sotto {
namespace {

/// With `has_data_file`, only the name column is required.
Outcomes parse_outcomes(const InputFile& file, bool has_data_file) {
  const CsvTable table(file);
  const auto is_other = [](const auto& name) {
    return !name.empty() && csv::folded(name) != "name";
  };
  const auto name_column = has_data_file && std::ranges::none_of(table.names(), is_other)
                               ? table.column("name")
                               : check_columns(table, file, {"sd", "effect", "null", "unit"});
  if (std::cmp_greater(table.rows(), kMaxDimension)) {
    throw InputError(std::format("{}: it has {} outcomes, but the limit is {}", file.name,
                                 table.rows(), kMaxDimension));
  }
  const std::vector<std::string> names =
      name_column ? table.texts(*name_column) : table.texts("name");
  Outcomes outcomes{.file_name = file.name,
                    .by_name = {},
                    .has_sds = !has_data_file || table.find("sd"),
                    .has_effects = !has_data_file || table.find("effect")};
  const std::vector<double> sds =
      outcomes.has_sds ? read_numbers_in_range(table, "sd", {.low = 0, .open_low = true})
                       : std::vector<double>(names.size(), 1);
  const std::vector<double> effects =
      outcomes.has_effects ? table.numbers("effect") : std::vector<double>(names.size());
  // Machines subtract the null's mean before all else, so it changes no distribution.
  if (table.find("null")) read_numbers_in_range(table, "null", {});

  std::vector<std::size_t> used_columns;
  std::vector<NumericColumn> numeric_columns;
  for (const auto& [name, values] : {std::pair("sd", &sds), std::pair("effect", &effects)}) {
    if (!table.find(name)) continue;
    used_columns.push_back(table.column(name));
    numeric_columns.push_back({name, *values});
  }
  // "Total" may be the name of a score.
  validate_table(numeric_columns, get_row_labels(table, used_columns),
                 {.reserved_labels = ReservedLabels::none, .value_checks = ValueChecks::none});
  used_columns.insert(used_columns.begin(), name_column ? *name_column : table.column("name"));
  outcomes.summary = summarize_table(table, used_columns);

  for (std::size_t row = 0; row < names.size(); ++row) {
    // Adding 0 turns -0 into 0, which a digest would tell apart.
    const double effect = effects[row] / sds[row] + 0.0;
    if (outcomes.has_sds && std::abs(effect) > kMaxSignalLength) {
      throw InputError(std::format("{}: the effect is over {:g} times the sd", table.origin(row),
                                   kMaxSignalLength));
    }
    const auto [previous, is_new] =
        outcomes.by_name.try_emplace(csv::folded(names[row]), Outcome{names[row], row, effect});
    if (is_new) continue;
    throw InputError(std::format("{}: the outcome {} is on line {} already", table.origin(row),
                                 csv::quote_excerpt(names[row]), table.line(previous->second.row)));
  }
  return outcomes;
}

/// Returns the result of `make`, memoised by the digests of `first` and `second`. Each call site
/// has its own cache.
template <class Make>
const auto& get_cached(const InputFile& first, const InputFile* second, Make make) {
  thread_local std::map<std::pair<std::uint64_t, std::uint64_t>, decltype(make())> cache;
  const std::pair key(first.digest, second != nullptr ? second->digest : 0);
  if (!cache.contains(key)) cache.emplace(key, make());
  return cache.at(key);
}

std::vector<double> get_effects(const Outcomes& outcomes) {
  std::vector<double> effects;
  effects.reserve(outcomes.by_name.size());
  for (const auto& entry : outcomes.by_name) effects.push_back(entry.second.effect);
  return effects;
}

Effect make_effect(std::vector<double> whitened, const std::string& file_name) {
  Effect effect{std::move(whitened)};
  for (const double x : effect.vector) effect.length = std::hypot(effect.length, x);
  if (!(effect.length <= kMaxSignalLength)) {
    throw InputError(std::format("{}: the whitened effect has length {:g}, but the limit is {:g}",
                                 file_name, effect.length, kMaxSignalLength));
  }
  effect.digest = compute_digest<double>(effect.vector);
  return effect;
}

const InputFile* find_input_file(const Values& inputs, std::string_view key) {
  const auto it = inputs.find(key);
  return it == inputs.end() ? nullptr : &std::get<InputFile>(it->second);
}

void check_dimension(const Values& inputs, std::size_t size, const InputFile& file,
                     const char* item_name) {
  const auto dimension = inputs.find("dimension");
  if (dimension == inputs.end() || dimension->second == Value(static_cast<double>(size))) return;
  throw KeyError("dimension",
                 std::format("dimension is {}, but {} has {} {}; remove the dimension",
                             format_value(dimension->second), file.name, size, item_name));
}

void reject_signal_file(const Values& inputs) {
  if (!inputs.contains("signal_file")) return;
  throw KeyError("signal_file", "signal_file and outcomes_file both give the signal; remove one");
}

const Outcomes& get_outcomes_for_data(const InputFile& file) {
  return get_cached(file, nullptr, [&] { return parse_outcomes(file, true); });
}

const Pilot& get_pilot(const InputFile& data, const InputFile* outcomes_file) {
  if (outcomes_file == nullptr)
    return get_cached(data, nullptr, [&] { return read_pilot(data, nullptr); });
  const auto* const& cached_pilot = get_cached(data, outcomes_file, [&] {
    // Outcome files that differ only in their effects select the same columns.
    const Outcomes& outcomes = get_outcomes_for_data(*outcomes_file);
    std::string names;
    for (const auto& [name, outcome] : outcomes.by_name) {
      names += std::format("{} {}\n", outcome.row, name);
    }
    const InputFile selection("", std::move(names));
    return &get_cached(data, &selection, [&] { return read_pilot(data, &outcomes); });
  });
  return *cached_pilot;
}

const Effect* get_pilot_effect(const Values& inputs) {
  const InputFile* outcomes_file = find_input_file(inputs, "outcomes_file");
  if (outcomes_file == nullptr) return nullptr;
  reject_signal_file(inputs);
  const Outcomes& outcomes = get_outcomes_for_data(*outcomes_file);
  if (!outcomes.has_effects) return nullptr;
  const InputFile& data = *find_input_file(inputs, "data_file");
  return &get_cached(data, outcomes_file, [&] {
    const Pilot& pilot = get_pilot(data, outcomes_file);
    std::vector<double> effects = get_effects(outcomes);
    if (!outcomes.has_sds) {
      std::ranges::transform(effects, pilot.sds, effects.begin(), std::divides());
    }
    Effect effect = make_effect(pilot.whitening.whiten_vector(effects), outcomes_file->name);
    effect.pilot_error = estimate_pilot_error(pilot, effects, outcomes.has_sds);
    for (double& x : effect.vector) x *= effect.pilot_error.bias_correction;
    effect.length *= effect.pilot_error.bias_correction;
    return effect;
  });
}

}  // namespace

const Effect* get_whitened_effect(const Values& inputs) {
  const InputFile* outcomes_file = find_input_file(inputs, "outcomes_file");
  const InputFile* correlation = find_input_file(inputs, "correlation_file");
  if (outcomes_file == nullptr) {
    if (correlation == nullptr) return nullptr;
    throw KeyError("correlation_file", "correlation_file needs an outcomes_file");
  }
  reject_signal_file(inputs);
  const Effect& effect = get_cached(*outcomes_file, correlation, [&] {
    const Outcomes outcomes = parse_outcomes(*outcomes_file, false);
    std::vector<double> effects = get_effects(outcomes);
    if (correlation != nullptr) {
      effects = read_correlations(outcomes, *correlation).whiten_vector(effects);
    }
    return make_effect(std::move(effects), outcomes_file->name);
  });
  check_dimension(inputs, effect.vector.size(), *outcomes_file, "outcomes");
  return &effect;
}

const Effect* read_effect(Parameters& parameters) {
  const Values& inputs = parameters.given();
  const Effect* effect = parameters.reads().contains("data_file") ? get_pilot_effect(inputs)
                                                                  : get_whitened_effect(inputs);
  if (effect == nullptr) return nullptr;
  for (const char* key : {"outcomes_file", "correlation_file"}) {
    if (!parameters.has(key)) continue;
    parameters.file(key);
    parameters.set_content_digest(key, effect->digest);
  }
  if (effect->length > 0) parameters.record("effect_size", effect->length);
  return effect;
}

const Pilot& read_data_file(Parameters& parameters) {
  const InputFile data = parameters.file("data_file");
  if (parameters.has("correlation_file")) {
    throw KeyError(
        "correlation_file",
        std::format("{} has correlations of its own; remove correlation_file", data.name));
  }
  const InputFile* outcomes_file = find_input_file(parameters.given(), "outcomes_file");
  const Pilot& pilot = get_pilot(data, outcomes_file);
  check_dimension(parameters.given(), pilot.dimension(),
                  outcomes_file != nullptr ? *outcomes_file : data,
                  outcomes_file != nullptr ? "outcomes" : "columns");
  parameters.set_content_digest("data_file", pilot.digest);
  if (outcomes_file != nullptr) {
    parameters.file("outcomes_file");
    parameters.set_content_digest("outcomes_file", pilot.digest);
  }
  return pilot;
}

std::optional<InputSummary> summarize_outcome_file(std::string_view key, const Values& files) {
  const InputFile* outcomes_file = find_input_file(files, "outcomes_file");
  const InputFile& file = *find_input_file(files, key);
  if (key == "data_file") return get_pilot(file, outcomes_file).summary;
  if (key == "outcomes_file") return get_outcomes_for_data(file).summary;
  if (key != "correlation_file" || outcomes_file == nullptr) return {};
  return summarize_correlations(get_outcomes_for_data(*outcomes_file), file);
}

}  // namespace sotto
