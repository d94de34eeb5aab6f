#include "results/report/layout.hpp"

#include <algorithm>
#include <cmath>

#include "results/report/text.hpp"

namespace sotto::report {
namespace {

/// The text width of a letter page with margins of one inch, and a width for a single panel.
constexpr double kFullWidth = 468;
constexpr double kNarrowWidth = 340;
constexpr double kTitleSize = 9;
constexpr double kTextSize = 8;
constexpr double kNoteSize = 7;
constexpr double kLineHeight = 11;
constexpr double kNoteHeight = 9.5;
constexpr double kPanelGap = 14;
constexpr double kDotRowHeight = 13;
constexpr double kSampleWidth = 26;
constexpr std::size_t kMaxTitleLines = 4;
constexpr std::size_t kMaxNotes = 10;

double get_max_tick_width(const Scale& scale) {
  double max_width_ems = 0;
  for (const Tick& tick : scale.ticks) {
    max_width_ems = std::max(
        max_width_ems, estimate_text_width(tick.label) + 0.8 * estimate_text_width(tick.exponent));
  }
  return max_width_ems * kTextSize;
}

std::vector<std::string> wrap_title(const Panel& panel, double width) {
  const double max_width_ems = width / kTitleSize;
  std::vector<std::string> lines;
  for (const std::string& part : panel.title) {
    if (!lines.empty() && (lines.size() == kMaxTitleLines ||
                           estimate_text_width(lines.back() + ",  " + part) <= max_width_ems)) {
      lines.back() += ", " + part;
    } else {
      lines.push_back(part);
    }
  }
  for (std::string& line : lines) line = truncate_to_width(line, max_width_ems);
  return lines;
}

/// A curve's slopes by regime where it has them and they fit; otherwise its one slope.
std::vector<Fit> select_annotated_fits(const Panel& panel) {
  std::vector<Fit> fits = panel.fits;
  std::erase_if(fits, [&](const Fit& fit) {
    return fit.is_full_curve && std::ranges::count(panel.fits, fit.style, &Fit::style) > 1;
  });
  if (fits.size() <= kMaxNotes) return fits;
  fits = panel.fits;
  std::erase_if(fits, [](const Fit& fit) { return !fit.is_full_curve; });
  return fits;
}

bool is_blank(const Panel& panel) {
  return panel.tiles.empty() && std::ranges::all_of(panel.series, [](const Series& series) {
           return series.unreachable.empty() &&
                  std::ranges::all_of(series.points,
                                      [](const Point& p) { return std::isnan(p.y); });
         });
}

class Typesetter {
 public:
  explicit Typesetter(const Figure& figure) : figure_(figure) {
    for (const LegendEntry& entry : figure.legend) {
      legend_width_ = std::max(legend_width_, entry_width(entry));
    }
    left_ = get_max_tick_width(figure.y) + (figure.y.title.empty() ? 10 : 24);
    const bool narrow = figure.columns == 1 && legend_width_ < kNarrowWidth && left_ < 100;
    layout_.width = narrow ? kNarrowWidth : kFullWidth;
    const auto columns = static_cast<double>(figure.columns);
    frame_width_ = (layout_.width - left_ - 12 - (columns - 1) * kPanelGap) / columns;
    const double aspect = figure.kind == FigureKind::roc ? 1 : figure.columns > 2 ? 0.8 : 0.68;
    frame_height_ = figure.kind == FigureKind::dots ? (figure.y.max - figure.y.min) * kDotRowHeight
                                                    : aspect * frame_width_;
    const auto labelled =
        std::ranges::count_if(figure.x.ticks, [](const Tick& tick) { return !tick.label.empty(); });
    upright_ticks_ =
        figure.kind == FigureKind::phase &&
        static_cast<double>(labelled) * (get_max_tick_width(figure.x) + 3) > frame_width_;
  }

  FigureLayout take() && {
    double y = 5;
    for (std::size_t first = 0; first < figure_.panels.size(); first += figure_.columns) {
      y = set_row(first, std::min(first + figure_.columns, figure_.panels.size()), y);
    }
    layout_.height = std::ceil(set_legend(y));
    return std::move(layout_);
  }

 private:
  [[nodiscard]] double sample_width() const {
    return figure_.kind == FigureKind::phase || figure_.kind == FigureKind::dots ? 12
                                                                                 : kSampleWidth;
  }

  [[nodiscard]] double entry_width(const LegendEntry& entry) const {
    return sample_width() + 4 + estimate_text_width(entry.label) * kTextSize + 12;
  }

  void put(Label label) {
    if (!label.text.empty()) layout_.labels.push_back(std::move(label));
  }

