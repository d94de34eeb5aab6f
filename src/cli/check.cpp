#include <algorithm>
#include <format>
#include <map>
#include <print>

#include "cli/commands.hpp"
#include "cli/formatting.hpp"
#include "results/export.hpp"
#include "sotto/random/rows.hpp"

namespace sotto {
namespace {

constexpr std::size_t kMaxCellsListed = 50;

std::string format_cell(const StudyOverview& study, std::size_t index) {
  std::string line;
  for (std::size_t stride = study.cells.size(); const GridAxis& axis : study.axes) {
    stride /= axis.values.size();
    line += std::format("{}={} ", axis.name,
                        format_value(axis.values[index / stride % axis.values.size()]));
  }
  const StudyOverview::Cell& cell = study.cells[index];
  if (!cell.skip_reason.empty()) return line + "skipped: " + cell.skip_reason;
  return cell.engine.empty() ? line : line + "(" + cell.engine + ")";
}

void print_cells(const StudyOverview& study) {
  std::map<std::string, std::size_t> counts_by_reason;
  std::size_t skipped_count = 0;
  for (const StudyOverview::Cell& cell : study.cells) {
    if (cell.skip_reason.empty()) continue;
    ++counts_by_reason[cell.skip_reason];
    ++skipped_count;
  }
  std::print("{}: {} cells, {} skipped, {} distinct\n", escape_control_characters(study.name),
             study.cells.size(), skipped_count, study.distinct_cell_count);
  for (std::size_t i = 0; i < std::min(study.cells.size(), kMaxCellsListed); ++i) {
    std::print("  {}\n", escape_control_characters(format_cell(study, i)));
  }
  if (study.cells.size() <= kMaxCellsListed) return;
  std::print("  and {} more\n", study.cells.size() - kMaxCellsListed);
  for (std::size_t line_count = 0; const auto& [reason, count] : counts_by_reason) {
    if (++line_count <= kMaxCellsListed)
      std::print("  {} skipped: {}\n", count, escape_control_characters(reason));
  }
}

}  // namespace

int check_command(const Catalogue& catalogue, const std::vector<std::string>& study_arguments) {
  const CostEstimate cost =
      estimate_cost(parse_study_arguments(study_arguments), catalogue,
                    {.on_inputs = print_input_descriptions, .on_planned = print_cells});
  std::print("cost: {:.3g} core-hours ({} on one core like this one, with {})\n",
             cost.core_seconds / 3600, format_duration(cost.core_seconds), get_instruction_set());
  std::print("memory: {} on each rank, {} on rank 0\n", format_bytes(cost.rank_bytes),
             format_bytes(cost.root_bytes));
  std::print("file: {}\n", format_bytes(cost.file_bytes));
  std::print("ranks: up to {:.0f}\n", cost.max_useful_ranks);
  if (cost.assumes_half_power) {
    std::print("cost and file are for powers near 1/2; others reach the precision sooner\n");
  }
  return kSuccess;
}

}  // namespace sotto
