#include "io/hdf5/dataset.hpp"

#include <hdf5_hl.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <format>
#include <functional>
#include <limits>
#include <memory>
#include <ranges>
#include <utility>

#include "core/spelling.hpp"
#include "io/hdf5/unwritten_data.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/value.hpp"

namespace sotto::input {
namespace {

using storage::hdf5::Handle;

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
/// What netCDF stores in a float or double that was never written.
constexpr double kNetcdfFloatFill = 9.9692099683868690e+36;
/// The maximum length of a list of labels.
constexpr hsize_t kMaxLabels = 1'000'000;

bool is_numeric_type(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  return kind == H5T_INTEGER || kind == H5T_FLOAT;
}

/// What netCDF stores in an entry of `type` that was never written. Bytes have no such value.
double get_default_fill(hid_t type) {
  if (H5Tget_class(type) != H5T_INTEGER) return kNetcdfFloatFill;
  const auto bit_count = static_cast<int>(8 * H5Tget_size(type));
  if (bit_count == 8) return kMissing;
  return H5Tget_sign(type) == H5T_SGN_NONE ? std::ldexp(1.0, bit_count) - 1
                                           : 1 - std::ldexp(1.0, bit_count - 1);
}

/// Copies a string that HDF5 allocated, and frees it.
std::string take_string(char* text) {
  const std::unique_ptr<char, herr_t (*)(void*)> owner(text, H5free_memory);
  return text != nullptr ? text : "";
}

/// Reads the strings of a dataset or attribute; empty unless it holds exactly `count` strings.
std::vector<std::string> read_string_array(const Handle& type, const Handle& space, hsize_t count,
                                           const std::function<herr_t(void*)>& read) {
  if (H5Tget_class(type) != H5T_STRING || count > kMaxLabels ||
      std::cmp_not_equal(H5Sget_simple_extent_npoints(space), count)) {
    return {};
  }
  std::vector<std::string> strings(count);
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    check(read(static_cast<void*>(pointers.data())));
    std::ranges::transform(pointers, strings.begin(), take_string);
    return strings;
  }
  const std::size_t width = H5Tget_size(type);
  std::string bytes(count * width, '\0');
  check(read(bytes.data()));
  for (std::size_t i = 0; i < count; ++i) {
    strings[i].assign(&bytes[i * width], strnlen(&bytes[i * width], width));
    strings[i].erase(strings[i].find_last_not_of(' ') + 1);
  }
  return strings;
}

}  // namespace

