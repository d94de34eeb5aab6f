#include "io/symbol_alignment.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <unordered_map>

#include "io/csv_parts.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

using LabelList = std::vector<std::string>;
using LabelIndex = std::unordered_map<std::string, std::size_t>;

/// Makes "1.0" equal to "1", and "True" to "TRUE".
LabelList normalize_labels(LabelList labels) {
  for (std::string& label : labels) {
    const std::optional<double> number = csv::parse_number(label);
    label = number ? format_number(*number) : csv::folded(label);
  }
  return labels;
}

/// The index of each label's first occurrence.
LabelIndex index_labels(const LabelList& labels) {
  LabelIndex index;
  for (std::size_t i = 0; i < labels.size(); ++i) index.emplace(labels[i], i);
  return index;
}

/// Whether the labels count from 0 or 1 after a common prefix, as row numbers and V1, V2, ... do.
bool is_enumeration(const LabelList& labels) {
  const std::string& first = labels.front();
  if (!first.ends_with('0') && !first.ends_with('1')) return false;
  const std::string prefix = first.substr(0, first.size() - 1);
  return std::ranges::all_of(labels,
                             [&, next = first.back() - '0'](const std::string& label) mutable {
                               return label == prefix + std::to_string(next++);
                             });
}

void check_unique_labels(const LabelList& labels, const std::string& origin) {
  const LabelIndex index = index_labels(labels);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (index.at(labels[i]) == i) continue;
    throw InputError(std::format(
        "{}: the label {} occurs twice in one file, so the symbols cannot be matched; give each "
        "symbol one row and its own label",
        origin, csv::quote_excerpt(labels[i])));
  }
}

}  // namespace

AlignedSymbols align_symbols(const LabelledVector& alternative, const LabelledVector& null,
                             const std::string& origin) {
  AlignedSymbols result{alternative.values, null.values,
                        null.labels.empty() ? alternative.labels : null.labels,
                        origin + ": symbols matched by position"};
  if (alternative.labels.empty() || null.labels.empty()) return result;
  const std::string by_label = origin + ": symbols matched by label";
  if (alternative.labels == null.labels) {
    result.description = by_label;
    return result;
  }

  LabelList keys = normalize_labels(alternative.labels);
  LabelList null_keys = normalize_labels(null.labels);
  // The genotypes "Aa" and "aa" differ.
  if (index_labels(keys).size() < keys.size() ||
      index_labels(null_keys).size() < null_keys.size()) {
    keys = alternative.labels;
    null_keys = null.labels;
    check_unique_labels(keys, origin);
    check_unique_labels(null_keys, origin);
  }
  const LabelIndex null_index = index_labels(null_keys);
  const auto common_count = static_cast<std::size_t>(std::ranges::count_if(
      keys, [&](const std::string& key) { return null_index.contains(key); }));
  const bool has_equal_sizes = keys.size() == null_keys.size();
  if (common_count == 0) {
    if (has_equal_sizes && (is_enumeration(keys) || is_enumeration(null_keys))) return result;
    throw InputError(std::format(
        "{}: the files have no label in common, such as {} and {}; list the same labels in both, "
        "or remove the labels of one to match the symbols by position",
        origin, csv::quote_excerpt(alternative.labels[0]), csv::quote_excerpt(null.labels[0])));
  }
  if (has_equal_sizes && common_count < keys.size() && is_enumeration(keys) &&
      is_enumeration(null_keys) && !(alternative.has_named_labels && null.has_named_labels)) {
    throw InputError(std::format(
        "{}: one file counts from 0 and the other from 1, which may be labels or row numbers; "
        "put labels in a column with a name, or remove the row numbers",
        origin));
  }

  result.alternative.assign(null_keys.size(), 0);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const auto it = null_index.find(keys[i]); it != null_index.end()) {
      result.alternative[it->second] = alternative.values[i];
      continue;
    }
    result.alternative.push_back(alternative.values[i]);
    result.null.push_back(0);
    result.labels.push_back(alternative.labels[i]);
  }
  result.description = by_label;
  if (const std::size_t size = result.labels.size(); common_count < size) {
    result.description +=
        std::format("; {} of {} are in only one file, and have probability 0 in the other",
                    size - common_count, size);
  }
  return result;
}

}  // namespace sotto
