#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/answer.hpp"

namespace sotto {

/// One value per cell. A missing value is NaN or an empty string.
struct Column {
  std::string name;
  bool is_parameter = false;
  /// Exactly one of `numbers` and `texts` is filled.
  std::vector<double> numbers{};
  std::vector<std::string> texts{};

  [[nodiscard]] bool is_text() const { return !texts.empty(); }
};

/// A study's results as export, report and the terminal show them.
struct Table {
  std::string name;
  std::string question;
  /// Cells are in row-major order of the axes. Each axis is also a column.
  std::vector<Axis> axes;
  /// The parameters, then `status` ("ok", "pending", "skipped: REASON", ...) and the results.
  std::vector<Column> columns;
  /// For each cell, its power at the ROC levels; empty if it has no ROC curve.
  std::vector<std::vector<double>> roc;
  /// The contents of the study file and its overrides, for display.
  std::string study_text;
  /// Program version, commit, MPI library and timings.
  Fields provenance;

  [[nodiscard]] std::size_t cells() const {
    std::size_t product = 1;
    for (const Axis& axis : axes) product *= axis.values.size();
    return product;
  }

  /// The column named `column_name`, or null.
  [[nodiscard]] const Column* find(std::string_view column_name) const {
    for (const Column& column : columns) {
      if (column.name == column_name) return &column;
    }
    return nullptr;
  }
};

}  // namespace sotto
