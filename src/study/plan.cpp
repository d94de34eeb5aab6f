#include "study/plan.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "sotto/core/error.hpp"
#include "study/key_error.hpp"
#include "study/questions/questions.hpp"

namespace sotto {
namespace {

using Names = std::set<std::string, std::less<>>;

const std::string& get_string(const Values& values, const std::string& key) {
  return std::get<std::string>(values.at(key));
}

/// The keys that a skipped cell might have read if its planning had finished.
Names list_possible_reads(const Catalogue& catalogue, const Question& question,
                          const Values& values) {
  Names names{"model", "protocol", "machines", "samples", "alpha", "seed", "engine"};
  for (const Key& key : question.keys) names.insert(key.name);
  for (const auto* keys : {&catalogue.model(get_string(values, "model")).keys,
                           &catalogue.protocol(get_string(values, "protocol")).keys}) {
    names.insert(keys->begin(), keys->end());
  }
  return names;
}

/// The parameter columns: `shown` in the order of `keys`, then the label and the [let] variables of
/// `input_values`.
Fields make_parameter_columns(const Values& shown, const Values& input_values,
                              const std::vector<Key>& keys) {
  Fields fields;
  for (const Key& key : keys) {
    if (const auto it = shown.find(key.name); it != shown.end()) fields.emplace_back(*it);
  }
  for (const auto& entry : input_values) {
    if (find_key(keys, entry.first) == nullptr) fields.emplace_back(entry);
  }
  fields.shrink_to_fit();
  return fields;
}

/// A private protocol that does not read `privacy_unit` protects one observation. The default is
/// only shown, since a value that is read would enter the seeds.
void show_privacy_unit(const Protocol& protocol, Values& shown) {
  if (!std::ranges::contains(protocol.keys, "epsilon")) return;
  // Some protocols take `epsilon` optionally, and are not private without it.
  const bool solves_epsilon =
      shown.contains("solve_for") && get_string(shown, "solve_for") == "epsilon";
  if (shown.contains("epsilon") || shown.contains("machines_file") || solves_epsilon) {
    shown.try_emplace("privacy_unit", "observation");
  }
}

/// Finds the keys that the user set and nothing read.
class UnreadKeyChecker {
 public:
  explicit UnreadKeyChecker(const Study& study) : study_(&study) {}

  void add(std::size_t cell, const Values& input_values, const Names& read_keys) {
    read_keys_.insert(read_keys.begin(), read_keys.end());
    for (const std::string& key : study_->list_variant_keys(cell)) {
      is_read_by_variant_[{get_string(input_values, "label"), key}] |= read_keys.contains(key);
    }
  }

  void check() const {
    for (const std::string& key : study_->list_unreferenced_keys()) {
      if (read_keys_.contains(key)) continue;
      throw InputError(
          std::format("{}: nothing in this study reads '{}'; remove it, or see "
                      "`sotto list {}`",
                      study_->origin(key), key, key));
    }
    for (const auto& [label_and_key, is_read] : is_read_by_variant_) {
      if (is_read) continue;
      throw InputError(std::format("{}: the protocol '{}' does not read '{}'",
                                   study_->origin("protocol"), label_and_key.first,
                                   label_and_key.second));
    }
  }

 private:
  const Study* study_;
  Names read_keys_{"question", "repetitions", "precision", "keep"};
  std::map<std::pair<std::string, std::string>, bool> is_read_by_variant_;
};

}  // namespace

Plan::Plan(const Study& study, const Catalogue& catalogue) {
  const std::vector<Key> keys = list_study_keys(catalogue);
  const Values first_cell = study.cell(0);
  question = get_string(first_cell, "question");
  keep_samples = get_string(first_cell, "keep") == "samples";
  const Question& selected_question = *std::ranges::find(questions(), question, &Question::name);
  result_columns = {{"status", ""}, {"engine", ""}, {"repetitions", kNoNumber}};
  result_columns.append_range(selected_question.columns);
  for (const char* name : {"bits_sent", "epsilon_spent", "delta_spent"}) {
    result_columns.emplace_back(name, kNoNumber);
  }

  UnreadKeyChecker key_checker(study);
  std::unordered_set<std::string> answer_keys;
  cells.resize(study.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Values input_values = study.cell(i);
    const StoppingRule stopping_rule = StoppingRule::from_values(input_values);
    CellEntry& cell = cells[i];
    Values shown;
    Names read_keys;
    try {
      PlannedCell planned = selected_question.plan(
          catalogue, [study, i](auto trial) { return study.cell(i, trial); });
      cell.identity = std::format("{} {}", question, format_canonical(planned.identity));
      cell.answer_key =
          std::format("{} repetitions={} precision={}", cell.identity, stopping_rule.repetitions,
                      format_number(stopping_rule.precision));
      if (answer_keys.insert(cell.answer_key).second) {
        open.push_back({cell.answer_key, std::move(planned.evaluator)});
      }
      shown = std::move(planned.shown);
      for (const auto& entry : shown) read_keys.insert(entry.first);
      for (const auto& entry : planned.identity) read_keys.insert(entry.first);
      show_privacy_unit(catalogue.protocol(get_string(input_values, "protocol")), shown);
    } catch (const Skip& reason) {
      cell.skip_reason = reason.what();
      read_keys = list_possible_reads(catalogue, selected_question, input_values);
      for (const auto& entry : input_values) {
        if (read_keys.contains(entry.first)) shown.insert(entry);
      }
    } catch (const KeyError& error) {
      throw add_error_location(error, study, input_values);
    }
    cell.repetitions = stopping_rule.repetitions;
    cell.precision = stopping_rule.precision;
    shown["repetitions"] = static_cast<double>(stopping_rule.repetitions);
    if (stopping_rule.precision > 0) shown["precision"] = stopping_rule.precision;
    cell.parameters = make_parameter_columns(shown, input_values, keys);
    key_checker.add(i, input_values, read_keys);
  }
  key_checker.check();
  if (open.empty()) {
    throw InputError(std::format("no cell of this study can exist; {}: {}",
                                 get_string(first_cell, "protocol"), cells.front().skip_reason));
  }
}

std::vector<WorkItem> list_distinct_work_items(const std::vector<PendingCell>& open,
                                               bool (*exclude)(const CellEvaluator&)) {
  std::vector<WorkItem> items;
  std::unordered_map<std::string, std::size_t> index_by_key;
  for (const PendingCell& cell : open) {
    if (exclude != nullptr && exclude(*cell.evaluator)) continue;
    for (const WorkItem& item : cell.evaluator->needs()) {
      const auto [it, is_new] = index_by_key.try_emplace(item.set->key(), items.size());
      if (is_new) items.push_back(item);
      RepetitionRange& block = items[it->second].block;
      block.last = std::max(block.last, item.block.last);
    }
  }
  return items;
}

}  // namespace sotto
