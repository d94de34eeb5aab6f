#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// The machines first, ..., last - 1 of a group.
struct MachineRange {
  std::int64_t first;
  std::int64_t last;
};

/// One engine's method of drawing the totals of a group of machines.
class GroupSampler {
 public:
  virtual ~GroupSampler() = default;

  /// Draws what all machines have in common in the next 16 repetitions.
  virtual void start_batch(Stream& signal, const Stream& shared) = 0;
  /// For a group that adds to common totals: takes the signal from `common_distribution`, unless
  /// this sampler draws the full signal anyway. `common_distribution` is null if the model has
  /// none. Returns false if that is not supported.
  virtual bool share_signal_with(const FeatureDistribution* /*common_distribution*/) {
    return true;
  }
  /// Sets `totals` to the totals of `machines`.
  virtual void draw(TileStreams& streams, MachineRange machines, std::span<DoubleRow> totals) = 0;
  /// Whether draw() is equivalent to drawing each column block of the totals in order.
  [[nodiscard]] virtual bool draws_column_blocks() const { return false; }
  virtual void draw_column_block(TileStreams& /*streams*/, MachineRange /*machines*/,
                                 Window /*column_block*/, std::span<DoubleRow> /*totals*/) {}
  /// The cost of one repetition of `machine_count` machines, in normal draws.
  [[nodiscard]] virtual double estimate_cost(std::int64_t machine_count) const = 0;
  /// The approximate memory that the sampler needs.
  [[nodiscard]] virtual double estimate_bytes() const = 0;
  /// draw() is fastest when the number of machines is a multiple of this value.
  [[nodiscard]] virtual std::int64_t get_machine_multiple() const { return 1; }
  /// Whether the cost grows with the machines, so that ranks gain by splitting them.
  [[nodiscard]] virtual bool draws_each_machine() const { return true; }
};

// Each is null if the model or a mechanism does not support the engine. `population` and `group`
// must outlive the sampler.
std::unique_ptr<GroupSampler> make_observations_sampler(Population& population, const Group& group);
std::unique_ptr<GroupSampler> make_transcripts_sampler(Population& population, const Group& group);
std::unique_ptr<GroupSampler> make_totals_sampler(Population& population, const Group& group);

std::vector<View> get_views(const Group& group);
/// `reference` encodes and checks every message; `optimized` may count signs directly.
enum class Encoding { reference, optimized };
/// Encodes the features that `reader` computes for the views of `group`. Null if `reader` is null.
std::unique_ptr<GroupSampler> make_feature_sampler(std::unique_ptr<SampleReader> reader,
                                                   const Group& group, Encoding encoding);
/// Runs the channels on sqrt(n) times the sample mean, which is all that unclipped views read, or
/// on the model's faster draw of a single observation.
std::unique_ptr<GroupSampler> make_sample_mean_sampler(Population& population, const Group& group);
/// Observes high-dimensional samples of `sample_size`, one column block at a time.
std::unique_ptr<GroupSampler> make_column_block_sampler(const Population& population,
                                                        const Group& group,
                                                        std::int64_t sample_size);
std::unique_ptr<GroupSampler> make_encoder_sampler(Population& population, const Group& group);
std::unique_ptr<GroupSampler> make_reference_symbol_sampler(Population& population,
                                                            const Group& group);
std::unique_ptr<GroupSampler> make_symbol_distribution_sampler(Population& population,
                                                               const Group& group,
                                                               bool is_per_machine);

}  // namespace sotto
