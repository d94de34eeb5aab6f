#include "storage/tabulate.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <format>
#include <limits>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include "study/design_records.hpp"

namespace sotto::storage {
namespace {

constexpr double kMissingNumber = std::numeric_limits<double>::quiet_NaN();

/// A column under construction: each cell's value, or null.
struct ColumnBuilder {
  std::string name;
  std::vector<const Value*> values;
  bool is_string = false;
};

/// Columns in the order in which their names first appear.
class ColumnBuilders {
 public:
  explicit ColumnBuilders(std::size_t cell_count) : cell_count_(cell_count) {}

  ColumnBuilder& operator[](const std::string& name) {
    ColumnBuilder*& builder = by_name_[name];
    if (!builder) {
      builder =
          &builders_.emplace_back(ColumnBuilder{name, std::vector<const Value*>(cell_count_)});
    }
    return *builder;
  }
  [[nodiscard]] bool contains(const std::string& name) const { return by_name_.contains(name); }
  std::deque<ColumnBuilder>& get_all() { return builders_; }

 private:
  std::size_t cell_count_;
  std::deque<ColumnBuilder> builders_;
  std::map<std::string, ColumnBuilder*> by_name_;
};

Column build_column(const ColumnBuilder& builder, std::string name, bool is_parameter) {
  const auto is_string = [](const Value* value) {
    return value && !std::holds_alternative<double>(*value) && *value != Value(std::string());
  };
  Column column{std::move(name), is_parameter};
  const bool is_string_column = builder.is_string || std::ranges::any_of(builder.values, is_string);
  for (const Value* value : builder.values) {
    const double* number = std::get_if<double>(value);
    if (!is_string_column) {
      column.numbers.push_back(number ? *number : kMissingNumber);
    } else {
      column.texts.push_back(!value || (number && std::isnan(*number)) ? "" : format_value(*value));
    }
  }
  return column;
}

/// Whether `builder` has a value that `displayed` lacks or that differs from it.
bool adds_information(const ColumnBuilder& builder, const ColumnBuilder& displayed) {
  return !std::ranges::equal(
      builder.values, displayed.values, [](const Value* left, const Value* right) {
        return !left || (right && (*left == *right || format_value(*left) == format_value(*right)));
      });
}

/// The axes in their order, then the other parameters.
std::vector<ColumnBuilder> collect_parameter_columns(const StudyManifest& manifest) {
  const std::size_t cell_count = manifest.cells.size();
  ColumnBuilders cell_parameters(cell_count);
  for (std::size_t cell_index = 0; cell_index < cell_count; ++cell_index) {
    for (const auto& [name, value] : manifest.cells[cell_index].parameters)
      cell_parameters[name].values[cell_index] = &value;
  }
  ColumnBuilders displayed(cell_count);
  std::size_t stride = cell_count;
  for (const Axis& axis : manifest.axes) {
    stride /= axis.values.size();
    displayed[axis.name].is_string = !std::holds_alternative<double>(axis.values.front());
    auto& values = displayed[axis.name].values;
    for (std::size_t cell_index = 0; cell_index < cell_count; ++cell_index) {
      values[cell_index] = &axis.values[cell_index / stride % axis.values.size()];
    }
  }
  // A single protocol variant is shown by its label, like the variants on an axis.
  if (cell_parameters.contains("protocol") && cell_parameters.contains("label") &&
      !displayed.contains("protocol") && !displayed.contains("label")) {
    displayed["protocol"].values = cell_parameters["label"].values;
  }
  std::vector<ColumnBuilder> builders(displayed.get_all().begin(), displayed.get_all().end());
  for (ColumnBuilder& builder : cell_parameters.get_all()) {
    const bool is_label = builder.name == "label" && displayed.contains("protocol");
    if (is_label && !adds_information(builder, displayed["protocol"])) continue;
    if (displayed.contains(builder.name)) {
      // The axis holds a label or a formula, and the cell holds its resolved value.
      if (!adds_information(builder, displayed[builder.name])) continue;
      builder.name += builder.name == "protocol" ? "_name" : "_value";
    }
    builders.push_back(std::move(builder));
  }
  return builders;
}

/// The result columns. `status` is first, and has values only for the answered cells.
ColumnBuilders collect_result_columns(const StudyManifest& manifest,
                                      const std::vector<const Answer*>& answers) {
  ColumnBuilders results(answers.size());
  results["status"].is_string = true;
  for (const auto& [name, empty_value] : manifest.result_columns) {
    results[name].is_string |= !std::holds_alternative<double>(empty_value);
  }
  for (std::size_t cell_index = 0; cell_index < answers.size(); ++cell_index) {
    if (!answers[cell_index]) continue;
    for (const auto& [name, value] : answers[cell_index]->fields)
      results[name].values[cell_index] = &value;
  }
  return results;
}

/// Allocates column names that are unique and valid in HDF5.
class NameAllocator {
 public:
  std::string allocate(std::string name, std::string_view suffix) {
    std::ranges::replace(name, '/', '_');
    while (!used_names_.insert(name).second) name += suffix;
    return name;
  }

