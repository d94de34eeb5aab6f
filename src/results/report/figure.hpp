#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "results/report/scale.hpp"
#include "results/report/slope.hpp"

// The contents of a figure, independent of how it is drawn.
namespace sotto::report {

enum class FigureKind { power, roc, boundary, phase, dots };

/// One curve. In a dot chart it is one point, whose x is its row.
struct Series {
  /// The index of the protocol (or other value) on its axis, which selects colour, dash and marker.
  std::size_t style = 0;
  std::vector<Point> points{};
  std::vector<double> regime_changes{};
  std::vector<double> unreachable{};
  /// Whether its theory stands for other curves of the panel too.
  bool shares_theory = false;
};

enum class TileOutcome { winner, tie, unreachable, no_result };

/// A tile of more protocols than this that tie does not name them.
inline constexpr std::size_t kMaxTiedMarkers = 4;

/// One square of a phase diagram.
struct Tile {
  TileOutcome outcome = TileOutcome::no_result;
  /// The winner's style, or those of all that tie.
  std::vector<std::size_t> best_styles{};
};

/// The slope of a curve, or of its part in one regime.
struct Fit {
  std::size_t style;
  std::string curve;
  std::string regime;
  bool is_full_curve;
  Slope slope;
};

struct Panel {
  /// "m = 100", "d = 5", ...
  std::vector<std::string> title{};
  std::vector<Series> series{};
  /// The level α, or the diagonal of an ROC plot.
  std::vector<Point> reference{};
  /// Rows from the bottom.
  std::vector<std::vector<Tile>> tiles{};
  std::vector<Fit> fits{};
};

enum class Symbol { series, theory, regime_change, arrow_up, arrow_right, reference, tile };

struct LegendEntry {
  Symbol symbol;
  std::string label;
  std::size_t style = 0;
  TileOutcome outcome = TileOutcome::winner;
};

struct Figure {
  FigureKind kind = FigureKind::power;
  /// The file name, without an extension.
  std::string name{};
  std::string title{};
  std::string caption{};
  /// Sentences that describe what the size limits omitted.
  std::vector<std::string> omissions{};
  Scale x{};
  Scale y{};
  std::size_t columns = 1;
  std::vector<Panel> panels{};
  std::vector<LegendEntry> legend{};
  /// What the slopes are compared with: "theory" or "bound".
  std::string theory_name{};
};

}  // namespace sotto::report
