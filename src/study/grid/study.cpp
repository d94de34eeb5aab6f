#include "study/study.hpp"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <map>
#include <utility>

#include "io/csv.hpp"
#include "study/grid/aligned_files.hpp"
#include "study/grid/cell.hpp"
#include "study/grid/plan.hpp"

namespace sotto {
namespace {

constexpr std::size_t kMaxStudyBytes = 1'000'000;

/// The path of `name`, relative to `directory`. No shell has expanded it, and it may be in Windows
/// syntax.
std::filesystem::path resolve_path(std::string name, const std::filesystem::path& directory) {
  std::error_code error;
  if (std::filesystem::exists(directory / name, error)) return directory / name;
  if (std::ranges::any_of(name, [](unsigned char c) { return c < ' '; })) {
    throw InputError("between double quotes, \\ starts an escape; write a path with /");
  }
  std::ranges::replace(name, '\\', '/');
  if (name.find(":/") == 1) {
    throw InputError("this is a drive of Windows; give the path from the study's directory");
  }
  const char* home = std::getenv("HOME");
  if (home != nullptr && name.starts_with("~/")) return home + name.substr(1);
  return directory / name;
}

/// Reads each file that a study names once, however many keys name it.
class InputReader {
 public:
  InputReader(std::filesystem::path study_directory, FileReader read)
      : directory_(std::move(study_directory)), read_(std::move(read)) {}

  InputFile load(const grid::Entry& entry) {
    const std::string& name = entry.text;
    const auto path = resolve_path(name, entry.origin == grid::kCommandLine ? "" : directory_);
    const auto [it, is_new] = paths_.emplace(name, path);
    if (is_new) {
      files_.push_back(read_ ? read_(path) : read_input_file(path));
      files_.back().name = name;
    }
    std::error_code error;
    if (it->second != path && !std::filesystem::equivalent(it->second, path, error)) {
      throw InputError(std::format(
          "the study file and the command line mean different files by this name; write './{}' "
          "on the command line",
          name));
    }
    return *std::ranges::find(files_, name, &InputFile::name);
  }

  [[nodiscard]] const std::vector<InputFile>& files() const { return files_; }
  [[nodiscard]] std::vector<std::filesystem::path> paths() const {
    std::vector<std::filesystem::path> result;
    result.reserve(paths_.size());
    for (const auto& entry : paths_) result.push_back(entry.second);
    return result;
  }

 private:
  std::filesystem::path directory_;
  FileReader read_;
  std::map<std::string, std::filesystem::path> paths_;
  std::vector<InputFile> files_;
};

grid::FileLoader make_stored_loader(const std::vector<InputFile>& inputs) {
  return [&inputs](const grid::Entry& entry) {
    const auto file = std::ranges::find(inputs, entry.text, &InputFile::name);
    if (file == inputs.end()) throw InputError("the stored study lacks this file");
    return *file;
  };
}

}  // namespace

struct Study::Grid {
  Grid(StudySource study_source, const std::vector<Key>& keys, const grid::FileLoader& load,
       grid::AlignedFiles known_pairs = {})
      : source(std::move(study_source)), aligned_files(std::move(known_pairs)) {
    if (!source.file && source.overrides.empty()) {
      throw grid::make_input_error(
          grid::kCommandLine,
          "no study is given; name a study file (study.toml), or set its keys "
          "(protocol=fisher machines=20 dimension=10 rho=0.5)");
    }
    const auto file =
        source.file ? grid::parse_study_file(*source.file) : std::vector<grid::Entry>();
    if (file.empty() && source.overrides.empty()) {
      throw grid::make_input_error(source.file->name + ":1", "the study file sets no keys");
    }
    std::vector<grid::Entry> overrides(source.overrides.size());
    std::ranges::transform(source.overrides, overrides.begin(), grid::parse_override);
    plan = grid::make_plan(file, overrides, keys, load);

    // Evaluating every cell also validates it.
    unreferenced_slots = plan.explicit_slots;
    const bool has_files = std::ranges::any_of(plan.variables, [&](const grid::Variable& variable) {
      return variable.key.kind == Key::Kind::file &&
             !plan.get_origin(&variable - plan.variables.data()).empty();
    });
    for (std::size_t index = 0; index < plan.size; ++index) {
      const grid::Cell cell(plan, index);
      std::erase_if(unreferenced_slots,
                    [&](std::size_t slot) { return cell.is_formula_input(slot); });
      if (has_files) aligned_files.add_pairs(cell.values());
    }
  }

