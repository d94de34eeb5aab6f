#pragma once

#include <hdf5.h>

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "io/file.hpp"

/// The few HDF5 calls that result files need, in the form that netCDF readers expect.
namespace sotto::storage::hdf5 {

/// A failed call. The message is the cause alone.
struct Error : std::runtime_error {
  Error(const std::string& cause, bool is_truncated, int error_number = 0)
      : std::runtime_error(cause), truncated(is_truncated), system_code(error_number) {}
  bool truncated;
  /// The errno of the system call that failed, or 0.
  int system_code;
};

/// Owns an HDF5 identifier. Throws Error if the call that made it failed.
class Handle {
 public:
  explicit Handle(hid_t id);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Handle();
  operator hid_t() const { return id_; }
  /// Unlike the destructor, reports a failure.
  void close();

 private:
  hid_t id_;
};

Handle create_file(const Path& path);
Handle open_file(const Path& path);

/// The elements of a dataset or attribute, in the caller's memory.
class Elements {
 public:
  Elements(const double* values) : type_(H5T_IEEE_F64LE), values_(values) {}
  Elements(const std::int64_t* values) : type_(H5T_STD_I64LE), values_(values) {}
  Elements(const std::uint64_t* values) : type_(H5T_STD_U64LE), values_(values) {}
  Elements(const char* bytes) : type_(H5T_STD_U8LE), values_(bytes) {}
  Elements(std::span<const std::string> strings);

  [[nodiscard]] hid_t type() const { return type_; }
  [[nodiscard]] const void* data() const {
    return strings_.empty() ? values_ : static_cast<const void*>(strings_.data());
  }
  [[nodiscard]] std::size_t get_string_count() const { return strings_.size(); }

 private:
  hid_t type_;
  const void* values_ = nullptr;
  std::vector<const char*> strings_;
};

/// A dimension scale of a group.
struct Dimension {
  Handle scale;
  hsize_t size;
};
using Shape = std::vector<Dimension*>;

/// A group being written, in which every axis of every dataset has a dimension scale.
class Group {
 public:
  /// The root of a file.
  explicit Group(const Handle& file);
  Group(const Group& parent, const char* name);

  /// Without `labels`, a dimension that has no coordinate and takes no space.
  Dimension* dimension(const std::string& name, std::size_t size,
                       const std::optional<Elements>& labels = {});
  /// An empty shape makes a scalar.
  void dataset(const std::string& name, const Shape& shape, const Elements& elements);
  /// Allocates the float64 dataset `name` along `dimension` for the caller to fill, and returns its
  /// file offset.
  std::int64_t reserve(const std::string& name, Dimension* dimension);

  template <class Number>
    requires std::is_arithmetic_v<Number>
  void attribute(const char* name, Number number) const {
    write_attribute(name, &number);
  }
  void attribute(const char* name, const std::string& text) const {
    write_attribute(name, std::span(&text, 1));
  }

 private:
  Handle create(const std::string& name, hid_t type, const Shape& shape, hid_t properties);
  void write_attribute(const char* name, const Elements& element) const;

  Handle group_;
  Handle dataset_properties_;
  std::list<Dimension> dimensions_;
};

bool has_attribute(hid_t file, const char* object, const char* name);
double read_real(hid_t file, const char* object, const char* name);
std::uint64_t read_unsigned(hid_t file, const char* object, const char* name);
std::string read_string_attribute(hid_t file, const char* object, const char* name);
/// Reads the byte dataset `name`. Throws Error if it is larger than `max_bytes`.
std::string read_bytes(hid_t file, const char* name, std::int64_t max_bytes);
/// Returns the file offset of the dataset `name`; 0 if its storage is not contiguous.
std::int64_t get_dataset_offset(hid_t file, const char* name);

}  // namespace sotto::storage::hdf5
