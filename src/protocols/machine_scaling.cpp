#include "protocols/machine_scaling.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <tuple>
#include <utility>

#include "sotto/core/error.hpp"
#include "sotto/models/model.hpp"

namespace sotto {
namespace {

__extension__ using WideCount = __int128;

/// Ties are broken in the golden-ratio order, which spreads evenly over the sorted rows.
void apportion_by_largest_remainder(std::vector<MachineRow>& rows, std::int64_t machine_count) {
  const std::int64_t listed_count = count_machines(rows);
  std::vector<std::pair<std::pair<std::int64_t, std::uint64_t>, MachineRow*>> priorities;
  priorities.reserve(rows.size());
  for (MachineRow& row : rows) {
    const WideCount quota = WideCount{row.count} * machine_count;
    const std::uint64_t tie_break = (priorities.size() + 1) * std::uint64_t{0x9E3779B97F4A7C15};
    priorities.push_back({{-static_cast<std::int64_t>(quota % listed_count), tie_break}, &row});
    row.count = static_cast<std::int64_t>(quota / listed_count);
  }
  std::ranges::sort(priorities);
  const std::int64_t remaining_count = machine_count - count_machines(rows);
  for (std::int64_t i = 0; i < remaining_count; ++i) priorities[i].second->count += 1;
  std::erase_if(rows, [](const MachineRow& row) { return row.count == 0; });
}

/// Cuts the list, sorted by budget and then sample size, into `machine_count` equal slices. Each is
/// a machine with the slice's mean sample size, and the budget of the row that contributes most
/// observations to it. A listed machine has length `machine_count`, so all lengths are integers.
void average_equal_slices(std::vector<MachineRow>& rows, std::int64_t machine_count) {
  const WideCount slice_length = count_machines(rows);
  std::ranges::sort(rows, {}, [](const MachineRow& row) {
    return std::tuple(row.bits, row.epsilon, row.samples);
  });
  std::map<MachineRow, std::int64_t> counts;
  WideCount filled_length = 0;
  // Length times sample size in the current slice, plus the rounding error of earlier slices.
  WideCount weighted_sum = 0;
  WideCount largest_contribution = 0;
  MachineRow slice;
  for (const MachineRow& row : rows) {
    const MachineRow single{row.samples, row.bits, row.epsilon};
    for (WideCount length = WideCount{row.count} * machine_count; length > 0;) {
      if (filled_length == 0 && length >= slice_length) {
        counts[single] += static_cast<std::int64_t>(length / slice_length);
        length %= slice_length;
        continue;
      }
      const WideCount overlap = std::min(length, slice_length - filled_length);
      const WideCount contribution = overlap * static_cast<std::int64_t>(row.samples);
      if (contribution > largest_contribution) {
        largest_contribution = contribution;
        slice = single;
      }
      length -= overlap;
      filled_length += overlap;
      weighted_sum += contribution;
      if (filled_length < slice_length) continue;
      const WideCount sample_size = (weighted_sum + slice_length / 2) / slice_length;
      slice.samples = static_cast<double>(sample_size);
      counts[slice] += 1;
      weighted_sum -= sample_size * slice_length;
      filled_length = largest_contribution = 0;
    }
  }
  rows.clear();
  for (const auto& [row, count] : counts) {
    rows.push_back({row.samples, row.bits, row.epsilon, count});
  }
}

}  // namespace

std::int64_t count_machines(const std::vector<MachineRow>& rows) {
  std::int64_t total = 0;
  for (const MachineRow& row : rows) total += row.count;
  return total;
}

bool scale_machine_count(std::vector<MachineRow>& rows, std::int64_t machine_count) {
  const std::int64_t listed_count = count_machines(rows);
  if (listed_count == machine_count) return false;
  const auto has_remainder = [&](const MachineRow& row) {
    return WideCount{row.count} * machine_count % listed_count != 0;
  };
  const bool interpolates =
      rows.front().samples != rows.back().samples && std::ranges::any_of(rows, has_remainder);
  if (interpolates) {
    average_equal_slices(rows, machine_count);
  } else {
    apportion_by_largest_remainder(rows, machine_count);
  }
  return interpolates;
}

void scale_sample_sizes(std::vector<MachineRow>& rows, double mean_sample_size) {
  double total = 0;
  for (const MachineRow& row : rows) total += static_cast<double>(row.count) * row.samples;
  const double factor = mean_sample_size * static_cast<double>(count_machines(rows)) / total;
  for (MachineRow& row : rows) row.samples = std::max(1.0, std::round(row.samples * factor));
  if (rows.back().samples > kMaxSamples) {
    throw Skip(std::format("the largest machine would have over {} samples", kMaxSamples));
  }
}

}  // namespace sotto
