#include "results/report/scale.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "results/report/text.hpp"

namespace sotto::report {
namespace {

/// Keeps a scale's ends, margins included, within a double's range.
constexpr double kMaxScaleValue = 1e250;

std::vector<Tick> make_linear_ticks(double min, double max) {
  const double least_step = (max - min) / 6;
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  double step = 10 * decade;
  for (const double multiple : {5.0, 2.0, 1.0}) {
    if (multiple * decade >= least_step) step = multiple * decade;
  }
  const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(step) + 1e-9)));
  const bool plain = decimals <= 4 && std::max(std::abs(min), std::abs(max)) < 1e6;
  std::vector<Tick> ticks;
  const double first = std::ceil(min / step);
  for (int i = 0; (first + i) * step <= max; ++i) {
    const double position = (first + i) * step + 0.0;
    ticks.push_back(
        {position, plain ? format_decimal(position, decimals) : format_rounded(position, 7)});
  }
  return ticks;
}

std::vector<Tick> make_logarithmic_ticks(double min, double max) {
  const double decades = std::log10(max / min);
  if (decades < 1) return make_linear_ticks(min, max);
  const bool plain = min > 5e-4 && max < 2e4;
  const int stride = static_cast<int>(std::ceil((std::log10(max) - std::log10(min)) / 7));
  std::vector<Tick> ticks;
  for (int power = static_cast<int>(std::floor(std::log10(min))); power <= std::log10(max);
       ++power) {
    for (int digit = 1; digit <= (stride == 1 ? 9 : 1); ++digit) {
      Tick tick{digit * std::pow(10, power)};
      if (tick.position < min || tick.position > max || power % stride != 0) continue;
      const bool between = plain && decades < 1.7 ? digit == 2 || digit == 5 : digit == 3;
      if (digit == 1 || (between && decades < (plain ? 2.2 : 2))) {
        if (plain) {
          tick.label = format_rounded(tick.position, 6);
        } else {
          tick.label = digit == 1 ? "10" : std::to_string(digit) + "×10";
          tick.exponent = format_decimal(power, 0);
        }
      }
      ticks.push_back(std::move(tick));
    }
  }
  return ticks;
}

}  // namespace

double Scale::fraction(double value) const {
  if (!logarithmic) return (value - min) / (max - min);
  return (std::log(value) - std::log(min)) / (std::log(max) - std::log(min));
}

bool is_log_spaced(const std::vector<double>& ascending) {
  const double first = ascending.front();
  const double last = ascending.back();
  if (first <= 0 || last < 8 * first) return false;
  const Scale linear{"", false, first, last};
  const Scale logarithmic{"", true, first, last};
  double advantage = 0;
  for (std::size_t i = 0; i < ascending.size(); ++i) {
    const double even = static_cast<double>(i) / static_cast<double>(ascending.size() - 1);
    advantage += std::abs(linear.fraction(ascending[i]) - even) -
                 std::abs(logarithmic.fraction(ascending[i]) - even);
  }
  return advantage >= 0;
}

Scale make_numeric_scale(std::string title, double low, double high, bool logarithmic) {
  const auto place = [logarithmic](double value) {
    return logarithmic ? std::log(std::clamp(value, 1 / kMaxScaleValue, kMaxScaleValue))
                       : std::clamp(value, -kMaxScaleValue, kMaxScaleValue);
  };
  low = place(low);
  high = place(high);
  const double magnitude = std::max(std::abs(low), std::abs(high));
  const double unit = logarithmic || magnitude < 1 / kMaxScaleValue ? 1 : magnitude;
  const double margin = high - low > 1e-5 * unit ? 0.05 * (high - low) : 0.1 * unit;
  Scale scale{std::move(title), logarithmic, low - margin, high + margin};
  if (logarithmic) {
    scale.min = std::exp(scale.min);
    scale.max = std::exp(scale.max);
  }
  scale.ticks = (logarithmic ? make_logarithmic_ticks : make_linear_ticks)(scale.min, scale.max);
  return scale;
}

Scale make_axis_scale(std::string title, const std::vector<double>& ascending, bool logarithmic) {
  Scale scale =
      make_numeric_scale(std::move(title), ascending.front(), ascending.back(), logarithmic);
  std::vector<Tick> own;
  for (const double value : ascending) {
    const std::string label = format_rounded(value, 6);
    const bool crowded =
        !own.empty() && scale.fraction(value) - scale.fraction(own.back().position) < 0.12;
    if (label.size() > 4 || label.contains('e') || crowded) return scale;
    own.push_back({value, label});
  }
  scale.ticks = std::move(own);
  return scale;
}

Scale make_probability_scale(std::string title) {
  return {std::move(title), false, -0.03, 1.03, make_linear_ticks(0, 1.01)};
}

Scale make_category_scale(std::string title, const std::vector<std::string>& labels,
                          std::size_t max_label_count) {
  Scale scale{std::move(title), false, -0.5, static_cast<double>(labels.size()) - 0.5};
  const std::size_t stride = (labels.size() + max_label_count - 1) / max_label_count;
  for (std::size_t i = 0; i < labels.size(); i += stride) {
    scale.ticks.push_back({static_cast<double>(i), labels[i]});
  }
  return scale;
}

}  // namespace sotto::report
