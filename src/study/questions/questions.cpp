#include "study/questions/questions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/simulator.hpp"

namespace sotto {
namespace {

template <class Entry>
std::vector<std::string> list_names(const std::vector<Entry>& entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const Entry& entry : entries) names.push_back(entry.name);
  return names;
}

}  // namespace

StoppingRule StoppingRule::from_values(const Values& values) {
  Parameters parameters(values);
  return {parameters.count("repetitions"), parameters.real("precision", 0)};
}

std::int64_t get_first_interim_size(const StoppingRule& stopping_rule) {
  return stopping_rule.precision > 0 ? std::min<std::int64_t>(256, stopping_rule.repetitions)
                                     : stopping_rule.repetitions;
}

std::int64_t get_next_interim_size(std::int64_t repetition_count,
                                   const StoppingRule& stopping_rule) {
  const auto step = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(repetition_count) / 2);
  return std::min(repetition_count + step, stopping_rule.repetitions);
}

Fields make_budget_fields(const Budget& spent, const std::string& description) {
  const bool is_private = std::isfinite(spent.epsilon);
  Fields fields{{"bits_sent", std::isfinite(spent.bits) ? spent.bits : kNoNumber},
                {"epsilon_spent", is_private ? spent.epsilon : kNoNumber},
                {"delta_spent", is_private ? spent.delta : kNoNumber}};
  if (!description.empty()) fields.emplace_back("design", description);
  return fields;
}

Fields make_data_fields(const Values& values) {
  Fields fields;
  if (values.contains("machines_file")) {
    Parameters parameters(values);
    const Setting setting{.parameters = parameters, .dimension = 1};
    fields.emplace_back("total_samples", setting.total_samples());
  }
  if (const auto it = values.find("reweighted_columns"); it != values.end())
    fields.emplace_back(*it);
  return fields;
}

const std::vector<Question>& questions() {
  static const std::vector<Question> all{make_power_question(), make_solve_question(),
                                         make_risk_question()};
  return all;
}

std::vector<Key> list_study_keys(const Catalogue& catalogue) {
  using enum Key::Kind;
  std::vector<std::string> engines{"auto"};
  engines.append_range(kEngineNames);
  std::vector<Key> keys{{.name = "question",
                         .kind = choice,
                         .description = "what to find out",
                         .choices = list_names(questions()),
                         .fallback = "power",
                         .single = true},
                        {.name = "model",
                         .kind = choice,
                         .description = "what the machines observe",
                         .choices = list_names(catalogue.models),
                         .fallback = "normal-means"},
                        {.name = "protocol",
                         .kind = choice,
                         .description = "what they send, and how the server decides",
                         .choices = list_names(catalogue.protocols)}};
  keys.append_range(catalogue.keys);
  for (const Question& question : questions()) {
    keys.append_range(question.keys);
  }
  keys.insert(keys.end(),
              {{.name = "alpha",
                .description = "the level of the test",
                .range = {.low = 1e-100, .high = 1, .open_high = true},
                .fallback = 0.05},
               {.name = "repetitions",
                .kind = count,
                .description = "repetitions in each sample set; with precision, the most",
                .range = {1, kMaxRepetitions},
                .fallback = 10000.0},
               {.name = "precision",
                .description =
                    "stop when the interval's half-width is this; relative for a solution or risk",
                .range = {0, 1, true, true}},
               {.name = "seed",
                .kind = count,
                .description = "chooses the random numbers",
                .range = {0, 0x1p53},
                .fallback = 1.0},
               {.name = "engine",
                .kind = choice,
                .description = "how much of each repetition is really drawn",
                .choices = engines,
                .fallback = "auto"},
               {.name = "keep",
                .kind = choice,
                .description = "whether the file keeps each repetition's statistic",
                .choices = {"samples", "summary"},
                .fallback = "samples",
                .single = true}});
  return keys;
}

}  // namespace sotto
