#include "sotto/cli/main.hpp"

#include <CLI/CLI.hpp>
#include <format>
#include <iostream>

#include "api/version.hpp"
#include "cli/channel.hpp"
#include "cli/commands.hpp"
#include "cli/option_values.hpp"
#include "parallel/mpi_session.hpp"
#include "results/export.hpp"
#include "sotto/core/error.hpp"
#include "study/catalogue_check.hpp"

namespace sotto {
namespace {

constexpr const char* kStudyHelp = "A study file, and key=value overrides";
constexpr const char* kOtherBuildHelp =
    "Accept results of your own protocol or model from another build of this program";

void add_run_options(CLI::App& run, RunArguments& arguments) {
  RunOptions& options = arguments.options;
  run.add_option("study", arguments.study, kStudyHelp);
  run.add_option("-o,--output", arguments.output, "The result file (default: the study's name)");
  run.add_flag("--overwrite", options.overwrite, "Discard what the result file holds");
  run.add_flag("--allow-other-build", options.allow_other_build, kOtherBuildHelp);
  run.add_flag("-q,--quiet", arguments.quiet, "Print no progress and no table");
  run.add_option_function<std::string>(
      "--shard", [&](const std::string& value) { options.shard = parse_shard(value); },
      "Run part I/N of the study, with I from 0");
  run.add_option_function<std::string>(
      "--checkpoint-every",
      [&](const std::string& value) {
        options.checkpoint_seconds = parse_seconds("--checkpoint-every", value);
      },
      "How often to save (default: 60s)");
  run.add_option_function<std::string>(
      "--time-limit",
      [&](const std::string& value) {
        options.time_limit_seconds = parse_seconds("--time-limit", value);
      },
      "Save and stop after this long, such as 90s, 30m or 3.5h");
  run.add_option("--team-size", options.team_size, "Ranks that split the machines of a repetition")
      ->check(CLI::Range(1, 1 << 30));
  run.add_flag("--traffic", arguments.show_traffic, "Count the messages and bytes between ranks");
}

void add_combine_options(CLI::App& combine, CombineArguments& arguments) {
  CombineOptions& options = arguments.options;
  combine.add_option("file", arguments.file, "A CSV file (default: standard input)");
  combine.add_option("--column", arguments.columns.values,
                     "The values' column, by name or number from 1");
  combine.add_option("--method", options.methods, "The combinations (default: all that apply)")
      ->delimiter(',')
      ->allow_extra_args(false);
  combine.add_option("--weights", arguments.columns.weights,
                     "The weights' column, by name or number");
  combine.add_flag("--e-values", options.e_values, "The values are e-values, not p-values");
  combine.add_option("--scale", arguments.scale, "How the values are written (default: plain)")
      ->check(CLI::IsMember({"plain", "ln", "log10", "minus-log10"}));
  combine.add_option("--mean-power", options.mean_power, "For generalised-mean (default: -1)");
  combine.add_option("--alpha", options.alpha, "The level for the column `reject` (default: 0.05)");
}

void add_audit_options(CLI::App& audit, AuditArguments& arguments) {
  audit.add_option("study", arguments.study, kStudyHelp);
  audit.add_option("--draws", arguments.draws,
                   "Fresh transcripts from each sample (default: a few seconds' worth in all)");
  audit.add_flag("--csv", arguments.csv,
                 "Print CSV, with the samples and counts behind each bound");
}

void add_bounds_options(CLI::App& bounds, BoundsArguments& arguments) {
  bounds.add_option("setting", arguments.setting,
                    "A study file, and key=value arguments as in a study");
  bounds.add_option("--channel", arguments.channel,
                    "A CSV file with one distribution for each symbol");
  bounds.add_option("--p", arguments.p,
                    "One of two known distributions: a file, or numbers with commas");
  bounds.add_option("--q", arguments.q, "The other");
  bounds.add_flag("--json", arguments.json, "Print JSON");
}

int execute_command(int argc, const char* const* argv, const Catalogue& catalogue,
                    MpiSession& session) {
  check_catalogue(catalogue);
  CLI::App app("Simulates distributed tests under bandwidth and privacy constraints.", "sotto");
  app.set_version_flag("--version",
                       std::format("sotto {} ({})", get_program_version(), get_program_commit()));
  app.require_subcommand(0, 1);
  int code = kSuccess;
  const auto add_command = [&](const char* name, const char* help,
                               const std::function<int()>& action) {
    return app.add_subcommand(name, help)->callback([&code, action] { code = action(); });
  };

  RunArguments run;
  add_run_options(*add_command("run", "Simulate a study, or resume it",
                               [&] { return run_command(catalogue, session, run); }),
                  run);
  add_command("check", "Validate a study and estimate its cost", [&] {
    return check_command(catalogue, run.study);
  })->add_option("study", run.study, kStudyHelp);
  std::string name;
  add_command("list", "Describe the questions, models, protocols and keys", [&] {
    return list_command(catalogue, name);
  })->add_option("name", name, "One of them");

  bool is_quiet = false;
  CLI::App* status = add_command("status", "Show a result file's progress and results so far",
                                 [&] { return status_command(name, is_quiet); });
  status->add_option("file", name, "The result file")->required();
  status->add_flag("-q,--quiet", is_quiet,
                   "Print nothing; exit with 0 if it is complete and 75 if not");
  ExportArguments export_arguments;
  CLI::App* csv = add_command("export", "Print a result file as CSV, or its designs as JSON",
                              [&] { return export_command(export_arguments); });
  csv->add_option("file", export_arguments.file, "The result file")->required();
  CLI::Option* roc = csv->add_flag("--roc", export_arguments.roc, "Print the ROC curves");
  csv->add_flag("--design", export_arguments.design,
                "Print each cell's encoder and decision rule as JSON")
      ->excludes(roc);

  ReportArguments page;
  CLI::App* report = add_command("report", "Draw a result file as one HTML page",
                                 [&] { return report_command(page); });
  report->add_option("file", page.file, "The result file")->required();
  report->add_option("-o,--output", page.page, "The page (default: the file's name with .html)");
  report->add_option("--figures", page.figures, "A folder for each figure as SVG and PDF");

  MergeArguments merge_arguments;
  CLI::App* merge = add_command("merge", "Join the shards of a study",
                                [&] { return merge_command(catalogue, merge_arguments); });
  merge->add_option("shards", merge_arguments.shards, "The shards' files")->required();
  merge->add_option("-o,--output", merge_arguments.output, "The result file")->required();
  merge->add_flag("--overwrite", merge_arguments.options.overwrite,
                  "Discard what the result file holds");
  merge->add_flag("--allow-other-build", merge_arguments.options.allow_other_build,
                  kOtherBuildHelp);
  merge->add_flag("-q,--quiet", merge_arguments.quiet, "Print no table");

  AuditArguments audit_arguments;
  add_audit_options(*add_command("audit", "Bound the epsilon that each private encoder really has",
                                 [&] { return audit_command(catalogue, audit_arguments); }),
                    audit_arguments);
  CombineArguments combine_arguments;
  add_combine_options(*add_command("combine", "Combine a column of p-values or e-values",
                                   [&] { return combine_command(combine_arguments); }),
                      combine_arguments);

  BoundsArguments bounds_arguments;
  add_bounds_options(
      *add_command("bounds", "Give rates and lower bounds for a setting or a channel",
                   [&] { return bounds_command(catalogue, bounds_arguments); }),
      bounds_arguments);
  add_channel_command(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::vector<std::string> commands;
    for (const CLI::App* subcommand : app.get_subcommands({}))
      commands.push_back(subcommand->get_name());
    if (!app.get_subcommands().empty() || argc < 2)
      throw InputError(std::format("{}; see --help", error.what()));
    throw InputError(
        std::format("'{}' is not a command{}", argv[1], format_spelling_hint(argv[1], commands)));
  }
  if (app.get_subcommands().empty()) std::cout << app.help();
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return code;
}

/// Turns a failure into one message and its exit code.
int call_reporting_errors(const std::function<int()>& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    std::cerr << "sotto: " << escape_control_characters(error.what()) << '\n';
    return dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kFailed;
  }
}

}  // namespace

int main(int argc, const char* const* argv, const Catalogue& catalogue) {
  return call_reporting_errors([&] {
    // A launcher's task can start MPI only once, so no other command does.
    const bool is_run = argc > 1 && std::string_view(argv[1]) == "run";
    MpiSession session = is_run ? MpiSession(std::span(argv + 1, argv + argc)) : MpiSession();
    if (session.get_rank() != 0) return serve_run_command(catalogue, session);
    const int code =
        call_reporting_errors([&] { return execute_command(argc, argv, catalogue, session); });
    session.broadcast_value(code);
    return code;
  });
}

}  // namespace sotto
