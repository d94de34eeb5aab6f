#include "api/inputs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "api/build_identity.hpp"
#include "engine/simulator.hpp"
#include "io/csv_vector.hpp"
#include "sotto/core/error.hpp"
#include "study/private_table.hpp"

namespace sotto {
namespace {

/// The names of the files that cells give to two keys, with "" for a key that a cell lacks.
std::set<std::pair<std::string, std::string>> list_file_pairs(const Study& study, const char* first,
                                                              const char* second) {
  std::set<std::pair<std::string, std::string>> pairs;
  for (std::size_t i = 0; i < study.size() && !study.source().inputs.empty(); ++i) {
    const Values cell = study.cell(i);
    const auto name = [&](const char* key) {
      return cell.contains(key) ? format_value(cell.at(key)) : "";
    };
    pairs.emplace(name(first), name(second));
  }
  return pairs;
}

/// The string by which answer keys and cell identities refer to `file`.
std::string format_file_reference(const InputFile& file) {
  return format_canonical({{"", file}});
}

bool is_referenced_by_digest(const InputFile& file, const StudyManifest& stored) {
  return std::ranges::any_of(stored.cells,
                             [reference = format_file_reference(file)](const CellEntry& cell) {
                               return cell.identity.contains(reference);
                             });
}

InputFile canonicalize_vector(const InputFile& file) try {
  return make_plain_vector(file.name, read_numbers(file));
} catch (const InputError&) {
  return file;  // The model that reads it says what is wrong.
}

// The other files seed their random numbers by content (Parameters::set_content_digest).
// These two keys seed by the file's bytes, and result files of 0.1.0 hold sample sets that were
// seeded by the original file.
Study canonicalize_vectors(const Study& study, const Catalogue& catalogue,
                           const StudyManifest* stored) {
  std::set<std::string> vectors;
  for (const auto& [signal, null] : list_file_pairs(study, "signal_file", "null_file")) {
    vectors.insert({signal, null});
  }
  StudySource source = study.source();
  for (InputFile& file : source.inputs) {
    if (!vectors.contains(file.name) || (stored && is_referenced_by_digest(file, *stored)))
      continue;
    file = canonicalize_vector(file);
  }
  if (source.inputs == study.source().inputs) return study;
  return study.replace_inputs(std::move(source.inputs), list_study_keys(catalogue));
}

/// Replaces each input that `stored` lacks by an unused stored file: the one with its name, or else
/// the next.
void substitute_stored_files(std::vector<InputFile>& inputs, std::vector<InputFile> stored) {
  std::vector<InputFile*> new_files;
  for (InputFile& file : inputs) {
    if (!std::ranges::contains(stored, file)) new_files.push_back(&file);
  }
  std::erase_if(stored, [&](const InputFile& old) { return std::ranges::contains(inputs, old); });
  for (const bool by_name : {true, false}) {
    for (InputFile*& file : new_files) {
      if (file == nullptr) continue;
      const auto old =
          by_name ? std::ranges::find(stored, file->name, &InputFile::name) : stored.begin();
      if (old == stored.end()) continue;
      old->name = file->name;
      *std::exchange(file, nullptr) = std::move(*old);
      stored.erase(old);
    }
  }
}

/// The content digests of the files in the first sample sets of `evaluator`, by file digest.
std::map<std::uint64_t, std::string> collect_content_digests(const CellEvaluator& evaluator,
                                                             const Catalogue& catalogue) {
  std::map<std::uint64_t, std::string> digests;
  for (const WorkItem& item : evaluator.needs()) {
    Parameters parameters(item.set->values);
    const Simulator planned(catalogue, parameters, item.set->role);
    for (const auto& [key, content_digest] : parameters.get_content_digests()) {
      const auto* file = std::get_if<InputFile>(&parameters.reads().at(key));
      if (file != nullptr) digests[file->digest] += " " + format_value(content_digest);
    }
  }
  return digests;
}

}  // namespace

PlannedStudy::PlannedStudy(const Study& study, const Catalogue& catalogue,
                           const StudyManifest* stored)
    : catalogue_(&catalogue),
      original_study_(study),
      study_(canonicalize_vectors(study, catalogue, stored)),
      plan_(study_, catalogue) {}

std::vector<InputFile> PlannedStudy::match_private_tables(const StudyManifest& stored) {
  if (stored.private_tables.empty()) return {};
  StudySource source = original_study_.source();
  const std::vector<InputFile> tables = find_private_inputs(source, plan_.cells);
  std::vector<InputFile> result;
  for (InputFile& file : source.inputs) {
    if (!std::ranges::contains(tables, file)) continue;
    if (!std::ranges::contains(stored.private_tables, file.digest, &PrivateTable::digest)) {
      const auto digests = compute_content_digests(*catalogue_, plan_.open, file.digest);
      // The study may extend the stored one, or be a part of it.
      const auto it = std::ranges::find_if(stored.private_tables, [&](const PrivateTable& table) {
        return !digests.empty() && !table.content_digests.empty() &&
               !std::ranges::contains(source.inputs, table.digest, &InputFile::digest) &&
               (std::ranges::includes(digests, table.content_digests) ||
                std::ranges::includes(table.content_digests, digests));
      });
      if (it != stored.private_tables.end()) file.digest = it->digest;
    }
    result.push_back(file);
  }
  if (source.inputs != original_study_.source().inputs) {
    *this = PlannedStudy(Study::restore(source, list_study_keys(*catalogue_)), *catalogue_);
  }
  return result;
}

void PlannedStudy::adopt_stored_inputs(const StudyManifest& stored) {
  std::vector<InputFile> stored_inputs = match_private_tables(stored);
  stored_inputs.append_range(stored.source.inputs);
  StudySource source = original_study_.source();
  substitute_stored_files(source.inputs, std::move(stored_inputs));
  if (source.inputs != original_study_.source().inputs) {
    try {
      PlannedStudy candidate(Study::restore(source, list_study_keys(*catalogue_)), *catalogue_);
      if (candidate.get_inputs() == get_inputs() ||
          candidate.get_content_digests() == get_content_digests()) {
        *this = std::move(candidate);
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
      // The stored files do not fit this study, so they mean something else.
    }
  }
  const auto needs_original_bytes = [&](const InputFile& file) {
    return !std::ranges::contains(get_inputs(), file) && is_referenced_by_digest(file, stored);
  };
  if (std::ranges::any_of(original_study_.source().inputs, needs_original_bytes)) {
    *this = PlannedStudy(original_study_, *catalogue_, &stored);
  }
}

StudyManifest PlannedStudy::take_manifest() {
  StudyManifest manifest{original_study_.name(), plan_.question,         original_study_.source(),
                         original_study_.axes(), std::move(plan_.cells), plan_.result_columns,
                         plan_.keep_samples};
  remove_private_rows(manifest);
  for (PrivateTable& table : manifest.private_tables) {
    table.content_digests = compute_content_digests(*catalogue_, plan_.open, table.digest);
  }
  if (!find_extension(manifest).empty()) manifest.build_digest = get_build_digest();
  return manifest;
}

/// For each cell, the content digest of each file that it reads, or else the file's digest.
std::vector<std::string> PlannedStudy::get_content_digests() const {
  const std::vector<InputFile> files = get_inputs();
  std::map<std::string_view, std::string> by_answer;
  for (const PendingCell& cell : plan_.open) {
    const auto digests = collect_content_digests(*cell.evaluator, *catalogue_);
    std::set<std::string> lines;
    for (const InputFile& file : files) {
      const std::string reference = format_file_reference(file);
      if (!cell.answer_key.contains(reference)) continue;
      lines.insert(file.name +
                   (digests.contains(file.digest) ? digests.at(file.digest) : reference) + "\n");
    }
    for (const std::string& line : lines) by_answer[cell.answer_key] += line;
  }
  std::vector<std::string> cell_digests;
  cell_digests.reserve(plan_.cells.size());
  for (const CellEntry& cell : plan_.cells) cell_digests.push_back(by_answer[cell.answer_key]);
  return cell_digests;
}

}  // namespace sotto
