#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sotto/core/value.hpp"

namespace sotto::grid {

/// The pairs of distribution files in a study's cells, with their symbols matched by label. Models
/// match symbols by position, so a cell gets reordered copies of files whose labels differ.
class AlignedFiles {
 public:
  /// Aligns the pairs in `cell` that are new. Throws InputError if their labels are ambiguous.
  void add_pairs(const Values& cell);
  /// Replaces the files in `cell` by their copies, if they have any.
  void substitute_copies(Values& cell) const;

  [[nodiscard]] const std::vector<InputFile>& get_copies() const { return copies_; }
  /// One line for each pair.
  [[nodiscard]] const std::vector<std::string>& get_descriptions() const { return descriptions_; }

 private:
  /// By the names of the alternative's and the null's file, the index of the first of their two
  /// copies; empty if the files are aligned as they are.
  std::map<std::pair<std::string, std::string>, std::optional<std::size_t>> copy_indices_;
  std::vector<InputFile> copies_;
  std::vector<std::string> descriptions_;
};

}  // namespace sotto::grid
