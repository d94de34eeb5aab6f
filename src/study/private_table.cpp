#include "study/private_table.hpp"

#include <algorithm>
#include <set>

#include "engine/simulator.hpp"

namespace sotto {
namespace {

constexpr double kMaxRecoverableRows = 2;

const InputFile* find_private_table(const SampleSet& set) {
  const auto it = set.values.find(kPrivateTableKey);
  return it == set.values.end() ? nullptr : std::get_if<InputFile>(&it->second);
}

}  // namespace

std::vector<std::uint64_t> compute_content_digests(const Catalogue& catalogue,
                                                   const std::vector<PendingCell>& open,
                                                   std::uint64_t table_digest) {
  std::set<std::uint64_t> digests;
  for (const WorkItem& item : list_distinct_work_items(open)) {
    const SampleSet& set = *item.set;
    const InputFile* table = find_private_table(set);
    if (table == nullptr || table->digest != table_digest) continue;
    Parameters parameters(set.values);
    const bool has_signal = set.role == Role::alternative || set.role == Role::loss;
    catalogue.model(parameters.name("model"))
        .population(parameters, has_signal ? Hypothesis::alternative : Hypothesis::null);
    if (!parameters.get_content_digests().contains(kPrivateTableKey)) return {};
    digests.insert(digest(format_canonical(parameters.get_content_digests())));
  }
  return {digests.begin(), digests.end()};
}

bool exposes_private_rows(const Catalogue& catalogue, const SampleSet& set) {
  if (find_private_table(set) == nullptr) return false;
  const Simulator simulator(catalogue, set);
  const std::vector<Group>& groups = simulator.design().groups;
  // One machine's message determines a maximum, and can dominate a log-sum-exp.
  const auto selects_one_machine = [](const Channel& channel) {
    return channel.mechanism->merge() != Merge::sum;
  };
  double row_count = 0;
  for (const Group& group : groups) {
    const auto sample_size = static_cast<double>(group.samples);
    if (sample_size <= kMaxRecoverableRows &&
        std::ranges::any_of(group.channels, selects_one_machine)) {
      return true;
    }
    row_count += static_cast<double>(group.machines) * sample_size;
  }
  return row_count <= kMaxRecoverableRows;
}

}  // namespace sotto
