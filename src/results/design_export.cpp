// `sotto export --design`; docs/design-export.md has the schema.

#include "results/design_export.hpp"

#include <cmath>
#include <format>
#include <ostream>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sotto/core/error.hpp"
#include "study/design_records.hpp"

namespace sotto {
namespace {

constexpr int kDesignSchemaVersion = 1;

/// The parameters or the results of `cell`, without those that are empty.
Description describe_columns(const Table& table, std::size_t cell, bool are_parameters) {
  Description values = Description::make_object({});
  for (const Column& column : table.columns) {
    if (column.is_parameter != are_parameters) continue;
    if (column.is_text() ? column.texts[cell].empty() : std::isnan(column.numbers[cell])) continue;
    values.add({{column.name, column.is_text() ? Description(column.texts[cell])
                                               : Description(column.numbers[cell])}});
  }
  return values;
}

/// Each cell's answer, or null. Throws InputError if an answer has no design.
std::vector<const Answer*> get_answers_with_designs(const ResultStore& store,
                                                    std::string_view file_name) {
  std::vector<const Answer*> answers;
  std::size_t missing_count = 0;
  for (const CellEntry& cell : store.get_manifest()->cells) {
    answers.push_back(cell.skip_reason.empty() ? store.answer(cell.answer_key) : nullptr);
    if (answers.back() != nullptr && lacks_design(*answers.back())) ++missing_count;
  }
  if (missing_count > 0) {
    throw InputError(std::format(
        "{0} has no design for {1} of its {2} cells, because Sotto 0.4.0 or earlier answered them; "
        "repeat the study's `sotto run` command with `-o {0}` to add the designs, or with "
        "another file if this version computes those cells differently",
        file_name, missing_count, answers.size()));
  }
  return answers;
}

}  // namespace

void write_design_json(const ResultStore& store, std::string_view file_name, std::ostream& out) {
  const std::vector<const Answer*> answers = get_answers_with_designs(store, file_name);
  const Table table = store.table(*store.get_manifest());
  std::unordered_map<std::string_view, std::size_t> design_indices;
  std::vector<const std::string*> design_keys;

  // One line for each cell and design, so that no more than one is in memory.
  out << std::format(R"({{"schema_version":{},"name":{},"question":{},)", kDesignSchemaVersion,
                     Description(table.name).get_json(), Description(table.question).get_json())
      << "\n\"cells\":[";
  for (std::size_t cell = 0; cell < answers.size(); ++cell) {
    const auto find_field = [answer = answers[cell]](std::string_view name) {
      return answer != nullptr ? find_string_field(*answer, name) : nullptr;
    };
    Description design_index;
    if (const std::string* key = find_field(kDesignField)) {
      const auto [it, is_new] = design_indices.try_emplace(*key, design_keys.size());
      if (is_new) design_keys.push_back(key);
      design_index = it->second;
    }
    const std::string* decision = find_field(kDecisionField);
    const Description object = Description::make_object(
        {{"parameters", describe_columns(table, cell, true)},
         {"results", describe_columns(table, cell, false)},
         {"design", design_index},
         {"decision", decision != nullptr ? Description::from_json(*decision) : Description()}});
    out << (cell == 0 ? "\n" : ",\n") << object.get_json();
  }
  out << "],\n\"designs\":[";
  const auto find_record = [&](const std::string& key) { return store.answer(key); };
  for (const char* separator = "\n"; const std::string* key : design_keys) {
    out << std::exchange(separator, ",\n") << load_design(*key, find_record).get_json();
  }
  out << "]}\n";
}

}  // namespace sotto
