#include "results/report.hpp"

#include <format>
#include <stdexcept>

#include "results/report/figures.hpp"
#include "results/report/page.hpp"
#include "results/report/script.hpp"
#include "results/report/svg.hpp"
#include "results/report/temporary_directory.hpp"
#include "storage/output_file.hpp"

namespace sotto {
namespace report {
namespace {

void draw_figures(const TemporaryDirectory& temporary_directory, const std::vector<Figure>& figures,
                  std::initializer_list<Format> formats) {
  std::string script;
  for (const Figure& figure : figures) {
    for (const Format format : formats) script += make_figure_script(figure, format);
  }
  if (!script.empty()) temporary_directory.run_gnuplot(script);
}

/// gnuplot does not report a failed write, so each file is checked for its closing mark.
std::string read_drawing(const TemporaryDirectory& temporary_directory, const Figure& figure,
                         Format format, const std::filesystem::path& output) {
  const std::string contents = temporary_directory.read(file_name(figure, format));
  if (contents.rfind(format == Format::svg ? "</svg>" : "%%EOF") == std::string::npos) {
    // If the disk is full, this fails too, and with the system's reason.
    constexpr std::size_t kTestFileBytes = 1U << 16U;
    temporary_directory.write("write-test", std::string(kTestFileBytes, ' '));
    throw std::runtime_error(std::format("gnuplot did not write all of {} for {}: {}",
                                         file_name(figure, format), output.string(),
                                         temporary_directory.get_gnuplot_output()));
  }
  return format == Format::svg ? postprocess_svg(contents, figure) : contents;
}

}  // namespace
}  // namespace report

void write_report(const Table& table, const std::filesystem::path& page) {
  using namespace report;
  const Grid grid(table);
  check_output(page, OutputKind::page);
  // A link is written through, not replaced.
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(page, error);
  if (error) throw_unwritable(page, error.message());
  const TemporaryDirectory temporary_directory(target.parent_path(), page);
  const std::vector<Figure> figures = choose_figures(grid);
  draw_figures(temporary_directory, figures, {Format::svg});
  std::vector<std::string> drawings;
  drawings.reserve(figures.size());
  for (const Figure& figure : figures) {
    drawings.push_back(read_drawing(temporary_directory, figure, Format::svg, page));
  }
  temporary_directory.write("page.html", render_page(grid, figures, drawings));
  temporary_directory.set_table("page.html", target);
}

std::vector<std::filesystem::path> write_figures(const Table& table,
                                                 const std::filesystem::path& directory) {
  using namespace report;
  const std::vector<Figure> figures = choose_figures(Grid(table));
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw_unwritable(directory, error.message());
  const TemporaryDirectory temporary_directory(directory, directory);
  const auto formats = {Format::svg, Format::pdf};
  draw_figures(temporary_directory, figures, formats);
  std::vector<std::filesystem::path> files;
  for (const Figure& figure : figures) {
    for (const Format format : formats) {
      const std::string name = file_name(figure, format);
      check_output(files.emplace_back(directory / name),
                   format == Format::svg ? OutputKind::svg : OutputKind::pdf);
      temporary_directory.write(name,
                                read_drawing(temporary_directory, figure, format, files.back()));
    }
  }
  for (const auto& file : files) temporary_directory.set_table(file.filename().string(), file);
  return files;
}

}  // namespace sotto
