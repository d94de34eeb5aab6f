#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// The null moments of one message, and the sensitivity of its mean to a small signal.
struct Response {
  /// The derivative of the mean with respect to the signal's coordinate or, for a sign-invariant
  /// message, its square. Slopes may share any constant factor.
  double slope = 1;
  /// The variance under the null.
  double variance = 1;
  /// The mean under the null.
  double centre = 0;
};

/// Returns the Response of `gain` * (the sum of `sample_size` normal observations, each clipped to
/// [-`clip`, `clip`]) + noise of variance `noise_variance`.
Response compute_noisy_sum_response(std::int64_t sample_size, double clip, double gain,
                                    double noise_variance);

/// The encoding of each machine of a Site.
struct Contribution {
  /// Without a mechanism the site sends nothing, which only Mix::add_to() supports.
  Channel channel;
  /// Determines the messages' weight.
  Response response{};
  /// The limit per machine.
  Budget budget{};
};

/// Combines one channel over machines that may be unequal. Each message is weighted by slope /
/// variance, and all add to one set of totals, with as many columns as the widest view. Machines
/// with fewer messages are assigned the columns with the least information. All views must have the
/// same kind, and all mechanisms the same reduction. With a single machine group it equals
/// Setting::design(), at no extra cost.
class Mix {
 public:
  /// Returns the encoding of a site's machines.
  using Rule = std::function<Contribution(const Site&)>;

  /// Applies `rule` to each of `setting.sites(budget)`. Construct a mechanism that holds a lookup
  /// table once, outside `rule`.
  Mix(const Setting& setting, std::string_view budget, const Rule& rule);
  /// For an unweighted method: every machine of `setting` sends `channel`.
  Mix(const Setting& setting, const Channel& channel);

  /// Returns the design that tests `statistic`. Unless the view is a norm, its totals are mapped to
  /// the null moments of their Responses on any data.
  [[nodiscard]] Design design(Statistic statistic) const;
  /// Appends this channel and the component `statistic` to `design`, which must come from a Mix of
  /// the same sites.
  void add_to(Design& design, Statistic statistic) const;

  /// Returns the sum of the columns' squared z-scores, weighted by their information. With a single
  /// machine group it is make_normalised_squares(), which omits the variance.
  [[nodiscard]] Statistic squares() const;
  /// Returns the absolute deviation of the only total from its null mean.
  [[nodiscard]] Statistic distance() const;

  /// Returns the totals' null moments according to the Responses.
  /// \param first_total The index of this channel's first total in the design.
  [[nodiscard]] AssumedMoments get_assumed_moments(std::size_t first_total) const;

  /// Returns whether all machines are identical.
  [[nodiscard]] bool has_single_group() const { return groups_.size() == 1; }
  /// Returns whether every message has weight 1.
  [[nodiscard]] bool has_equal_weights() const;
  /// Returns whether squares() weights equally all columns that have a contributor.
  [[nodiscard]] bool has_equal_column_weights() const;
  /// Returns the null variance of the sum of all weighted messages.
  [[nodiscard]] double variance() const { return sum_.variance; }

 private:
  /// The null moments and the information of a sum of weighted messages.
  struct WeightedSum {
    double centre = 0;
    double variance = 0;
    double information = 0;

    void add(const Response& response, double weight, double message_count);
  };

  Mix(const std::vector<Site>& sites, const Rule& rule, bool is_weighted);
  void compute_weights(bool is_weighted);
  void assign_coordinates();
  [[nodiscard]] std::string format_description() const;

  /// One group per site, with at most one channel.
  std::vector<Group> groups_;
  std::vector<Response> responses_;
  Channel common_;
  /// False for a norm, whose test is usually one-sided, and where no Response was given.
  bool is_two_sided_ = false;
  WeightedSum sum_;
  std::vector<WeightedSum> columns_;
  /// The weight of each column's squared z-score, at most 1.
  std::vector<double> column_weights_;
};

}  // namespace sotto
