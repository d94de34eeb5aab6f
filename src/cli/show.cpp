// The commands that only read a result file.

#include <format>
#include <iostream>
#include <print>

#include "api/studies.hpp"
#include "cli/commands.hpp"
#include "cli/formatting.hpp"
#include "results/design_export.hpp"
#include "results/export.hpp"
#include "results/report.hpp"
#include "storage/output_file.hpp"

namespace sotto {
namespace {

void print_store_warnings(const ResultStore& store, const std::string& file) {
  for (const std::string& note : store.notes()) print_warning(note);
  for (const std::string& table : store.get_exposed_tables()) {
    std::print(stderr,
               "sotto: {0} holds every row of {1}; resume its study, or run "
               "`sotto merge {0} -o NEW.h5` for a copy without them\n",
               file, escape_control_characters(table));
  }
}

Table read_table(const std::string& file) {
  const ResultStore store = open_results(file);
  print_store_warnings(store, file);
  return store.table(*store.get_manifest());
}

std::int64_t count_saved_repetitions(const ResultStore& store) {
  constexpr RepetitionRange kAll{0, std::int64_t{1} << 60};
  std::int64_t count = 0;
  for (const SetRecord& set : store.sets()) {
    count += kAll.size();
    for (const RepetitionRange gap : store.missing(set.key, kAll)) count -= gap.size();
  }
  return count;
}

}  // namespace

int status_command(const std::string& file, bool only_exit_code) {
  const ResultStore store = open_results(file);
  const Progress& progress = store.progress();
  if (only_exit_code) return progress.complete ? kSuccess : kStoppedEarly;
  print_store_warnings(store, file);
  const StudyManifest& manifest = *store.get_manifest();
  const char* state = ResultStore::is_locked(file) ? "running" : "stopped";
  const std::string shard =
      manifest.shard_count == 1
          ? ""
          : std::format(" shard {}/{}", manifest.shard_index, manifest.shard_count);
  // slurm/run.sbatch reads the count of repetitions, to tell whether a job got anywhere.
  std::cout << std::format(
      "{}:{} {}, after {} ({:.3g} core-hours), with {} repetitions saved\n\n", file, shard,
      progress.complete ? "complete" : std::format("{} at {:.0f}%", state, 100 * progress.fraction),
      format_duration(progress.wall_seconds), progress.core_seconds / 3600,
      count_saved_repetitions(store));
  print_table(store.table(manifest), std::cout);
  return kSuccess;
}

int export_command(const ExportArguments& arguments) {
  if (arguments.design) {
    const ResultStore store = open_results(arguments.file);
    print_store_warnings(store, arguments.file);
    write_design_json(store, arguments.file, std::cout);
  } else {
    (arguments.roc ? write_roc_csv : write_csv)(read_table(arguments.file), std::cout);
  }
  return kSuccess;
}

int report_command(const ReportArguments& arguments) {
  const Table table = read_table(arguments.file);
  std::filesystem::path page = arguments.page;
  if (page.empty()) page = std::filesystem::path(arguments.file).replace_extension(".html");
  const std::filesystem::path input = arguments.file;
  check_output(page, OutputKind::page, {&input, 1});
  if (!arguments.figures.empty()) {
    const std::size_t count = write_figures(table, arguments.figures).size();
    std::print(stderr, "sotto: wrote {} figure files in {}\n", count, arguments.figures);
  }
  write_report(table, page);
  std::print(stderr, "sotto: wrote {}\n", page.string());
  return kSuccess;
}

}  // namespace sotto
