// pandas stores the column names in `axis0`, the index in `axis1`, and the columns of each type in
// a matrix `blockN_values`, whose names are in `blockN_items`.

#include "io/hdf5/pandas_frame.hpp"

#include <format>
#include <map>
#include <vector>

#include "io/data_table.hpp"
#include "io/hdf5/dataset.hpp"
#include "sotto/core/error.hpp"

namespace sotto::input {

bool is_pandas_frame(hid_t group) {
  return H5Aexists(group, "pandas_type") > 0 && H5Aexists(group, "nblocks") > 0;
}

std::string pack_pandas_frame(hid_t group, const std::string& name) {
  const auto has_member = [&](const std::string& path) {
    return H5Lexists(group, path.c_str(), H5P_DEFAULT) > 0;
  };
  const auto make_layout_error = [&] {
    return InputError(std::format(
        "{} is a pandas frame without one level of distinct column names; flatten or rename "
        "them, or save it with to_csv",
        name));
  };
  const auto open_member = [&](const std::string& path) {
    if (!has_member(path)) throw make_layout_error();
    return Dataset(storage::hdf5::Handle(H5Dopen2(group, path.c_str(), H5P_DEFAULT)));
  };
  const std::vector<std::string> column_names = open_member("axis0").read_strings();
  // An index of several levels has the codes of each.
  const Dataset index = open_member(has_member("axis1") ? "axis1" : "axis1_label0");
  if (column_names.empty() || index.shape().size() != 1) throw make_layout_error();
  const std::size_t row_count = index.shape()[0];
  if (row_count == 0) throw InputError(name + " is empty");
  check_data_size(name, row_count, column_names.size());

  std::map<std::string, std::vector<double>> columns;
  for (int block = 0; has_member(std::format("block{}_items", block)); ++block) {
    const std::vector<std::string> items =
        open_member(std::format("block{}_items", block)).read_strings();
    const Dataset matrix = open_member(std::format("block{}_values", block));
    // Dates are integers with a `value_type`, and count as text.
    const bool is_numeric = matrix.is_numeric() && !matrix.has_attribute("value_type");
    if (is_numeric && (items.size() > column_names.size() ||
                       matrix.shape() != std::vector<hsize_t>{row_count, items.size()})) {
      throw make_layout_error();
    }
    const std::vector<double> values = is_numeric ? matrix.numbers() : std::vector<double>();
    for (std::size_t i = 0; i < items.size(); ++i) {
      std::vector<double>& column = columns[items[i]];
      for (std::size_t j = i; j < values.size(); j += items.size()) column.push_back(values[j]);
    }
  }
  if (columns.size() != column_names.size()) throw make_layout_error();
  TablePacker packer(row_count);
  for (const std::string& column_name : column_names) packer.add(column_name, columns[column_name]);
  return std::move(packer).bytes();
}

}  // namespace sotto::input
