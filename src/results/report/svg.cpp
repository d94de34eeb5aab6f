#include "results/report/svg.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <format>

#include "results/report/layout.hpp"
#include "results/report/text.hpp"

namespace sotto::report {
namespace {

/// If `closing` would end a group or text that holds nothing, removes its opening instead. gnuplot
/// writes hundreds of them.
bool drop_if_empty(std::string& svg, std::string_view closing) {
  if (closing != "</g>" && closing != "</text>") return false;
  const std::size_t open = svg.rfind('<');
  const std::string_view last =
      std::string_view(svg).substr(open, svg.find_last_not_of(" \t\n") + 1 - open);
  const bool is_opening = closing == "</g>" ? last.starts_with("<g ") : last == "<text>";
  if (!is_opening || !last.ends_with('>') || last.ends_with("/>")) return false;
  svg.erase(svg.find_last_not_of(" \t\n", open - 1) + 1);
  return true;
}

}  // namespace

std::string postprocess_svg(std::string_view svg, const Figure& figure) {
  const FigureLayout layout = compute_layout(figure);
  std::string tidy = std::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" )"
      R"(width="{0}pt" height="{1}pt" viewBox="0 0 {0} {1}" role="img"><title>{2}</title>)",
      layout.width, layout.height, escape_html(figure.title));
  // gnuplot escapes "<" in text, so each one starts a tag. Only tags are edited.
  std::size_t place = svg.find('>', svg.find("<svg")) + 1;
  for (std::size_t open = 0; (open = svg.find('<', place)) != std::string_view::npos;) {
    tidy += svg.substr(place, open - place);
    place = std::min(svg.find('>', open), svg.size() - 1) + 1;
    std::string tag(svg.substr(open, place - open));
    if (tag == "<title>" || tag == "<desc>") {
      place = svg.find('>', svg.find("</", place)) + 1;
      continue;
    }
    if (drop_if_empty(tidy, tag)) continue;
    // Nothing refers to a plot's group, and every panel repeats the same ids.
    if (tag.starts_with("<g id=")) tag.erase(2, tag.find('"', 7) - 1);
    for (const std::string opening : {" id='", " id=\"", "href='#", "href=\"#", "url(#"}) {
      boost::replace_all(tag, opening, opening + figure.name + "_");
    }
    boost::replace_all(tag, "\"Arial\"", "\"Arial, 'Liberation Sans', Helvetica, sans-serif\"");
    tidy += tag;
  }
  boost::replace_all(tidy, "]]>", "]]&gt;");  // XML forbids it in text.
  return tidy + "\n";
}

}  // namespace sotto::report
