#pragma once

#include <string>
#include <vector>

namespace sotto::report {

struct Tick {
  double position = 0;
  /// Empty for a minor tick.
  std::string label{};
  /// A superscript after the label.
  std::string exponent{};
};

/// One side of a panel.
struct Scale {
  std::string title;
  bool logarithmic = false;
  double min = 0;
  double max = 1;
  std::vector<Tick> ticks{};

  /// How far along the side `value` lies, from 0 to 1.
  [[nodiscard]] double fraction(double value) const;
};

/// Whether ascending values are spaced more evenly in their logarithms, over a factor of 8 or more.
bool is_log_spaced(const std::vector<double>& ascending);

/// A scale that holds [low, high] with a margin, and has ticks at round numbers.
Scale make_numeric_scale(std::string title, double low, double high, bool logarithmic);

/// The same for an axis's ascending values; a few round values are their own ticks.
Scale make_axis_scale(std::string title, const std::vector<double>& ascending, bool logarithmic);

Scale make_probability_scale(std::string title);

/// Categories at 0, 1, 2, ..., of which every k-th is labelled, `max_label_count` at most.
Scale make_category_scale(std::string title, const std::vector<std::string>& labels,
                          std::size_t max_label_count);

}  // namespace sotto::report
