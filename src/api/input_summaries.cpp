#include "api/input_summaries.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "io/csv_vector.hpp"
#include "io/table_validation.hpp"
#include "models/outcome_files.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/sites.hpp"

namespace sotto {
namespace {

/// The summary of the file under `key`, for the keys that Sotto's own models and protocols read.
std::optional<InputSummary> summarize_input(const std::string& key, const Values& files) {
  const auto& file = std::get<InputFile>(files.at(key));
  if (key == "signal_file" || key == "null_file" || key == "p_file" || key == "q_file") {
    return read_labelled_vector(file).summary;
  }
  if (key == "machines_file") return summarize_machines_file(file);
  return summarize_outcome_file(key, files);
}

/// The files of a cell as the user saved them, instead of aligned copies.
Values get_cell_files(const Study& study, std::size_t index) {
  const std::vector<InputFile>& inputs = study.source().inputs;
  Values files;
  for (const auto& [key, value] : study.cell(index)) {
    const auto* file = std::get_if<InputFile>(&value);
    const auto it = file ? std::ranges::find(inputs, file->name, &InputFile::name) : inputs.end();
    if (it != inputs.end()) files.emplace(key, *it);
  }
  return files;
}

}  // namespace

std::vector<std::string> describe_inputs(const Study& study) {
  std::vector<std::string> descriptions;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < study.size() && !study.source().inputs.empty(); ++i) {
    const Values files = get_cell_files(study, i);
    // The outcomes choose the columns of other files.
    const std::string outcomes_name =
        files.contains("outcomes_file") ? format_value(files.at("outcomes_file")) : "";
    for (const auto& [key, file] : files) {
      const std::string name = format_value(file);
      if (!seen.insert(std::format("{}\n{}\n{}", key, name, outcomes_name)).second) continue;
      try {
        const std::optional<InputSummary> summary = summarize_input(key, files);
        if (!summary || std::ranges::contains(descriptions, summary->format(name))) continue;
        descriptions.push_back(summary->format(name));
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
        // Planning succeeded, so no cell reads this file in that way.
      }
    }
  }
  descriptions.append_range(study.get_alignment_descriptions());
  return descriptions;
}

}  // namespace sotto
