#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sotto/protocols/mechanism.hpp"
#include "sotto/protocols/sites.hpp"
#include "sotto/stats/null_law.hpp"

namespace sotto {

struct Encoder;
struct SymbolChannel;
struct SymbolSetting;

/// One component of a transcript: a mechanism applied to the features of a view.
struct Channel {
  /// The features that a machine computes from its sample.
  View view;
  /// Encodes each feature as a message.
  MechanismPointer mechanism;

  /// Returns the number of totals: one per column, or 1 if the mechanism sums its messages.
  [[nodiscard]] std::size_t totals() const;
  /// Returns the bits and privacy that one machine spends on this channel.
  [[nodiscard]] Budget spent() const;
};

/// A set of identical machines. Exactly one of `channels`, `encoder` and `symbols` is set.
struct Group {
  /// The number of machines.
  std::int64_t machines = 1;
  /// The sample size of each machine.
  std::int64_t samples = 1;
  /// The limit per machine; see Design::check_budgets().
  Budget budget{};
  /// The channels that each machine computes from its one sample.
  std::vector<Channel> channels{};
  /// A custom encoder.
  std::shared_ptr<const Encoder> encoder{};
  /// Optional, for several channels: returns a sampler of all their totals, given the distribution
  /// of the first channel's features on as many columns as the widest channel has.
  std::function<std::optional<AggregateSampler>(FeatureDistribution&)> make_joint_sampler{};
  /// The multiplier of each channel's sums, if Design::common is not empty.
  std::vector<double> weights{};
  /// For discrete data: the channel that is applied to each observed symbol.
  std::shared_ptr<const SymbolChannel> symbols{};

  /// Returns the number of totals to which the group contributes.
  [[nodiscard]] std::size_t totals() const;
  /// Returns the bits and privacy that one machine spends, by basic composition.
  [[nodiscard]] Budget spent() const;
};

/// Maps `totals`, ordered by group and then by channel, to a test statistic that rejects when
/// large.
using Statistic = DescribedFunction<DoubleRow(std::span<const DoubleRow> totals)>;

/// Writes `estimate` of the model's estimand from `totals`, which are ordered as for a Statistic.
using Estimator =
    DescribedFunction<void(std::span<const DoubleRow> totals, std::span<DoubleRow> estimate)>;

/// The null moments of one channel's totals that a two-sided statistic assumes. On data that are
/// not Gaussian, the engine maps the true moments to these before it computes the statistic.
struct AssumedMoments {
  /// The null mean and variance of one total.
  struct Moments {
    double mean;
    double variance;
  };

  /// The index of the channel's first total among all totals.
  std::size_t first_total = 0;
  /// The channel whose totals these are.
  Channel channel;
  /// Returns the moments of the channel's total `index`. Variances may share any constant factor.
  std::function<Moments(std::size_t index)> get_moments;
};

/// A protocol's encoders, test and estimator for one cell.
struct Design {
  /// The machines and their encodings.
  std::vector<Group> groups;
  /// The component statistics, which are combined by their minimum p-value. Empty for a protocol
  /// that only estimates.
  std::vector<Statistic> parts;
  /// The exact test for N(0, I) data, if known. On other data the threshold is simulated.
  RuleForLevel normal_null{};
  /// The rejection rule of a protocol that is not calibrated.
  RuleForLevel fixed_threshold{};
  /// The protocol's choices that its parameters do not determine, for the results.
  std::string description{};
  /// If not empty, the groups share their totals: channel k of each group adds to the totals of
  /// `common[k]`, at its view's `coordinate_indices`. Mix builds such designs.
  std::vector<Channel> common{};
  /// Empty for a protocol that only tests.
  Estimator estimator{};
  /// Optional: passes the `shared` random stream to the server before `parts` or `estimator` run.
  std::function<void(const Stream& shared)> share{};
  /// One entry for each channel whose statistic assumes null moments.
  std::vector<AssumedMoments> assumed_moments{};

  /// Returns the maximum over all machines of the bits, epsilon and delta spent.
  [[nodiscard]] Budget spent() const;
  /// \throws Skip if a group spends more than its `budget`.
  void check_budgets() const;
};

/// The input of Protocol::plan.
struct Setting {
  /// The cell's values. The keys that are read identify its sample sets.
  Parameters& parameters;
  /// The dimension d of one observation.
  std::int64_t dimension;
  /// The distinct rows of `machines_file`; empty without that key.
  std::vector<MachineRow> listed = read_machines_file(parameters);
  /// Whether the design's estimator is requested instead of its test.
  bool estimates = false;
  /// Whether privacy is user-level: each machine's sample is reduced to one observation, its Z.
  bool is_user_level = false;

  /// Returns the number of machines m.
  [[nodiscard]] std::int64_t machines() const { return parameters.count("machines"); }
  /// Returns the sample size n. A protocol for unequal machines uses sites() or a Mix instead.
  /// \throws Skip if machines differ in sample size; so does reading `bits` or `epsilon`, if they
  ///   differ in that.
  [[nodiscard]] std::int64_t samples() const {
    return is_user_level ? 1 : parameters.count("samples");
  }
  /// Returns the sum of all machines' sample sizes.
  [[nodiscard]] double total_samples() const;
  /// Returns the machines, grouped and sorted by sample size and then budget. Without
  /// `machines_file` there is one group.
  /// \param budget The budget's key: "bits", "epsilon", or empty for none.
  [[nodiscard]] std::vector<Site> sites(std::string_view budget = {}) const;

  /// Returns a view that assigns `per_machine` coordinates to each machine, round-robin. Unassigned
  /// coordinates have no column.
  [[nodiscard]] View dealt(std::int64_t per_machine) const;
  /// Returns the design in which every machine sends `channel` within `budget`, and the server
  /// tests `statistic`.
  [[nodiscard]] Design design(Channel channel, Statistic statistic, Budget budget = {}) const;
};

/// A protocol in the catalogue.
struct Protocol {
  /// The value of the key `protocol` that selects it.
  std::string name;
  /// One line for `sotto list`.
  std::string description;
  /// The keys that it may read, besides `machines` and `samples`.
  std::vector<std::string> keys;
  /// Returns a cell's design, or throws Skip if the cell is infeasible. Empty for a protocol that
  /// takes only symbols.
  std::function<Design(const Setting&)> plan;
  /// The plan for discrete data. If empty, `plan` gets each machine's root-transformed counts.
  std::function<Design(const SymbolSetting&)> plan_for_symbols{};
  /// For a protocol that is tuned by simulation on data that are not Gaussian: the choices to try
  /// first if `neighbour_of` is empty, and otherwise the choices next to that one. A choice is
  /// "PROTOCOL KEY=NUMBER ...", or a string with a colon that `plan` finds under kDesignChoiceKey.
  std::function<std::vector<std::string>(std::string_view neighbour_of)> list_choices{};
};

/// Records a tuned protocol's choice, so that a sample set is planned again without a search.
inline constexpr const char* kDesignChoiceKey = "design_choice";

}  // namespace sotto