Dataset::Dataset(Handle handle) : handle_(std::move(handle)), type_(H5Dget_type(handle_)) {
  const Handle space(H5Dget_space(handle_));
  shape_.resize(std::max(0, H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, shape_.data(), nullptr);
}

bool Dataset::is_numeric() const {
  return is_numeric_type(type_);
}

bool Dataset::is_scale() const {
  return H5DSis_scale(handle_) > 0;
}

bool Dataset::has_attribute(const char* name) const {
  return H5Aexists(handle_, name) > 0;
}

std::vector<std::string> Dataset::list_members() const {
  if (H5Tget_class(type_) != H5T_COMPOUND) return {};
  std::vector<std::string> names(H5Tget_nmembers(type_));
  for (unsigned i = 0; i < names.size(); ++i) names[i] = take_string(H5Tget_member_name(type_, i));
  return names;
}

std::vector<double> Dataset::read(hid_t stored_type, hid_t memory_type) const {
  if (!is_numeric_type(stored_type)) return {};
  std::vector<double> values(std::ranges::fold_left(shape_, hsize_t{1}, std::multiplies()));
  check_written();
  check(H5Dread(handle_, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  // The minimum 32-bit integer is R's NA.
  const bool is_int32 = H5Tget_class(stored_type) == H5T_INTEGER && H5Tget_size(stored_type) == 4;
  std::ranges::replace(values, is_int32 ? -0x1p31 : kNetcdfFloatFill, kMissing);
  return values;
}

std::vector<double> Dataset::read_attribute_numbers(const char* name) const {
  if (!has_attribute(name)) return {};
  const Handle attribute(H5Aopen(handle_, name, H5P_DEFAULT));
  if (!is_numeric_type(Handle(H5Aget_type(attribute)))) return {};
  std::vector<double> values(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  if (!values.empty()) check(H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()));
  return values;
}

std::vector<std::string> Dataset::read_attribute_strings(const char* name, hsize_t count) const {
  if (!has_attribute(name)) return {};
  const Handle attribute(H5Aopen(handle_, name, H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  return read_string_array(type, Handle(H5Aget_space(attribute)), count,
                           [&](void* buffer) { return H5Aread(attribute, type, buffer); });
}

double Dataset::get_fill_value() const {
  const Handle properties(H5Dget_create_plist(handle_));
  H5D_fill_value_t status = H5D_FILL_VALUE_UNDEFINED;
  check(H5Pfill_value_defined(properties, &status));
  double fill = 0;
  if (status == H5D_FILL_VALUE_USER_DEFINED && is_numeric()) {
    check(H5Pget_fill_value(properties, H5T_NATIVE_DOUBLE, &fill));
  }
  return fill;
}

std::vector<double> Dataset::list_missing_codes() const {
  std::vector<double> codes = read_attribute_numbers("_FillValue");
  // Outside netCDF, a 16-bit column may well reach the limit of its type.
  const double default_fill = get_default_fill(type_);
  if (codes.empty() && (H5Tget_size(type_) > 2 || get_fill_value() == default_fill)) {
    codes.push_back(default_fill);
  }
  codes.append_range(read_attribute_numbers("missing_value"));
  return codes;
}

void Dataset::check_written() const {
  const double fill = get_fill_value();
  if (std::isnan(fill) || std::ranges::contains(list_missing_codes(), fill)) return;
  if (const auto reason = describe_unwritten_data(handle_)) {
    throw InputError(std::format(
        "a dataset {}, so HDF5 would fill in {}; supply the data, or make the fill value NaN",
        *reason, format_number(fill)));
  }
}

void Dataset::decode_values(std::vector<double>& values) const {
  for (const double code : list_missing_codes()) std::ranges::replace(values, code, kMissing);
  std::vector<double> valid_range = read_attribute_numbers("valid_range");
  if (valid_range.size() != 2) valid_range = {kMissing, kMissing};
  for (const double min : read_attribute_numbers("valid_min")) valid_range[0] = min;
  for (const double max : read_attribute_numbers("valid_max")) valid_range[1] = max;
  const std::vector<std::string> is_unsigned = read_attribute_strings("_Unsigned", 1);
  if (H5Tget_class(type_) == H5T_INTEGER && !is_unsigned.empty()) {
    const double modulus = std::ldexp(1.0, static_cast<int>(8 * H5Tget_size(type_)));
    const double min = normalize_name(is_unsigned[0]) == "true" ? 0 : -modulus / 2;
    for (std::vector<double>* list : {&values, &valid_range}) {
      for (double& x : *list) x -= modulus * std::floor((x - min) / modulus);
    }
  }
  std::ranges::replace_if(
      values, [&](double x) { return x < valid_range[0] || x > valid_range[1]; }, kMissing);
  if (const auto factor = read_attribute_numbers("scale_factor"); factor.size() == 1) {
    for (double& x : values) x *= factor[0];
  }
  if (const auto offset = read_attribute_numbers("add_offset"); offset.size() == 1) {
    for (double& x : values) x += offset[0];
  }
}

std::vector<double> Dataset::numbers() const {
  std::vector<double> values = read(type_, H5T_NATIVE_DOUBLE);
  if (!values.empty()) decode_values(values);
  return values;
}

std::vector<std::string> Dataset::read_strings() const {
  if (shape_.size() != 1 || shape_[0] > kMaxLabels) return {};
  if (is_numeric())
    return numbers() | std::views::transform(format_number) | std::ranges::to<std::vector>();
  return read_string_array(type_, Handle(H5Dget_space(handle_)), shape_[0], [&](void* buffer) {
    return H5Dread(handle_, type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
  });
}

std::vector<double> Dataset::numbers(unsigned member) const {
  const Handle memory_type(H5Tcreate(H5T_COMPOUND, sizeof(double)));
  const std::string name = take_string(H5Tget_member_name(type_, member));
  check(H5Tinsert(memory_type, name.c_str(), 0, H5T_NATIVE_DOUBLE));
  return read(Handle(H5Tget_member_type(type_, member)), memory_type);
}

std::vector<std::string> Dataset::labels(unsigned axis) const {
  for (const char* name : {"columns", "column_names", "colnames", "names"}) {
    auto strings = read_attribute_strings(name, shape_[axis]);
    if (!strings.empty()) return strings;
  }
  if (H5DSget_num_scales(handle_, axis) <= 0) return {};
  // An exception must not pass through HDF5, so the visit only keeps the first scale open.
  hid_t first = H5I_INVALID_HID;
  const auto retain_scale = [](hid_t, unsigned, hid_t scale, void* output) -> herr_t {
    *static_cast<hid_t*>(output) = scale;
    return H5Iinc_ref(scale);
  };
  H5DSiterate_scales(handle_, axis, nullptr, retain_scale, &first);
  const Handle scale(first);
  const Handle type(H5Dget_type(scale));
  return read_string_array(type, Handle(H5Dget_space(scale)), shape_[axis], [&](void* buffer) {
    return H5Dread(scale, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
  });
}

}  // namespace sotto::input