  /// Each of these returns the bottom of what it set.
  double set_row(std::size_t first, std::size_t end, double top) {
    std::size_t lines = 0;
    for (std::size_t i = first; i < end; ++i) {
      lines = std::max(lines, wrap_title(figure_.panels[i], frame_width_).size());
    }
    const double frame_top = top + static_cast<double>(lines) * kLineHeight + 2;
    double bottom = 0;
    for (std::size_t i = first; i < end; ++i) {
      const Panel& panel = figure_.panels[i];
      const Box frame{left_ + static_cast<double>(i - first) * (frame_width_ + kPanelGap),
                      frame_top, frame_width_, frame_height_};
      layout_.frames.push_back(frame);
      const double middle = frame.left + frame.width / 2;
      const auto title = wrap_title(panel, frame.width);
      double y = frame.top - 2 - (static_cast<double>(title.size()) - 0.5) * kLineHeight;
      for (const std::string& line : title) {
        put({line, middle, y, kTitleSize, Align::center});
        y += kLineHeight;
      }
      if (figure_.kind != FigureKind::dots && is_blank(panel)) {
        put({"no result", middle, frame.top + frame.height / 3, kTextSize, Align::center});
      }
      if (i == first) set_y_side(frame);
      const bool lowest = i + figure_.columns >= figure_.panels.size();
      y = set_x_side(frame, lowest || figure_.kind == FigureKind::boundary);
      bottom = std::max(bottom, set_slopes(panel, frame, y));
    }
    return bottom + 6;
  }

  void set_y_side(const Box& frame) {
    for (const Tick& tick : figure_.y.ticks) {
      put({tick.label, frame.left - 5,
           frame.bottom() - figure_.y.fraction(tick.position) * frame.height, kTextSize,
           Align::right, 0, tick.exponent});
    }
    put({truncate_to_width(figure_.y.title, (frame.height + 24) / kTitleSize), 8,
         frame.top + frame.height / 2, kTitleSize, Align::center, 90});
  }

  double set_x_side(const Box& frame, bool titled) {
    double free_from = -HUGE_VAL;
    for (const Tick& tick : figure_.x.ticks) {
      const double x = frame.left + figure_.x.fraction(tick.position) * frame.width;
      const double half =
          (estimate_text_width(tick.label) + 0.8 * estimate_text_width(tick.exponent)) * kTextSize /
          2;
      if (upright_ticks_) {
        put({tick.label, x, frame.bottom() + 5, kTextSize, Align::right, 90});
      } else if (!tick.label.empty() && x - half >= free_from && x + half < layout_.width) {
        put({tick.label, x, frame.bottom() + 10, kTextSize, Align::center, 0, tick.exponent});
        free_from = x + half + 3;
      }
    }
    const double y = frame.bottom() + (upright_ticks_ ? get_max_tick_width(figure_.x) + 7 : 15);
    if (!titled) return y;
    put({truncate_to_width(figure_.x.title, frame.width / kTitleSize), frame.left + frame.width / 2,
         y + 7, kTitleSize, Align::center});
    return y + 13;
  }

  double set_slopes(const Panel& panel, const Box& frame, double top) {
    const std::vector<Fit> fits = select_annotated_fits(panel);
    if (fits.empty()) return top;
    const double slope_right = frame.left + 70;
    const double theory_right = slope_right + 30;
    const double regime_left = theory_right + 8;
    double y = top + 7;
    put({"slope", slope_right, y, kNoteSize, Align::right});
    const auto has_theory = [](const Fit& fit) { return !std::isnan(fit.slope.theory); };
    if (std::ranges::any_of(fits, has_theory)) {
      put({figure_.theory_name, theory_right, y, kNoteSize, Align::right});
    }
    const bool named_regimes =
        std::ranges::any_of(panel.fits, [](const Fit& fit) { return !fit.regime.empty(); });
    if (named_regimes) put({"regime", regime_left, y, kNoteSize});
    for (const Fit& fit : fits) {
      y += kNoteHeight;
      layout_.samples.push_back({{Symbol::series, "", fit.style}, frame.left + 4, y, 0});
      put({format_slope(fit.slope), slope_right, y, kNoteSize, Align::right});
      if (has_theory(fit)) {
        put({format_decimal(fit.slope.theory, 2), theory_right, y, kNoteSize, Align::right});
      }
      const bool spans_regimes = fit.regime.empty() && named_regimes;
      put({truncate_to_width(spans_regimes ? "(whole curve)" : fit.regime,
                             (frame.right() - regime_left) / kNoteSize),
           regime_left, y, kNoteSize});
    }
    return y + kNoteHeight / 2;
  }

  /// One centred line if it fits; otherwise aligned columns, filled downwards.
  double set_legend(double top) {
    const auto& entries = figure_.legend;
    std::size_t rows = 0;
    std::vector<double> widths;
    double total = HUGE_VAL;
    while (total > layout_.width && rows < entries.size()) {
      ++rows;
      widths.assign((entries.size() + rows - 1) / rows, 0);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        widths[i / rows] = std::max(widths[i / rows], entry_width(entries[i]));
      }
      total = 0;
      for (const double width : widths) total += width;
    }
    double x = (layout_.width - total) / 2 + 6;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i > 0 && i % rows == 0) x += widths[i / rows - 1];
      const double y = top + (static_cast<double>(i % rows) + 0.5) * kLineHeight;
      layout_.samples.push_back({entries[i], x + sample_width() / 2, y, sample_width()});
      put({entries[i].label, x + sample_width() + 4, y, kTextSize});
    }
    return top + static_cast<double>(rows) * kLineHeight + 3;
  }

  const Figure& figure_;
  FigureLayout layout_;
  double legend_width_ = 0;
  double left_ = 0;
  double frame_width_ = 0;
  double frame_height_ = 0;
  bool upright_ticks_ = false;
};

}  // namespace

FigureLayout compute_layout(const Figure& figure) {
  return Typesetter(figure).take();
}

}  // namespace sotto::report
