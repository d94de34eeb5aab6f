#include "results/report/selection.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "results/report/text.hpp"

namespace sotto::report {

std::vector<std::string> Selection::labels(double max_width_ems) const {
  const auto label_of = [this](std::size_t index, double width) {
    const Value& value = dimension->axis->values[index];
    const auto* number = std::get_if<double>(&value);
    return truncate_to_width(number ? format_rounded(*number, 3) : format_value(value), width);
  };
  std::vector<std::string> texts;
  std::map<std::string, int> uses;
  for (const std::size_t index : indices)
    ++uses[texts.emplace_back(label_of(index, max_width_ems))];
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (uses[texts[i]] == 1) continue;
    texts[i] = dimension->numeric ? format_rounded(dimension->number(indices[i]), 12)
                                  : std::format("{} [{}]", label_of(indices[i], max_width_ems - 3),
                                                indices[i] + 1);
  }
  return texts;
}

Selection select_values(const Dimension& dimension, std::size_t limit,
                        std::vector<std::string>& omissions) {
  if (dimension.size() <= limit) return {&dimension, dimension.order};
  std::vector<std::size_t> candidates = dimension.order;
  std::erase_if(candidates, [&](std::size_t index) { return !dimension.has_result[index]; });
  if (candidates.empty()) candidates = dimension.order;
  const std::size_t count = std::min(limit, candidates.size());
  const std::size_t last = candidates.size() - 1;
  Selection selection{&dimension, {}};
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t place = count == 1 ? last / 2 : (i * last + (count - 1) / 2) / (count - 1);
    selection.indices.push_back(candidates[place]);
  }
  const std::string which =
      count <= kMaxPanels ? join_strings(selection.labels(30), ", ") : "evenly spread";
  omissions.push_back(std::format("Only {} of the {} values of {} {} shown ({}).", count,
                                  dimension.size(), dimension.name(), count == 1 ? "is" : "are",
                                  which));
  return selection;
}

std::vector<Selection> select_combinations(const Dimensions& dimensions, std::size_t limit,
                                           std::vector<std::string>& omissions) {
  std::vector<std::size_t> counts;
  for (const Dimension* dimension : dimensions)
    counts.push_back(std::min(dimension->size(), limit));
  while (true) {
    std::size_t combinations = 1;
    std::size_t longest = 0;
    const auto length = [&](std::size_t i) {
      return dimensions[i]->name() == "protocol" && counts[i] > 1 ? 1.5
                                                                  : static_cast<double>(counts[i]);
    };
    for (std::size_t i = 0; i < counts.size(); ++i) {
      combinations *= counts[i];
      if (length(i) >= length(longest)) longest = i;
    }
    if (combinations <= limit) break;
    --counts[longest];
  }
  std::vector<Selection> selections;
  selections.reserve(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    selections.push_back(select_values(*dimensions[i], counts[i], omissions));
  }
  return selections;
}

std::vector<std::size_t> compute_offsets(const std::vector<Selection>& selections) {
  std::vector<std::size_t> offsets{0};
  for (const Selection& selection : selections) {
    std::vector<std::size_t> longer;
    for (const std::size_t offset : offsets) {
      for (const std::size_t index : selection.indices) {
        longer.push_back(offset + index * selection.dimension->stride);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

std::vector<std::size_t> add_panels(Figure& figure, const Dimensions& dimensions,
                                    std::size_t limit) {
  const auto selections = select_combinations(dimensions, limit, figure.omissions);
  std::vector<std::size_t> offsets = compute_offsets(selections);
  const std::size_t panels = offsets.size();
  figure.panels.resize(panels);
  std::size_t repeat = panels;
  for (const Selection& selection : selections) {
    const Dimension& dimension = *selection.dimension;
    const auto labels = selection.labels(14);
    const std::string prefix = truncate_to_width(get_symbol(dimension.name()), 8) + " = ";
    repeat /= labels.size();
    for (std::size_t i = 0; i < panels; ++i) {
      figure.panels[i].title.push_back(prefix + labels[i / repeat % labels.size()]);
    }
  }
  // Where it fits, the last axis runs along the rows, so that columns line up.
  const std::size_t widest = limit > kMaxLargePanels ? 3 : 2;
  const std::size_t last = selections.empty() ? 1 : selections.back().indices.size();
  figure.columns = panels == 4 || (last == 2 && panels <= 8) ? 2 : std::min(panels, widest);
  if (widest == 3 && last == 4 && panels > 4) figure.columns = 4;
  return offsets;
}

}  // namespace sotto::report
