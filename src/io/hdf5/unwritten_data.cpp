#include "io/hdf5/unwritten_data.hpp"

#include <filesystem>
#include <format>
#include <functional>
#include <vector>

#include "io/hdf5/dataset.hpp"

namespace sotto::input {
namespace {

using storage::hdf5::Handle;

/// Calls an HDF5 function that copies a name into a buffer and returns the name's length.
std::string read_name(const std::function<ssize_t(char*, std::size_t)>& copy_name) {
  const ssize_t length = copy_name(nullptr, 0);
  check(length < 0 ? -1 : 0);
  std::string name(length, '\0');
  copy_name(name.data(), name.size() + 1);
  return name;
}

/// Searches where HDF5 does by default: beside the virtual file, and in the working directory.
bool has_source(const std::filesystem::path& virtual_file, const std::filesystem::path& source_file,
                const std::string& source_dataset) {
  const std::filesystem::path directory = virtual_file.parent_path();
  for (const auto& path : {source_file == "." ? virtual_file : directory / source_file,
                           directory / source_file.filename(), source_file}) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) continue;
    return H5Oexists_by_name(storage::hdf5::open_file(path), source_dataset.c_str(), H5P_DEFAULT) >
           0;
  }
  return false;
}

std::optional<std::string> describe_virtual_gaps(hid_t dataset, hid_t properties,
                                                 hssize_t entry_count) {
  const std::string virtual_file = read_name(std::bind_front(H5Fget_name, dataset));
  std::size_t mapping_count = 0;
  check(H5Pget_virtual_count(properties, &mapping_count));
  for (std::size_t i = 0; i < mapping_count; ++i) {
    const std::string file = read_name(std::bind_front(H5Pget_virtual_filename, properties, i));
    const std::string path = read_name(std::bind_front(H5Pget_virtual_dsetname, properties, i));
    // A pattern maps as many sources as exist.
    if (file.contains("%b") || path.contains("%b")) return {};
    if (!has_source(virtual_file, file, path)) {
      return std::format("is virtual, and its source {}:{} is absent", file, path);
    }
    const hssize_t mapped_count =
        H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(properties, i)));
    // An unlimited selection has no count.
    entry_count = mapped_count < 0 ? 0 : entry_count - mapped_count;
  }
  if (entry_count <= 0) return {};
  return std::format("is virtual, and {} of its entries have no source", entry_count);
}

}  // namespace

std::optional<std::string> describe_unwritten_data(hid_t dataset) {
  const Handle properties(H5Dget_create_plist(dataset));
  const Handle space(H5Dget_space(dataset));
  const H5D_layout_t layout = H5Pget_layout(properties);
  if (layout == H5D_VIRTUAL) {
    return describe_virtual_gaps(dataset, properties, H5Sget_simple_extent_npoints(space));
  }
  if (layout != H5D_CHUNKED) return {};
  const int rank = H5Sget_simple_extent_ndims(space);
  std::vector<hsize_t> shape(rank);
  std::vector<hsize_t> chunk_shape(rank);
  check(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
  check(H5Pget_chunk(properties, rank, chunk_shape.data()));
  hsize_t expected_count = 1;
  for (int i = 0; i < rank; ++i) expected_count *= (shape[i] + chunk_shape[i] - 1) / chunk_shape[i];
  hsize_t written_count = 0;
  check(H5Dget_num_chunks(dataset, space, &written_count));
  if (written_count >= expected_count) return {};
  return std::format("has {} chunks that were never written", expected_count - written_count);
}

}  // namespace sotto::input
