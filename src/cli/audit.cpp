#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <iostream>
#include <print>
#include <utility>

#include "cli/commands.hpp"
#include "results/export.hpp"

namespace sotto {
namespace {

constexpr Range kDrawRange{AuditOptions::kMinDrawCount, AuditOptions::kMaxDrawCount};
constexpr std::string_view kAuditLine = "{:<9} {:<9} {:<9} {:<9} {:<9} {:<12} {}\n";

std::string format_verdict(AuditVerdict verdict) {
  constexpr std::array kNames{"not refuted", "suspect", "refuted", "skipped"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::array<double, 5> get_privacy_columns(const AuditRecord& record) {
  return {record.epsilon_budget, record.declared_epsilon, record.declared_delta,
          record.epsilon_lower_bound, record.exact_epsilon};
}

void print_audit_record(const AuditRecord& record) {
  std::array<std::string, 5> fields;
  std::ranges::transform(get_privacy_columns(record), fields.begin(),
                         [](double x) { return std::isnan(x) ? "-" : std::format("{:.4g}", x); });
  std::string name = record.protocol + (record.setting.empty() ? "" : " ") + record.setting;
  if (record.verdict == AuditVerdict::skipped) name += ": " + record.skip_reason;
  std::cout << std::format(kAuditLine, fields[0], fields[1], fields[2], fields[3], fields[4],
                           format_verdict(record.verdict), escape_control_characters(name));
  if (record.verdict == AuditVerdict::refuted || record.verdict == AuditVerdict::suspect) {
    std::cout << std::format("  one observation at {}: {} against {} hits in {} draws\n",
                             record.neighbours, record.true_positive_count,
                             record.false_positive_count, record.draw_count);
  }
  std::cout.flush();
}

Table make_audit_table(const std::vector<AuditRecord>& records) {
  Table table;
  table.axes.push_back({"encoder", std::vector<Value>(records.size())});
  for (const char* name : {"protocol", "setting", "verdict", "epsilon", "epsilon_claimed", "delta",
                           "epsilon_low", "epsilon_exact", "draws", "hits", "false_hits", "note"}) {
    table.columns.push_back({name});
  }
  for (const AuditRecord& record : records) {
    auto column = table.columns.begin();
    for (const std::string& field :
         {record.protocol, record.setting, format_verdict(record.verdict)}) {
      (column++)->texts.push_back(field);
    }
    for (const double value : get_privacy_columns(record)) (column++)->numbers.push_back(value);
    for (const std::int64_t count :
         {record.draw_count, record.true_positive_count, record.false_positive_count}) {
      (column++)->numbers.push_back(static_cast<double>(count));
    }
    column->texts.push_back(record.skip_reason + record.neighbours);
  }
  return table;
}

}  // namespace

int audit_command(const Catalogue& catalogue, const AuditArguments& arguments) {
  AuditOptions options;
  if (arguments.draws) {
    if (!kDrawRange.contains(*arguments.draws))
      throw InputError("--draws must be " + kDrawRange.text());
    options.draw_count = std::llround(*arguments.draws);
  }
  if (!arguments.csv) {
    options.on_record = [has_header = false](const AuditRecord& record) mutable {
      if (!std::exchange(has_header, true)) {
        std::cout << std::format(kAuditLine, "epsilon", "claimed", "delta", "at least", "exact",
                                 "verdict", "encoder");
      }
      print_audit_record(record);
    };
  }
  const std::vector<AuditRecord> records =
      audit_privacy(parse_study_arguments(arguments.study), catalogue, options);
  if (arguments.csv) write_csv(make_audit_table(records), std::cout);
  const auto refuted_count =
      std::ranges::count(records, AuditVerdict::refuted, &AuditRecord::verdict);
  if (refuted_count == 0) return kSuccess;
  std::print(stderr, "sotto: the privacy claims of {} of these encoders are refuted\n",
             refuted_count);
  return kFailed;
}

}  // namespace sotto
