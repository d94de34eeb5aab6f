#include "sotto/protocols/sites.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "io/table_validation.hpp"
#include "models/columns.hpp"
#include "protocols/machine_scaling.hpp"
#include "protocols/machines_table.hpp"
#include "sotto/core/error.hpp"
#include "sotto/models/model.hpp"

namespace sotto {
namespace {

/// Throws KeyError if `key`, a column of `file`, is also in `study_values`.
void reject_duplicate_key(const Values& study_values, const std::string& key,
                          const InputFile& file) {
  if (!study_values.contains(key)) return;
  throw KeyError(key, std::format("{} is a column of {}, so the study cannot also set it or solve "
                                  "for it; remove one of the two",
                                  key, file.name));
}

}  // namespace

InputSummary summarize_machines_file(const InputFile& file) {
  return parse_machines_table(file).summary;
}

std::vector<MachineRow> read_machines_file(Parameters& parameters) {
  if (!parameters.has("machines_file")) return {};
  const InputFile file = parameters.file("machines_file");
  // A study plans each of its cells from the same few files.
  thread_local std::map<std::uint64_t, std::vector<MachineRow>> cache;
  if (!cache.contains(file.digest)) cache.emplace(file.digest, parse_machines_table(file).rows);
  std::vector<MachineRow> rows = cache.at(file.digest);
  parameters.set_content_digest("machines_file", compute_digest<MachineRow>(rows));
  const double machine_count = parameters.real("machines", count_machines(rows));
  parameters.set_site_range("machines", machine_count, machine_count);
  if (scale_machine_count(rows, static_cast<std::int64_t>(machine_count))) {
    // It names the sample sets, so that repetitions of another scaling method are never reused.
    parameters.record("machine_scaling", "slice-means");
  }
  if (rows.front().samples == 0) {
    const double sample_size = parameters.real("samples", 1);
    parameters.set_site_range("samples", sample_size, sample_size);
  }

  const Values& study_values = parameters.given();
  const auto solve_for = study_values.find("solve_for");
  const bool scales_samples = rows.front().samples > 0 && solve_for != study_values.end() &&
                              solve_for->second == Value("samples");
  if (scales_samples) {
    // Both are recorded, because other ranks plan from the record alone.
    parameters.record("solve_for", solve_for->second);
    parameters.record("samples", study_values.at("samples"));
    scale_sample_sizes(rows, std::get<double>(study_values.at("samples")));
  }
  for (const auto& [name, member, range, kind] : kMachineColumns) {
    if (rows.front().*member == 0) continue;
    if (member != &MachineRow::samples || !scales_samples)
      reject_duplicate_key(study_values, name, file);
    const auto [min_row, max_row] = std::ranges::minmax(rows, {}, member);
    parameters.set_site_range(name, min_row.*member, max_row.*member);
  }
  return rows;
}

}  // namespace sotto
