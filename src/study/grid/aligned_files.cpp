#include "study/grid/aligned_files.hpp"

#include <array>
#include <format>

#include "io/probabilities.hpp"
#include "io/symbol_alignment.hpp"

namespace sotto::grid {
namespace {

/// The keys of an alternative and of its null.
constexpr std::array kDistributionKeys{std::pair("p_file", "q_file"),
                                       std::pair("signal_file", "null_file")};

}  // namespace

void AlignedFiles::add_pairs(const Values& cell) {
  for (const auto& [alternative_key, null_key] : kDistributionKeys) {
    if (!cell.contains(alternative_key) || !cell.contains(null_key)) continue;
    const auto& alternative_file = std::get<InputFile>(cell.at(alternative_key));
    const auto& null_file = std::get<InputFile>(cell.at(null_key));
    const auto [it, is_new] = copy_indices_.try_emplace({alternative_file.name, null_file.name});
    if (!is_new) continue;
    const LabelledVector alternative = read_labelled_vector(alternative_file);
    const LabelledVector null = read_labelled_vector(null_file);
    const AlignedSymbols aligned = align_symbols(
        alternative, null, std::format("{} and {}", alternative_file.name, null_file.name));
    descriptions_.push_back(aligned.description);
    if (aligned.alternative == alternative.values && aligned.null == null.values) continue;
    // A message about a copy would give the wrong position of a bad value.
    normalize_probabilities(alternative.values, alternative_file.name);
    it->second = copies_.size();
    copies_.push_back(make_plain_vector(alternative_file.name, aligned.alternative));
    copies_.push_back(make_plain_vector(null_file.name, aligned.null));
  }
}

void AlignedFiles::substitute_copies(Values& cell) const {
  if (copies_.empty()) return;
  for (const auto& [alternative_key, null_key] : kDistributionKeys) {
    if (!cell.contains(alternative_key) || !cell.contains(null_key)) continue;
    Value& alternative = cell.at(alternative_key);
    Value& null = cell.at(null_key);
    const auto index = copy_indices_.at({format_value(alternative), format_value(null)});
    if (!index) continue;
    alternative = copies_[*index];
    null = copies_[*index + 1];
  }
}

}  // namespace sotto::grid
