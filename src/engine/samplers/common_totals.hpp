#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/samplers/group_sampler.hpp"

namespace sotto {

/// What the groups of a design with common totals share: the signal, which is drawn once for all,
/// and working memory, so that neither grows with the groups times the dimension.
class CommonTotals {
 public:
  using SamplerFactory = std::unique_ptr<GroupSampler> (*)(Population&, const Group&);

  /// `population` and `channels` must outlive this object.
  CommonTotals(Population& population, const std::vector<Channel>& channels, SamplerFactory engine);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Null if the engine does not support `group`. A group that is too small for the `totals` engine
  /// falls back to `transcripts`, so that the large groups can still use `totals`.
  std::unique_ptr<GroupSampler> make_sampler(const Group& group);
  /// Whether make_sampler() has returned any sampler that is not a fallback.
  [[nodiscard]] bool has_used_engine() const { return has_used_engine_; }

 private:
  friend class GroupBatch;

  void add(const Group& group, std::span<const DoubleRow> group_totals,
           std::span<DoubleRow> totals) const;

  Population* population_;
  const std::vector<Channel>* channels_;
  SamplerFactory engine_;
  std::unique_ptr<FeatureDistribution> common_distribution_;
  std::size_t size_ = 0;
  bool has_used_engine_ = false;
  double cached_bytes_ = 0;
  Scratch<DoubleRow> group_totals_;
};

/// Draws the weighted totals of consecutive groups. The MachineRange of draw() applies to the first
/// group; the others are drawn in full.
class GroupBatch final : public GroupSampler {
 public:
  explicit GroupBatch(std::shared_ptr<CommonTotals> common) : common_(std::move(common)) {}

  void add(const Group& group, std::unique_ptr<GroupSampler> sampler);

  void start_batch(Stream& signal, const Stream& shared) override;
  void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) override;
  [[nodiscard]] double estimate_cost(std::int64_t machine_count) const override;
  [[nodiscard]] double estimate_bytes() const override { return bytes_; }
  [[nodiscard]] bool draws_each_machine() const override { return draws_each_machine_; }

 private:
  struct GroupEntry {
    const Group* group;
    /// Null once the cache is full: the sampler is then recreated for each draw, with the same
    /// results.
    std::unique_ptr<GroupSampler> sampler;
  };

  void start_group(GroupSampler& sampler) const;

  std::shared_ptr<CommonTotals> common_;
  std::vector<GroupEntry> entries_;
  std::optional<Stream> signal_;
  std::optional<Stream> shared_;
  /// The cost of each machine of the first group, and the cost of everything else.
  double machine_cost_ = 0;
  double fixed_cost_ = 0;
  double bytes_ = 0;
  bool draws_each_machine_ = false;
};

}  // namespace sotto
