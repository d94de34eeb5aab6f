#pragma once

#include <vector>

#include "storage/manifest.hpp"

namespace sotto {

/// A study planned so that the way in which its input files were saved changes nothing.
///
/// Sample sets and answers know a file by its bytes. So a vector is simulated from a plain copy of
/// its numbers, and a file that a result already holds in another form from that form.
class PlannedStudy {
 public:
  /// With `stored`, `study` is the study of that manifest.
  PlannedStudy(const Study& study, const Catalogue& catalogue,
               const StudyManifest* stored = nullptr);

  /// Replaces each input file by the one in `stored` that has the same content digest.
  void adopt_stored_inputs(const StudyManifest& stored);

  [[nodiscard]] Plan& get_plan() { return plan_; }
  /// Moves the cells out of the plan. The manifest holds the input files in their original format,
  /// except private tables.
  [[nodiscard]] StudyManifest take_manifest();
  /// The input files as the sample sets hold them.
  [[nodiscard]] std::vector<InputFile> get_inputs() const { return study_.list_cell_files(); }

 private:
  /// Gives each private table the digest under which `stored` knows the same data, and returns the
  /// tables. A result has no copy to put in their place.
  std::vector<InputFile> match_private_tables(const StudyManifest& stored);
  [[nodiscard]] std::vector<std::string> get_content_digests() const;

  const Catalogue* catalogue_;
  Study original_study_;
  Study study_;
  Plan plan_;
};

}  // namespace sotto