 private:
  std::set<std::string> used_names_{"",      ".",          "roc",   "level",    "sample_sets",
                                    "study", "provenance", "state", "cell_sets"};
};

/// Whether the parameter `name` is a request, for which the answer reports the value actually used.
bool is_requested_setting(const std::string& name) {
  return name == "repetitions" || name == "engine";
}

void add_columns(Table& table, const StudyManifest& manifest,
                 const std::vector<const Answer*>& answers) {
  ColumnBuilders results = collect_result_columns(manifest, answers);
  const std::vector<ColumnBuilder> parameters = collect_parameter_columns(manifest);
  NameAllocator names;
  std::vector<Column> result_columns;
  for (const ColumnBuilder& builder : results.get_all()) {
    // A regression's `design` parameter keeps its name, so the result field `design` gets a suffix.
    const bool needs_suffix =
        is_requested_setting(builder.name)
            ? std::ranges::contains(manifest.axes, builder.name, &Axis::name)
            : builder.name == "design" &&
                  std::ranges::contains(parameters, builder.name, &ColumnBuilder::name);
    std::string name = names.allocate(builder.name + (needs_suffix ? "_used" : ""), "_result");
    if (is_set_field(name) || name == kDesignField || name == kDecisionField) continue;
    result_columns.push_back(build_column(builder, std::move(name), false));
  }
  for (std::size_t cell_index = 0; cell_index < answers.size(); ++cell_index) {
    std::string& status = result_columns.front().texts[cell_index];
    const std::string& reason = manifest.cells[cell_index].skip_reason;
    if (!reason.empty()) status = "skipped: " + reason;
    if (status.empty()) status = answers[cell_index] ? "ok" : "pending";
  }
  for (const ColumnBuilder& builder : parameters) {
    const std::size_t index = table.columns.size();
    const bool is_axis = index < table.axes.size();
    if (!is_axis && is_requested_setting(builder.name) && results.contains(builder.name)) continue;
    table.columns.push_back(
        build_column(builder, names.allocate(builder.name, "_parameter"), true));
    if (is_axis) table.axes[index].name = table.columns.back().name;
  }
  std::ranges::move(result_columns, std::back_inserter(table.columns));
}

std::string format_study_source(const StudySource& source) {
  std::string contents = source.file ? *source.file->contents : "";
  if (source.overrides.empty()) return contents;
  if (!contents.empty()) contents += contents.ends_with('\n') ? "\n" : "\n\n";
  contents += "# From the command line:\n";
  for (const std::string& setting : source.overrides) contents += setting + "\n";
  return contents;
}

}  // namespace

Table tabulate(const StudyManifest& manifest, const std::vector<const Answer*>& answers,
               const Progress& progress) {
  const std::string source = format_study_source(manifest.source);
  Table table{manifest.name, manifest.question, manifest.axes, {}, {}, source, {}};
  if (manifest.cells.empty() || table.cells() != manifest.cells.size()) {
    throw std::logic_error(std::format("the manifest has {} cells, but its axes span {}",
                                       manifest.cells.size(), table.cells()));
  }
  add_columns(table, manifest, answers);
  for (const Answer* answer : answers) {
    table.roc.push_back(answer ? answer->roc : std::vector<double>());
  }
  table.provenance = {
      {"program_version", progress.program_version}, {"commit", progress.commit},
      {"mpi_library", progress.mpi_library},         {"ranks", static_cast<double>(progress.ranks)},
      {"wall_seconds", progress.wall_seconds},       {"core_seconds", progress.core_seconds}};
  return table;
}

bool is_constant(const Column& column) {
  const auto differ = [](double left, double right) {
    return left != right && !(std::isnan(left) && std::isnan(right));
  };
  return std::ranges::adjacent_find(column.numbers, differ) == column.numbers.end() &&
         std::ranges::adjacent_find(column.texts, std::not_equal_to{}) == column.texts.end();
}

}  // namespace sotto::storage
