#include "results/report/canvas.hpp"

#include <array>
#include <cmath>
#include <format>

#include "results/report/text.hpp"

namespace sotto::report {
namespace {

/// Six of Okabe and Ito's colours for colour-blind readers, then two dark ones of Paul Tol's.
/// Black and grey are kept for marks that belong to no protocol.
constexpr std::array<unsigned, 8> kSeriesColours{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                                                 0xe69f00, 0x332288, 0x56b4e9, 0x882255};
constexpr unsigned kNeutralColour = 0x555555;

/// gnuplot's point types. With 11 markers and 8 colours, no pair repeats before the 89th style.
constexpr std::array<int, 11> kSeriesMarkers{7, 5, 9, 13, 11, 6, 4, 8, 12, 10, 3};

constexpr double kPointsPerMarkerUnit = 6;

/// Lengths in points, on and off.
std::vector<double> get_dash_pattern(std::size_t style) {
  const std::array<std::vector<double>, 8> patterns{{{},
                                                     {5, 2},
                                                     {1.2, 1.6},
                                                     {6, 1.6, 1.2, 1.6},
                                                     {9, 2.5},
                                                     {3, 1.6},
                                                     {5, 1.6, 1.2, 1.6, 1.2, 1.6},
                                                     {8, 1.6, 3, 1.6}}};
  return patterns[(style + style / patterns.size()) % patterns.size()];
}

/// The style's colour, mixed with white where `strength` is below 1.
std::string get_colour(std::optional<std::size_t> style, double strength = 1) {
  const unsigned rgb = style ? kSeriesColours[*style % kSeriesColours.size()] : kNeutralColour;
  const auto channel = [&](unsigned shift) {
    return std::lround(255 - strength * (255 - ((rgb >> shift) & 255U)));
  };
  return std::format("#{:02x}{:02x}{:02x}", channel(16), channel(8), channel(0));
}

std::string get_tile_colour(TileOutcome outcome, std::size_t style) {
  if (outcome == TileOutcome::tie) return "#e4e4e4";
  if (outcome == TileOutcome::unreachable) return "#505050";
  if (outcome == TileOutcome::no_result) return "#ffffff";
  // Protocols that share a colour differ in its strength.
  constexpr std::array<double, 3> kStrengths{0.5, 0.28, 0.72};
  return get_colour(style, kStrengths[style / kSeriesColours.size() % kStrengths.size()]);
}

}  // namespace

void DataRows::add(std::initializer_list<double> numbers) {
  for (const double number : numbers) text += std::format("{:.10g} ", number);
  text += '\n';
}

void DataRows::add_gap() {
  if (!text.empty() && !text.ends_with("\n\n")) text += '\n';
}

void Canvas::add(const DataRows& rows, const std::string& style_options) {
  if (rows.text.empty()) return;
  data_ += std::format("$d{} << END\n{}END\n", layer_count_, rows.text);
  command_ += std::format(", $d{} {}", layer_count_++, style_options);
}

// The two terminals measure widths and dashes in units of their own.
std::string Canvas::pen(const std::string& colour, double width,
                        const std::vector<double>& dashes) const {
  const bool pdf = format_ == Format::pdf;
  std::vector<std::string> lengths;
  lengths.reserve(dashes.size());
  for (const double length : dashes) {
    lengths.push_back(std::format("{:.2f}", pdf ? length / 0.275 : 2 * length / width));
  }
  return std::format("lc rgb '{}' lw {:.2f} dt {}", colour, pdf ? 2 * width : width,
                     dashes.empty() ? "solid" : std::format("({})", join_strings(lengths, ",")));
}

void Canvas::band(const DataRows& rows, std::size_t style) {
  add(rows,
      std::format("using 1:2:3 with filledcurves fc rgb '{}' fs transparent solid 0.2 noborder",
                  get_colour(style)));
}

void Canvas::curve(const DataRows& rows, std::size_t style) {
  add(rows, "with lines " + pen(get_colour(style), 1, get_dash_pattern(style)));
}

void Canvas::bars(const DataRows& rows, std::size_t style) {
  add(rows, "with lines " + pen(get_colour(style), 0.9));
}

void Canvas::markers(const DataRows& rows, std::size_t style, double size) {
  const int type = kSeriesMarkers[style % kSeriesMarkers.size()];
  // Evens out the areas of the shapes, which each terminal draws in its own way.
  const double pointed = format_ == Format::pdf ? 1.2 : 0.88;
  const double shape = type == 4 || type == 5 ? 0.88 : type >= 8 ? pointed : 1;
  add(rows, std::format("with points pt {} ps {:.3f} {}", type, size * shape / kPointsPerMarkerUnit,
                        pen(get_colour(style), 0.7)));
}

void Canvas::theory(const DataRows& rows, std::optional<std::size_t> style) {
  add(rows, "with lines " + pen(get_colour(style, 0.28), 3.2));
}

void Canvas::regime_changes(const DataRows& rows, std::optional<std::size_t> style) {
  add(rows, "with lines " + pen(get_colour(style), 0.6, {1, 2}));
}

void Canvas::arrows(const DataRows& rows, std::optional<std::size_t> style) {
  add(rows, "using 1:2:3:4 with vectors head filled size screen 0.008,25 fixed " +
                pen(get_colour(style), 0.7));
}

void Canvas::reference(const DataRows& rows) {
  add(rows, "with lines " + pen("#707070", 0.6, {2.5, 2}));
}

void Canvas::tile_borders(const DataRows& rows) {
  add(rows, "with lines " + pen("#ffffff", 0.6));
}

void Canvas::crosses(const DataRows& rows, double size) {
  add(rows, std::format("with points pt 2 ps {:.3f} {}", size / kPointsPerMarkerUnit,
                        pen("#909090", 0.5)));
}

void Canvas::tiles(const DataRows& rows, TileOutcome outcome, std::size_t style) {
  // The border, in the same colour, closes the seams that anti-aliasing leaves.
  add(rows, std::format("using 1:2:3:4 with boxxyerror {} fs solid 1 border",
                        pen(get_tile_colour(outcome, style), 0.3)));
}

std::string Canvas::plot() const {
  return data_ + command_ + "\n";
}

}  // namespace sotto::report
