#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sotto/api.hpp"

namespace sotto {

class MpiSession;

enum ExitCode { kSuccess = 0, kFailed = 1, kBadInput = 2, kStoppedEarly = 75 };

struct RunArguments {
  /// The study file, if any, and the key=value overrides.
  std::vector<std::string> study;
  std::string output;
  RunOptions options;
  bool quiet = false;
  bool show_traffic = false;
};

struct MergeArguments {
  std::vector<std::string> shards;
  std::string output;
  MergeOptions options;
  bool quiet = false;
};

struct ExportArguments {
  std::string file;
  bool roc = false;
  bool design = false;
};

struct ReportArguments {
  std::string file;
  std::string page;
  std::string figures;
};

struct CombineArguments {
  /// "-" is standard input.
  std::string file = "-";
  std::optional<std::string> scale;
  CombineColumns columns;
  CombineOptions options;
};

struct AuditArguments {
  std::vector<std::string> study;
  std::optional<double> draws;
  bool csv = false;
};

struct BoundsArguments {
  /// The study file, if any, and the key=value overrides.
  std::vector<std::string> setting;
  std::optional<std::string> channel;
  std::optional<std::string> p;
  std::optional<std::string> q;
  bool json = false;
};

/// The study that a command's `arguments` give: at most one file, and key=value overrides.
StudyDefinition parse_study_arguments(const std::vector<std::string>& arguments);

/// On ranks other than 0: joins the run, if rank 0 starts one, and returns rank 0's exit code.
int serve_run_command(const Catalogue& catalogue, MpiSession& session);

// Each runs on rank 0, returns the exit code, and throws InputError for bad input.
int run_command(const Catalogue& catalogue, MpiSession& session, const RunArguments& arguments);
int check_command(const Catalogue& catalogue, const std::vector<std::string>& study_arguments);
int merge_command(const Catalogue& catalogue, const MergeArguments& arguments);
int list_command(const Catalogue& catalogue, const std::string& name);
int status_command(const std::string& file, bool only_exit_code);
int export_command(const ExportArguments& arguments);
int report_command(const ReportArguments& arguments);
int audit_command(const Catalogue& catalogue, const AuditArguments& arguments);
int combine_command(const CombineArguments& arguments);
int bounds_command(const Catalogue& catalogue, BoundsArguments arguments);

}  // namespace sotto
