#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/answer.hpp"
#include "sotto/core/key.hpp"
#include "sotto/core/value.hpp"

namespace sotto {

/// Everything that a study is made from. A result file keeps it, so the study can be read again.
struct StudySource {
  /// The study file; absent for a study given on the command line alone.
  std::optional<InputFile> file;
  /// "key=value" arguments, in order.
  std::vector<std::string> overrides;
  /// The files that keys name, under the names that the study gives them.
  std::vector<InputFile> inputs;
};

/// Reads a file that a key names. It may convert the file; the study keeps what it returns.
using FileReader = std::function<InputFile(const std::filesystem::path&)>;

/// A grid of cells, in row-major order of its axes. Every input error throws InputError.
class Study {
 public:
  /// Reads the study file, if any, and the files that its keys name: by default, as they are.
  static Study read(const std::optional<std::filesystem::path>& path,
                    const std::vector<std::string>& overrides, const std::vector<Key>& keys,
                    const FileReader& read_file = {});
  /// Recreates a study from `source`, without accessing the file system.
  static Study restore(const StudySource& source, const std::vector<Key>& keys);

  /// The same study with other contents for its input files, which must hold the same numbers in
  /// the same order. Their labels are not needed.
  [[nodiscard]] Study replace_inputs(std::vector<InputFile> inputs,
                                     const std::vector<Key>& keys) const;

  [[nodiscard]] const StudySource& source() const;
  /// Every file that a cell may hold: the inputs, and the copies in which the symbols of two
  /// distributions are matched by label.
  [[nodiscard]] std::vector<InputFile> list_cell_files() const;
  /// For each pair of distributions, how their symbols were matched.
  [[nodiscard]] const std::vector<std::string>& get_alignment_descriptions() const;
  /// Where the files that keys name were read; none for a restored study.
  [[nodiscard]] const std::vector<std::filesystem::path>& input_paths() const;
  /// The study file's stem, or a name made from the overrides that is safe as a file name.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] const std::vector<Axis>& axes() const;
  [[nodiscard]] std::size_t size() const;

  /// The values of a cell: keys, [let] variables, constant defaults and, for a protocol given as
  /// a table, its own keys and `label`. Formulas are evaluated, and every value is in its range.
  /// `trial` sets the key that is solved for, which formulas then see; without it that key, and
  /// any whose formula needs it, is absent.
  [[nodiscard]] Values cell(std::size_t index, std::optional<double> trial = {}) const;

  /// The keys and [let] variables that the user set and that no formula uses, in any cell.
  /// Something else must read each of them.
  [[nodiscard]] std::vector<std::string> list_unreferenced_keys() const;
  /// The keys in the protocol table of the cell at `index`, which that protocol's cells must read.
  [[nodiscard]] std::vector<std::string> list_variant_keys(std::size_t index) const;
  /// The location where `key` was set, as a message prefix: "study.toml:12" or "command line".
  [[nodiscard]] std::string origin(std::string_view key) const;

 private:
  struct Grid;
  explicit Study(std::shared_ptr<const Grid> grid);
  std::shared_ptr<const Grid> grid_;
};

}  // namespace sotto
