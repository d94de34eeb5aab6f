#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/exact_total.hpp"
#include "engine/sample_set.hpp"
#include "sotto/protocols/catalogue.hpp"

namespace sotto {

class GroupSampler;
class Loss;
class Standardizer;
struct TotalsCorrection;
struct ColumnSum;

/// The values of the key `engine`, other than "auto", from the cheapest to the reference engine.
inline constexpr std::array<const char*, 3> kEngineNames{"totals", "transcripts", "observations"};

/// Plans one sample set and simulates any range of its repetitions, on one process.
class Simulator {
 public:
  /// Reads the model, the protocol and their keys. Throws Skip if the cell cannot exist.
  Simulator(const Catalogue& catalogue, Parameters& parameters, Role role);
  Simulator(const Catalogue& catalogue, const SampleSet& set,
            PollCallback* poll_callback = nullptr);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator();

  [[nodiscard]] const SampleSet& set() const { return set_; }
  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] std::int64_t dimension() const { return population_->dimension(); }
  /// The decision rule for each level, or null if the threshold must be simulated. Valid only for a
  /// simulator of the null.
  [[nodiscard]] RuleForLevel get_known_rule() const;
  /// The encoders and the statistics or estimator, with every constant.
  [[nodiscard]] Description describe_design() const;

  // For simulations that no study reports. Call them before any simulation.
  /// Replaces the key that the seed and the sample set give.
  void set_stream_key(std::uint64_t stream_key) { stream_key_ = stream_key; }
  /// Limits the repetitions that estimate the null moments; with 0 the totals are not centred.
  void set_max_moment_repetitions(std::int64_t count) { max_moment_repetitions_ = count; }

  /// Appends to `statistics` those of the repetitions in `block`, `set().width` numbers for each.
  void simulate(RepetitionRange block, std::vector<double>& statistics);

  /// The first half of simulate(), for ranks that split the machines. Adds the machine tiles
  /// `first`, `first + stride`, ... of `repetition_tile` to `totals`, which has 16 entries for each
  /// total.
  void accumulate(std::int64_t repetition_tile, std::int64_t first, std::int64_t stride,
                  std::span<ExactTotal> totals);
  /// The second half: from the merged `totals`, appends the statistics of those repetitions of
  /// `repetition_tile` that are in `block`.
  void finish(std::int64_t repetition_tile, std::span<const ExactTotal> totals,
              RepetitionRange block, std::vector<double>& statistics);

  /// The design reduced to fewer machines and smaller samples, since one full tile can take
  /// minutes.
  struct ReducedDesign {
    /// Returns the totals of the first 16 repetitions or, if they are streamed, their statistic.
    std::function<std::vector<DoubleRow>()> draw;
    double work = 0;
  };
  [[nodiscard]] ReducedDesign make_reduced_design(double cost_per_group) const;

  /// The set's record. Its fingerprint covers the first repetitions of a few machines, and so
  /// changes when their distribution does.
  [[nodiscard]] SetRecord make_record() const;

 private:
  struct Member;

  /// With `is_replanned`, `parameters` are the values of a set, which record every decision.
  void plan(Parameters& parameters, Role role, bool is_replanned);
  /// Plans the choice of a tuned protocol, selecting one unless `parameters` has it.
  void plan_choice(const Protocol& protocol, Parameters& parameters);
  void plan_design(const Protocol& protocol, Parameters& parameters, bool is_estimation);
  void choose_engine(const std::string& requested_engine);
  /// Each returns false if `engine`, an index into kEngineNames, does not support the design.
  bool add_group_samplers(std::size_t engine);
  bool add_batch_samplers(std::size_t engine);
  void add_sampler(std::unique_ptr<GroupSampler> sampler, const Group& group,
                   std::int64_t machines_per_tile, std::size_t first_total,
                   std::size_t total_count);
  void allocate();
  /// Valid only for a simulator of the null.
  [[nodiscard]] std::vector<TotalsCorrection> estimate_corrections(std::int64_t repetition_count);
  /// Null if the totals need no correction. The first call may simulate the null.
  [[nodiscard]] Standardizer* get_standardizer() const;
  /// Sets `rows_` to the totals of one tile of repetitions.
  void draw_totals(std::int64_t repetition_tile);
  void read_totals(std::span<const ExactTotal> totals);
  [[nodiscard]] TileAddress address(std::int64_t repetition_tile, std::int64_t machine_tile) const;
  /// Redraws the shared randomness of the server and the true parameter of a loss.
  void prepare_server(std::int64_t repetition_tile) const;
  void append_statistics(std::int64_t repetition_tile, RepetitionRange block,
                         std::vector<double>& statistics);
  /// Draws the totals one column block at a time, and appends their statistic.
  void append_streamed_statistics(std::int64_t repetition_tile, RepetitionRange block,
                                  std::vector<double>& statistics);
  /// Appends the lanes of `values` that are in `block`, as the statistic with the index
  /// `component`.
  void append_component(const DoubleRow& values, std::size_t component,
                        std::int64_t repetition_tile, RepetitionRange block,
                        std::vector<double>& statistics) const;

  const Catalogue* catalogue_;
  std::unique_ptr<Population> population_;
  /// The model's own population and sample size, if `population_` reduces each sample to one
  /// observation.
  std::unique_ptr<Population> unreduced_population_;
  std::int64_t unreduced_sample_size_ = 0;
  Design design_;
  /// For Role::loss. It is then the design's only statistic.
  std::unique_ptr<Loss> loss_;
  /// The design's only statistic, if it can be computed from one column block of totals at a time.
  const ColumnSum* streamed_statistic_ = nullptr;
  /// Created on first use, if the design has assumed moments.
  mutable std::unique_ptr<Standardizer> standardizer_;
  std::int64_t max_moment_repetitions_ = 8192;
  SampleSet set_;
  std::uint64_t stream_key_ = 0;
  PollCallback* poll_callback_ = nullptr;
  std::vector<Member> sampler_slots_;
  std::vector<Merge> merges_;
  LargeVector<DoubleRow> rows_;
  LargeVector<ExactTotal> merged_;
  Scratch<DoubleRow> strip_;
};

/// The indices of the tiles of 16 repetitions that overlap `block`.
RepetitionRange get_repetition_tiles(RepetitionRange block);

}  // namespace sotto