  StudySource source;
  grid::AlignedFiles aligned_files;
  std::vector<std::filesystem::path> input_paths;
  grid::Plan plan;
  /// The slots that the user set and that no formula reads.
  std::vector<std::size_t> unreferenced_slots;
};

Study::Study(std::shared_ptr<const Grid> grid) : grid_(std::move(grid)) {}

Study Study::read(const std::optional<std::filesystem::path>& path,
                  const std::vector<std::string>& overrides, const std::vector<Key>& keys,
                  const FileReader& read_file) {
  StudySource source{{}, overrides, {}};
  if (path && path->extension() == ".h5") {
    throw grid::make_input_error(
        grid::kCommandLine,
        "'{}' is named as a result file, not a study; to resume it, repeat the "
        "command that wrote it",
        path->string());
  }
  try {
    if (path) source.file = read_input_file(*path, kMaxStudyBytes);
  } catch (const InputError& error) {
    throw grid::make_input_error(grid::kCommandLine, "study file: {}", error.what());
  }
  // A pipe has no directory of its own.
  InputReader reader(path && is_regular_file(*path) ? path->parent_path() : "", read_file);
  auto study_grid = std::make_shared<Grid>(
      std::move(source), keys, [&](const grid::Entry& entry) { return reader.load(entry); });
  study_grid->source.inputs = reader.files();
  study_grid->input_paths = reader.paths();
  return Study(std::move(study_grid));
}

Study Study::restore(const StudySource& source, const std::vector<Key>& keys) {
  return Study(std::make_shared<Grid>(source, keys, make_stored_loader(source.inputs)));
}

Study Study::replace_inputs(std::vector<InputFile> inputs, const std::vector<Key>& keys) const {
  const StudySource replaced{source().file, source().overrides, std::move(inputs)};
  return Study(std::make_shared<Grid>(replaced, keys, make_stored_loader(replaced.inputs),
                                      grid_->aligned_files));
}

std::vector<InputFile> Study::list_cell_files() const {
  std::vector<InputFile> files = source().inputs;
  files.append_range(grid_->aligned_files.get_copies());
  return files;
}

const std::vector<std::string>& Study::get_alignment_descriptions() const {
  return grid_->aligned_files.get_descriptions();
}

const StudySource& Study::source() const {
  return grid_->source;
}

const std::vector<std::filesystem::path>& Study::input_paths() const {
  return grid_->input_paths;
}

std::string Study::name() const {
  const auto& file = source().file;
  return file ? std::filesystem::path(file->name).stem().string()
              : grid::make_study_name(grid_->plan);
}

const std::vector<Axis>& Study::axes() const {
  return grid_->plan.axes;
}

std::size_t Study::size() const {
  return grid_->plan.size;
}

Values Study::cell(std::size_t index, std::optional<double> trial) const {
  Values values = grid::Cell(grid_->plan, index, trial).values();
  grid_->aligned_files.substitute_copies(values);
  return values;
}

std::vector<std::string> Study::list_unreferenced_keys() const {
  std::vector<std::string> names(grid_->unreferenced_slots.size());
  std::ranges::transform(grid_->unreferenced_slots, names.begin(),
                         [&](std::size_t slot) { return grid_->plan.variables[slot].key.name; });
  return names;
}

std::vector<std::string> Study::list_variant_keys(std::size_t index) const {
  const grid::Plan& plan = grid_->plan;
  const grid::Variant* variant = plan.find_variant(index);
  if (!variant) return {};
  const grid::Cell cell(plan, index);
  std::vector<std::string> names;
  for (const auto& [slot, term] : variant->settings) {
    if (!cell.is_formula_input(slot)) names.push_back(plan.variables[slot].key.name);
  }
  return names;
}

std::string Study::origin(std::string_view key) const {
  const auto slot = grid_->plan.find_slot(key == "label" ? "protocol" : key);
  std::string origin = slot ? grid_->plan.get_origin(*slot) : "";
  if (!origin.empty()) return origin;
  return source().file ? source().file->name : std::string(grid::kCommandLine);
}

}  // namespace sotto
