// Finds a user's table in an HDF5 file.

#include <algorithm>
#include <array>
#include <format>
#include <fstream>
#include <optional>
#include <set>
#include <utility>

#include "io/csv.hpp"
#include "io/data_table.hpp"
#include "io/hdf5/dataset.hpp"
#include "io/hdf5/pandas_frame.hpp"
#include "io/study_input.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace input {
namespace {

using storage::hdf5::Handle;

constexpr std::string_view kTransposed = ".T";

/// The signature is at byte 0, or after a user block at 512, 1024, 2048, ...
bool is_hdf5(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  std::ifstream stream(path, std::ios::binary);
  std::array<char, 8> signature{};
  for (std::streamoff offset = 0; stream.seekg(offset).read(signature.data(), signature.size());
       offset = std::max<std::streamoff>(512, 2 * offset)) {
    if (std::string_view(signature.data(), signature.size()) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

struct Link {
  /// Relative to the group that was listed.
  std::string path;
  bool is_hard;
};

std::vector<Link> list_links(hid_t group, bool at_any_depth) {
  std::vector<Link> links;
  const auto append = [](hid_t, const char* path, const H5L_info_t* link, void* result) -> herr_t {
    static_cast<decltype(&links)>(result)->emplace_back(path, link->type == H5L_TYPE_HARD);
    return 0;
  };
  check(at_any_depth ? H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, append, &links)
                     : H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, append, &links));
  return links;
}

/// False for a soft or external link whose target is absent.
bool has_object(hid_t group, const std::string& path) {
  return path == "/" || H5Oexists_by_name(group, path.c_str(), H5P_DEFAULT) > 0;
}

std::optional<Dataset> open_dataset(hid_t location, const std::string& path) {
  Handle object(H5Oopen(location, path.c_str(), H5P_DEFAULT));
  if (H5Iget_type(object) != H5I_DATASET) return {};
  return Dataset(std::move(object));
}

bool is_column(const Dataset& dataset) {
  return dataset.shape().size() == 1 && dataset.list_members().empty() && !dataset.is_scale();
}

bool is_table_dataset(const Dataset& dataset) {
  const std::size_t rank = dataset.shape().size();
  return (rank == 2 && dataset.is_numeric()) || (rank == 1 && !dataset.list_members().empty());
}

/// The datasets that are tables, and the groups that have columns of numbers.
std::set<std::string> list_table_paths(hid_t file) {
  std::set<std::string> result;
  for (const auto& [path, is_hard] : list_links(file, true)) {
    const std::optional<Dataset> dataset =
        has_object(file, path) ? open_dataset(file, path) : std::nullopt;
    if (!dataset) continue;
    const std::size_t slash = path.rfind('/');
    const std::string parent = "/" + path.substr(0, slash == std::string::npos ? 0 : slash);
    if (is_pandas_frame(Handle(H5Oopen(file, parent.c_str(), H5P_DEFAULT))) ||
        (is_column(*dataset) && dataset->is_numeric())) {
      result.insert(parent);
    } else if (is_hard && is_table_dataset(*dataset)) {
      result.insert("/" + path);
    }
  }
  return result;
}

/// Packs the table at one path of a file.
class TableReader {
 public:
  TableReader(const std::filesystem::path& path, std::string object_path)
      : file_name_(path.string()),
        file_(storage::hdf5::open_file(path)),
        object_path_(std::move(object_path)) {
    if (!object_path_.empty() && !has_object(file_, object_path_) &&
        object_path_.ends_with(kTransposed)) {
      object_path_.resize(object_path_.size() - kTransposed.size());
      is_transposed_ = true;
    }
    if (object_path_.empty()) {
      if (storage::hdf5::has_attribute(file_, "/", "sotto")) {
        throw InputError(std::format("{} is a result file, not a table", file_name_));
      }
      const std::set<std::string> paths = list_table_paths(file_);
      if (paths.size() != 1)
        throw make_input_error(paths.empty() ? "holds no table" : "holds several tables");
      object_path_ = *paths.begin();
    }
    if (!has_object(file_, object_path_))
      throw make_input_error(std::format("has nothing at '{}'", object_path_));
  }

  [[nodiscard]] std::string pack_table() const {
    const std::optional<Dataset> dataset = open_dataset(file_, object_path_);
    if (dataset && is_table_dataset(*dataset) && dataset->is_numeric())
      return pack_matrix(*dataset);
    if (is_transposed_)
      throw make_input_error(std::format("has no matrix at '{}' to transpose", object_path_));
    if (!dataset) return pack_group();
    if (is_table_dataset(*dataset)) return pack_compound(*dataset);
    if (dataset->shape().size() != 1 || !dataset->is_numeric()) throw make_no_table_error();
    TablePacker packer = make_packer(dataset->shape()[0], 1);
    packer.add(object_path_.substr(object_path_.rfind('/') + 1), dataset->numbers());
    return std::move(packer).bytes();
  }

 private:
  [[nodiscard]] std::string format_name() const { return file_name_ + ":" + object_path_; }

  [[nodiscard]] InputError make_input_error(const std::string& problem) const {
    constexpr int kMaxListed = 20;
    std::string path_list;
    for (int count = 0; const std::string& path : list_table_paths(file_)) {
      if (++count > kMaxListed + 1) break;
      path_list +=
          (count == 1 ? "" : ", ") + (count > kMaxListed ? "..." : file_name_ + ":" + path);
    }
    return InputError(std::format(
        "{} {}; {}", file_name_, problem,
        path_list.empty()
            ? "a table is a 2-D dataset of numbers, a group of 1-D columns or a compound dataset"
            : "choose among " + path_list));
  }
  [[nodiscard]] InputError make_no_table_error() const {
    return make_input_error(std::format("has no table at '{}'", object_path_));
  }

  [[nodiscard]] TablePacker make_packer(std::size_t row_count, std::size_t columns) const {
    if (row_count == 0 || columns == 0) throw InputError(format_name() + " is empty");
    check_data_size(format_name(), row_count, columns);
    return TablePacker(row_count);
  }

  [[nodiscard]] std::string pack_matrix(const Dataset& dataset) const {
    const std::vector<hsize_t>& shape = dataset.shape();
    // R, Julia and MATLAB store a matrix transposed. Names on the shorter axis show that.
    const bool is_wide = shape[0] < shape[1];
    const unsigned column_axis =
        is_transposed_ || (is_wide && !dataset.labels(0).empty() && dataset.labels(1).empty()) ? 0
                                                                                               : 1;
    const std::size_t columns = shape[column_axis];
    const std::size_t row_count = shape[1 - column_axis];
    std::vector<std::string> names = dataset.labels(column_axis);
    if (row_count > 0 && row_count < columns && names.empty() && !is_transposed_) {
      throw InputError(std::format(
          "{0} has {1} rows and {2} columns, but needs more observations than outcomes; if it is "
          "transposed, as R writes a matrix, give {0}{3}",
          format_name(), row_count, columns, kTransposed));
    }
    TablePacker packer = make_packer(row_count, columns);
    names.resize(columns);
    const std::vector<double> values = dataset.numbers();
    std::vector<double> column(row_count);
    for (std::size_t i = 0; i < columns; ++i) {
      for (std::size_t row = 0; row < row_count; ++row) {
        column[row] = values[column_axis == 0 ? i * row_count + row : row * columns + i];
      }
      packer.add(names[i], column);
    }
    return std::move(packer).bytes();
  }

  [[nodiscard]] std::string pack_compound(const Dataset& dataset) const {
    const std::vector<std::string> names = dataset.list_members();
    if (std::ranges::contains(names, "values_block_0")) {
      throw InputError(format_name() +
                       " is a pandas table with its columns in blocks; save it with format='fixed' "
                       "or data_columns=True");
    }
    TablePacker packer = make_packer(dataset.shape()[0], names.size());
    for (unsigned i = 0; i < names.size(); ++i) packer.add(names[i], dataset.numbers(i));
    return std::move(packer).bytes();
  }

  [[nodiscard]] std::string pack_group() const {
    const Handle group(H5Oopen(file_, object_path_.c_str(), H5P_DEFAULT));
    if (H5Iget_type(group) != H5I_GROUP) throw make_no_table_error();
    if (is_pandas_frame(group)) return pack_pandas_frame(group, format_name());
    std::vector<std::pair<std::string, Dataset>> columns;
    for (const auto& [path, is_hard] : list_links(group, false)) {
      if (!has_object(group, path)) {
        throw InputError(
            std::format("{}: the target of the link '{}' is absent; supply it, or remove the link",
                        format_name(), path));
      }
      // A pandas Series keeps its index beside its values.
      if (path == "index" && H5Aexists(group, "pandas_type") > 0) continue;
      std::optional<Dataset> dataset = open_dataset(group, path);
      if (dataset && is_column(*dataset)) columns.emplace_back(path, *std::move(dataset));
    }
    const auto first =
        std::ranges::find_if(columns, [](const auto& entry) { return entry.second.is_numeric(); });
    if (first == columns.end()) throw make_no_table_error();
    const hsize_t row_count = first->second.shape()[0];
    TablePacker packer = make_packer(row_count, columns.size());
    for (const auto& [path, dataset] : columns) {
      if (dataset.shape()[0] == row_count) {
        packer.add(path, dataset.numbers());
      } else if (dataset.is_numeric()) {
        throw InputError(std::format("{}: column '{}' has {} rows, but column '{}' has {}",
                                     format_name(), path, dataset.shape()[0], first->first,
                                     row_count));
      }
    }
    return std::move(packer).bytes();
  }

  std::string file_name_;
  Handle file_;
  std::string object_path_;
  bool is_transposed_ = false;
};

}  // namespace
}  // namespace input

std::filesystem::path get_container_path(const std::filesystem::path& name) {
  std::error_code error;
  if (std::filesystem::exists(name, error)) return name;
  const std::string& full_name = name.native();
  for (auto offset = full_name.find(':'); offset != std::string::npos;
       offset = full_name.find(':', offset + 1)) {
    if (input::is_hdf5(full_name.substr(0, offset))) return full_name.substr(0, offset);
  }
  return name;
}

InputFile read_study_input(const std::filesystem::path& name) {
  const std::filesystem::path file = get_container_path(name);
  if (!input::is_hdf5(file)) return read_input_file(name);
  const std::string& full_name = name.native();
  const std::string object_path =
      full_name.substr(std::min(full_name.size(), file.native().size() + 1));
  try {
    return {full_name, input::TableReader(file, object_path).pack_table()};
  } catch (const storage::hdf5::Error& error) {
    throw InputError(std::format("cannot read '{}': {}", full_name,
                                 error.truncated ? "it is truncated" : error.what()));
  }
}

}  // namespace sotto
