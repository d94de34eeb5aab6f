#include "io/hdf5/hdf5.hpp"

#include <hdf5_hl.h>

#include <charconv>
#include <format>
#include <memory>
#include <system_error>

namespace sotto::storage::hdf5 {
namespace {

/// Throws the innermost cause on HDF5's error stack.
[[noreturn]] void throw_error_stack() {
  struct Cause {
    std::string text;
    bool truncated = false;
    int code = 0;
  } cause;
  const auto visit = [](unsigned depth, const H5E_error2_t* error, void* result) -> herr_t {
    auto& [text, truncated, code] = *static_cast<Cause*>(result);
    truncated = truncated || error->min_num == H5E_TRUNCATED;
    if (depth > 0 || error->desc == nullptr) return 0;
    constexpr std::string_view kErrno = "errno = ";
    const std::string_view description = error->desc;
    if (const std::size_t at = description.find(kErrno); at != std::string_view::npos)
      std::from_chars(error->desc + at + kErrno.size(), error->desc + description.size(), code);
    text = code != 0 ? std::generic_category().message(code) : error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, visit, &cause);
  throw Error(cause.text.empty() ? "HDF5 failed" : cause.text, cause.truncated, cause.code);
}

template <class Status>
Status check_status(Status status) {
  if (status < 0) throw_error_stack();
  return status;
}

/// Also initialises the library, so it must precede any other HDF5 call.
Handle make_access_properties() {
  // HDF5 1.10 crashes in its exit handler after a failed close. No file is left for it to close.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // A file never changes once it has its name, so locks protect nothing and can only fail.
  check_status(H5Pset_file_locking(access, false, true));
  // Values are then written by H5Dwrite, whose failure is checked, and not on closing.
  check_status(H5Pset_sieve_buf_size(access, 0));
  return access;
}

Handle make_creation_properties(hid_t kind) {
  Handle properties(H5Pcreate(kind));
  check_status(H5Pset_obj_track_times(properties, false));
  if (kind == H5P_DATASET_CREATE) {
    check_status(H5Pset_fill_time(properties, H5D_FILL_TIME_IFSET));
  } else {
    check_status(
        H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  }
  return properties;
}

hid_t get_string_type() {
  static const hid_t type = [] {
    const hid_t created = check_status(H5Tcopy(H5T_C_S1));
    check_status(H5Tset_size(created, H5T_VARIABLE));
    check_status(H5Tset_cset(created, H5T_CSET_UTF8));
    return created;
  }();
  return type;
}

void write_elements(hid_t dataset, const Elements& elements) {
  if (elements.data() == nullptr) return;
  // HDF5 clears a conversion buffer for each write of strings, by default one of 1 MB. It must hold
  // an entire slice, at 16 bytes per string.
  const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  check_status(H5Pset_buffer(transfer, 16384 + 16 * elements.get_string_count(), nullptr, nullptr));
  check_status(H5Dwrite(dataset, elements.type(), H5S_ALL, H5S_ALL, transfer, elements.data()));
}

template <class Element>
Element read_attribute(hid_t file, const char* object, const char* name, hid_t type) {
  const Handle attribute(H5Aopen_by_name(file, object, name, H5P_DEFAULT, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    throw Error(std::format("its attribute {} is not one value", name), false);
  }
  Element element{};
  check_status(H5Aread(attribute, type, static_cast<void*>(&element)));
  return element;
}

}  // namespace

Handle::Handle(hid_t id) : id_(check_status(id)) {}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close() {
  check_status(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)));
}

Handle create_file(const Path& path) {
  const Handle access = make_access_properties();
  // The 1.8 format has checksums on its metadata, and every reader in use knows it.
  check_status(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  check_status(H5Pset_alignment(access, 1024 * kDiskBlock, kDiskBlock));
  return Handle(
      H5Fcreate(path.c_str(), H5F_ACC_TRUNC, make_creation_properties(H5P_FILE_CREATE), access));
}

Handle open_file(const Path& path) {
  const Handle access = make_access_properties();
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

Elements::Elements(std::span<const std::string> strings) : type_(get_string_type()) {
  strings_.reserve(strings.size());
  for (const std::string& text : strings) strings_.push_back(text.c_str());
}

Group::Group(const Handle& file)
    : group_(H5Gopen2(file, "/", H5P_DEFAULT)),
      dataset_properties_(make_creation_properties(H5P_DATASET_CREATE)) {}

Group::Group(const Group& parent, const char* name)
    : group_(H5Gcreate2(parent.group_, name, H5P_DEFAULT,
                        make_creation_properties(H5P_GROUP_CREATE), H5P_DEFAULT)),
      dataset_properties_(make_creation_properties(H5P_DATASET_CREATE)) {}

Dimension* Group::dimension(const std::string& name, std::size_t size,
                            const std::optional<Elements>& labels) {
  const hsize_t extent = size;
  const hid_t type = labels ? labels->type() : H5T_IEEE_F32LE;
  Handle scale(H5Dcreate2(group_, name.c_str(), type, Handle(H5Screate_simple(1, &extent, nullptr)),
                          H5P_DEFAULT, dataset_properties_, H5P_DEFAULT));
  if (labels) write_elements(scale, *labels);
  // The netCDF-4 format marks a dimension without a coordinate by this name.
  const std::string placeholder_name =
      std::format("This is a netCDF dimension but not a netCDF variable.{:10}", size);
  check_status(H5DSset_scale(scale, (labels ? name : placeholder_name).c_str()));
  dimensions_.push_back({std::move(scale), extent});
  return &dimensions_.back();
}

Handle Group::create(const std::string& name, hid_t type, const Shape& shape, hid_t properties) {
  std::vector<hsize_t> extents;
  for (const Dimension* dimension : shape) extents.push_back(dimension->size);
  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), extents.data(), nullptr));
  Handle created(
      H5Dcreate2(group_, name.c_str(), type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
  for (unsigned axis = 0; axis < shape.size(); ++axis) {
    check_status(H5DSattach_scale(created, shape[axis]->scale, axis));
  }
  return created;
}

void Group::dataset(const std::string& name, const Shape& shape, const Elements& elements) {
  Handle created = create(name, elements.type(), shape, dataset_properties_);
  write_elements(created, elements);
  created.close();
}

std::int64_t Group::reserve(const std::string& name, Dimension* dimension) {
  const Handle properties(H5Pcopy(dataset_properties_));
  check_status(H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY));
  create(name, H5T_IEEE_F64LE, {dimension}, properties).close();
  const std::int64_t offset = get_dataset_offset(group_, name.c_str());
  if (offset == 0 && dimension->size > 0)
    throw Error(std::format("HDF5 allocated no storage for the dataset {}", name), false);
  return offset;
}

void Group::write_attribute(const char* name, const Elements& element) const {
  Handle created(H5Acreate2(group_, name, element.type(), Handle(H5Screate(H5S_SCALAR)),
                            H5P_DEFAULT, H5P_DEFAULT));
  check_status(H5Awrite(created, element.type(), element.data()));
  created.close();
}

bool has_attribute(hid_t file, const char* object, const char* name) {
  return check_status(H5Aexists_by_name(file, object, name, H5P_DEFAULT)) > 0;
}

double read_real(hid_t file, const char* object, const char* name) {
  return read_attribute<double>(file, object, name, H5T_NATIVE_DOUBLE);
}

std::uint64_t read_unsigned(hid_t file, const char* object, const char* name) {
  return read_attribute<std::uint64_t>(file, object, name, H5T_NATIVE_UINT64);
}

std::string read_string_attribute(hid_t file, const char* object, const char* name) {
  const std::unique_ptr<char, herr_t (*)(void*)> text(
      read_attribute<char*>(file, object, name, get_string_type()), H5free_memory);
  return text ? text.get() : "";
}

std::string read_bytes(hid_t file, const char* name, std::int64_t max_bytes) {
  const Handle dataset(H5Dopen2(file, name, H5P_DEFAULT));
  const hssize_t size = check_status(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
  if (size > max_bytes)
    throw Error(std::format("its dataset {} is too large: {} bytes, with a limit of {}", name, size,
                            max_bytes),
                false);
  std::string bytes(size, '\0');
  check_status(H5Dread(dataset, H5T_STD_U8LE, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
  return bytes;
}

std::int64_t get_dataset_offset(hid_t file, const char* name) {
  const haddr_t offset = H5Dget_offset(Handle(H5Dopen2(file, name, H5P_DEFAULT)));
  return offset == HADDR_UNDEF ? 0 : static_cast<std::int64_t>(offset);
}

}  // namespace sotto::storage::hdf5
