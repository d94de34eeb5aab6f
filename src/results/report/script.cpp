#include "results/report/script.hpp"

#include <format>

#include "results/report/layout.hpp"
#include "results/report/marks.hpp"
#include "results/report/text.hpp"

namespace sotto::report {
namespace {

std::string format_terminal_command(const FigureLayout& layout, Format format) {
  if (format == Format::svg) {
    return std::format(
        "set terminal svg size {},{} fixed enhanced font 'Arial,8' butt background '#ffffff'\n",
        layout.width, layout.height);
  }
  return std::format(
      "set terminal pdfcairo size {:.5f}in,{:.5f}in enhanced font 'Arial,8' fontscale 0.75 butt\n",
      layout.width / 72, layout.height / 72);
}

std::string format_margin_commands(const FigureLayout& layout, const Box& box) {
  return std::format(
      "set lmargin at screen {:.6f}\nset rmargin at screen {:.6f}\n"
      "set bmargin at screen {:.6f}\nset tmargin at screen {:.6f}\n",
      box.left / layout.width, box.right() / layout.width, 1 - box.bottom() / layout.height,
      1 - box.top / layout.height);
}

/// Ticks carry no text: gnuplot would read a label as a format, so the layout places the labels.
std::string format_scale_commands(char side, const Scale& scale) {
  std::vector<std::string> ticks;
  ticks.reserve(scale.ticks.size());
  for (const Tick& tick : scale.ticks) {
    ticks.push_back(std::format("'' {:.10e} {}", tick.position, tick.label.empty() ? 1 : 0));
  }
  return std::format(
      "set {0}range [{1:.10e}:{2:.10e}]\n{3}set logscale {0}\n"
      "set {0}tics out nomirror scale 0.5,0.25 ({4})\n",
      side, scale.min, scale.max, scale.logarithmic ? "" : "un", join_strings(ticks, ", "));
}

std::string format_label_command(const Label& label) {
  // Only a number with an exponent is read as markup.
  const bool markup = !label.exponent.empty();
  const char* align = label.align == Align::left     ? "left"
                      : label.align == Align::center ? "center"
                                                     : "right";
  return std::format(
      "set label {} at {:.2f},{:.2f} {} rotate by {} font ',{}' front {}enhanced\n",
      quote_gnuplot_string(markup ? std::format("{}^{{{}}}", label.text, label.exponent)
                                  : label.text),
      label.x, label.y, align, label.degrees, label.size, markup ? "" : "no");
}

}  // namespace

std::string file_name(const Figure& figure, Format format) {
  return figure.name + (format == Format::svg ? ".svg" : ".pdf");
}

std::string make_figure_script(const Figure& figure, Format format) {
  const FigureLayout layout = compute_layout(figure);
  const double hairline = format == Format::pdf ? 1 : 0.5;
  std::string script = "reset\nset encoding utf8\n" + format_terminal_command(layout, format);
  script += std::format("set output {}\nset multiplot\nunset key\nset clip two\n",
                        quote_gnuplot_string(file_name(figure, format)));
  script += std::format("set border front lc rgb '#333333' lw {}\n", hairline);
  script += format_scale_commands('x', figure.x) + format_scale_commands('y', figure.y);
  if (figure.kind != FigureKind::phase) {
    script += std::format("set grid back xtics ytics lt 1 lc rgb '#ebebeb' lw {}\n", hairline);
  }
  for (std::size_t i = 0; i < figure.panels.size(); ++i) {
    Canvas canvas(format);
    draw_panel(canvas, figure, figure.panels[i], layout.frames[i]);
    script += format_margin_commands(layout, layout.frames[i]) + canvas.plot();
  }

  // All text, and the legend, lie on one bare plot that covers the figure.
  script += std::format(
      "unset logscale\nunset grid\nunset tics\nunset border\n"
      "set xrange [0:{}]\nset yrange [{}:0]\n",
      layout.width, layout.height);
  script += format_margin_commands(layout, {0, 0, layout.width, layout.height});
  for (const Label& label : layout.labels) script += format_label_command(label);
  Canvas overlay(format);
  for (const LegendSample& sample : layout.samples) draw_sample(overlay, sample);
  return script + overlay.plot() + "unset multiplot\nunset output\n";
}

}  // namespace sotto::report
