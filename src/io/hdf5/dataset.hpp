#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"

namespace sotto::input {

/// Throws storage::hdf5::Error if `status` is negative.
inline void check(herr_t status) {
  if (status < 0) const storage::hdf5::Handle failed(H5I_INVALID_HID);
}

/// A dataset that another program wrote. A failed call throws storage::hdf5::Error.
class Dataset {
 public:
  /// Takes ownership of `handle`, an open dataset.
  explicit Dataset(storage::hdf5::Handle handle);

  [[nodiscard]] const std::vector<hsize_t>& shape() const { return shape_; }
  [[nodiscard]] bool is_numeric() const;
  /// Whether it labels an axis of other datasets, as the coordinates of xarray do.
  [[nodiscard]] bool is_scale() const;
  [[nodiscard]] bool has_attribute(const char* name) const;
  /// The names of its members, if it is compound.
  [[nodiscard]] std::vector<std::string> list_members() const;

  /// All entries, with NaN for those that netCDF or R mark as missing; none unless is_numeric().
  /// Throws InputError if HDF5 would return fill values that are not marked as missing.
  [[nodiscard]] std::vector<double> numbers() const;
  /// The same for the compound type's member with index `member`.
  [[nodiscard]] std::vector<double> numbers(unsigned member) const;
  /// The entries of a 1-D dataset of strings or numbers, as strings; or none.
  [[nodiscard]] std::vector<std::string> read_strings() const;
  /// Returns a label for each index of `axis`, from an attribute or a dimension scale; empty if
  /// there are none.
  [[nodiscard]] std::vector<std::string> labels(unsigned axis) const;

 private:
  [[nodiscard]] std::vector<double> read(hid_t stored_type, hid_t memory_type) const;
  [[nodiscard]] std::vector<double> read_attribute_numbers(const char* name) const;
  [[nodiscard]] std::vector<std::string> read_attribute_strings(const char* name,
                                                                hsize_t count) const;
  /// The value that HDF5 returns for entries that were never written.
  [[nodiscard]] double get_fill_value() const;
  /// The stored values that mean "missing".
  [[nodiscard]] std::vector<double> list_missing_codes() const;
  /// Converts stored values as the netCDF conventions prescribe.
  void decode_values(std::vector<double>& values) const;
  void check_written() const;

  storage::hdf5::Handle handle_;
  storage::hdf5::Handle type_;
  std::vector<hsize_t> shape_;
};

}  // namespace sotto::input
