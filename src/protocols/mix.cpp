#include "sotto/protocols/mix.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <queue>
#include <stdexcept>
#include <utility>

#include "sotto/protocols/statistics.hpp"
#include "stats/clipped_normal.hpp"

namespace sotto {
namespace {

double compute_information(const Response& response) {
  return response.slope * response.slope / response.variance;
}

/// Rounds `weight` to 20 significant bits, so that weighted counts add exactly and tie identically
/// in every engine.
double round_weight(double weight) {
  int exponent = 0;
  const double fraction = std::frexp(weight, &exponent);
  return std::ldexp(std::round(fraction * 0x1p20), exponent - 20);
}

bool reads_optimal_weights(const Setting& setting) {
  return !setting.listed.empty() && setting.parameters.name("weights", "optimal") == "optimal";
}

/// The likelihood ratio for a signal with N(0, s) coordinates weights the squared score of a column
/// with information I by sI / (1 + sI). Here s is about where a test at level 0.05 has power 0.8:
/// the symmetric Kullback-Leibler divergence, sum (sI)^2 / (2 + 2sI), is (1.645 + 0.842)^2.
std::vector<double> compute_column_weights(std::vector<double> informations) {
  constexpr double kTwiceDivergence = 12.4;
  const double max_information = std::ranges::max(informations);
  // Newton's method from above, on a convex function.
  double s = (kTwiceDivergence + 1) / max_information;
  for (double step = s; step > 1e-3 * s; s -= step) {
    double excess = -kTwiceDivergence;
    double slope = 0;
    for (const double information : informations) {
      const double x = s * information;
      excess += x * x / (1 + x);
      slope += information * x * (2 + x) / ((1 + x) * (1 + x));
    }
    step = excess / slope;
  }
  for (double& value : informations)
    value = value / max_information * ((1 + s * max_information) / (1 + s * value));
  return informations;
}

/// Pairs of accumulated information and column index, the minimum first.
using ColumnQueue =
    std::priority_queue<std::pair<double, std::uint32_t>,
                        std::vector<std::pair<double, std::uint32_t>>, std::greater<>>;

/// Pops from `queue` the columns over which to spread `message_count` messages evenly, each with
/// this `information`: at least `min_count`, and more while that lowers the sum of the columns'
/// squared information.
std::vector<std::uint32_t> pop_least_informed_columns(ColumnQueue& queue, std::int64_t min_count,
                                                      std::int64_t message_count,
                                                      double information) {
  std::vector<std::uint32_t> indices;
  double level = static_cast<double>(message_count) * information / 2;
  while (!queue.empty() && std::ssize(indices) < message_count) {
    const auto [column_information, column] = queue.top();
    if (std::ssize(indices) >= min_count &&
        column_information * static_cast<double>(indices.size()) > level)
      break;
    indices.push_back(column);
    level += column_information;
    queue.pop();
  }
  return indices;
}

}  // namespace

Response compute_noisy_sum_response(std::int64_t sample_size, double clip, double gain,
                                    double noise_variance) {
  const ClippedNormal clipped(0, clip);
  const double variance = clipped.probability_inside * clipped.inside.variance +
                          2 * clipped.probability_below * clip * clip;
  const auto n = static_cast<double>(sample_size);
  return {gain * n * clipped.probability_inside, gain * gain * n * variance + noise_variance};
}

void Mix::WeightedSum::add(const Response& response, double weight, double message_count) {
  centre += message_count * weight * response.centre;
  variance += message_count * weight * weight * response.variance;
  information += message_count * compute_information(response);
}

Mix::Mix(const Setting& setting, std::string_view budget, const Rule& rule)
    : Mix(setting.sites(budget), rule, reads_optimal_weights(setting)) {
  is_two_sided_ = common_.view.kind != View::Kind::norm;
}

Mix::Mix(const Setting& setting, const Channel& channel)
    : Mix(setting.sites(), [&](const Site& /*site*/) { return Contribution{channel}; }, false) {}

Mix::Mix(const std::vector<Site>& sites, const Rule& rule, bool is_weighted) {
  for (const Site& site : sites) {
    auto [channel, response, budget] = rule(site);
    Group& group = groups_.emplace_back(Group{site.machines, site.samples, budget});
    responses_.push_back(response);
    if (!channel.mechanism) continue;
    if (common_.mechanism && common_.view.kind != channel.view.kind) {
      throw std::logic_error("the views of a Mix must all have the same View::kind");
    }
    if (!common_.mechanism || channel.view.columns > common_.view.columns) common_ = channel;
    group.channels.push_back(std::move(channel));
  }
  if (!common_.mechanism)
    throw std::logic_error(
        "a Mix needs a Contribution whose channel has a mechanism, but no site has one");
  if (has_single_group()) {
    sum_.add(responses_[0], 1, static_cast<double>(sites[0].machines * common_.view.per_machine));
    return;
  }
  compute_weights(is_weighted);
  assign_coordinates();
  for (const WeightedSum& column : columns_) {
    column_weights_.push_back(is_weighted ? column.information : (column.variance > 0 ? 1 : 0));
  }
  if (is_weighted) column_weights_ = compute_column_weights(std::move(column_weights_));
}

void Mix::compute_weights(bool is_weighted) {
  const auto get_optimal_weight = [&](std::size_t i) {
    return responses_[i].slope / responses_[i].variance;
  };
  double max_weight = 0;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (!groups_[i].channels.empty()) max_weight = std::max(max_weight, get_optimal_weight(i));
  }
  if (!(max_weight > 0))
    throw std::logic_error(
        std::format("a Mix needs a Response with slope / variance > 0, but the maximum is {}",
                    format_number(max_weight)));
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Group& group = groups_[i];
    if (group.channels.empty()) continue;
    group.weights = {is_weighted ? round_weight(get_optimal_weight(i) / max_weight) : 1};
    sum_.add(responses_[i], group.weights[0],
             static_cast<double>(group.machines * group.channels[0].view.per_machine));
  }
}

// The most informative messages are assigned first, and the others even out the columns.
void Mix::assign_coordinates() {
  const std::int64_t columns = common_.view.columns;
  WeightedSum full_width_sum;
  std::vector<std::pair<double, std::size_t>> assignment_order;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    const Group& group = groups_[i];
    if (group.channels.empty()) continue;
    if (group.channels[0].view.per_machine == columns) {
      full_width_sum.add(responses_[i], group.weights[0], static_cast<double>(group.machines));
    } else {
      assignment_order.emplace_back(-compute_information(responses_[i]), i);
    }
  }
  columns_.assign(columns, full_width_sum);
  if (assignment_order.empty()) return;
  std::ranges::sort(assignment_order);
  ColumnQueue queue;
  for (std::uint32_t column = 0; column < columns; ++column) {
    queue.emplace(full_width_sum.information, column);
  }
  for (const auto& [order, i] : assignment_order) {
    Group& group = groups_[i];
    View& view = group.channels[0].view;
    view.coordinate_indices = std::make_shared<const std::vector<std::uint32_t>>(
        pop_least_informed_columns(queue, view.per_machine, group.machines * view.per_machine,
                                   compute_information(responses_[i])));
    view.columns = std::ssize(*view.coordinate_indices);
    for (std::int64_t local_index = 0;
         const std::uint32_t column_index : *view.coordinate_indices) {
      columns_[column_index].add(
          responses_[i], group.weights[0],
          static_cast<double>(view.count_contributors(local_index++, group.machines)));
      queue.emplace(columns_[column_index].information, column_index);
    }
  }
}

bool Mix::has_equal_weights() const {
  return std::ranges::all_of(
      groups_, [](const Group& group) { return group.weights.empty() || group.weights[0] == 1; });
}

bool Mix::has_equal_column_weights() const {
  return std::ranges::all_of(column_weights_,
                             [](double value) { return value == 0 || value == 1; });
}

Statistic Mix::squares() const {
  if (has_single_group()) {
    return make_normalised_squares(common_.view, groups_[0].machines, responses_[0].centre);
  }
  struct SquareTerms {
    std::vector<double> centres;
    std::vector<double> weights;
  };
  const auto terms = std::make_shared<SquareTerms>();
  terms->centres.reserve(columns_.size());
  terms->weights.reserve(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const WeightedSum& column = columns_[i];
    terms->centres.push_back(column.centre);
    terms->weights.push_back(column.variance > 0 ? column_weights_[i] / column.variance : 0);
  }
  const auto compute = [terms](std::span<const DoubleRow> totals) {
    DoubleRow sum{};
    for (std::size_t i = 0; i < terms->centres.size(); ++i) {
      const auto term = [centre = terms->centres[i], weight = terms->weights[i]](double total) {
        return weight * (total - centre) * (total - centre);
      };
      sum += lanewise(term, totals[i]);
    }
    return sum;
  };
  return {compute, [terms] {
            return describe_sum_of_squares(Description::make_vector(terms->centres),
                                           Description::make_vector(terms->weights));
          }};
}

Statistic Mix::distance() const {
  return distance_from(sum_.centre);
}

AssumedMoments Mix::get_assumed_moments(std::size_t first_total) const {
  AssumedMoments assumed{first_total, common_, {}};
  if (common_.totals() == 1) {
    assumed.get_moments = [sum = sum_](std::size_t) {
      return AssumedMoments::Moments{sum.centre, sum.variance};
    };
  } else if (has_single_group()) {
    assumed.get_moments = [view = common_.view, machine_count = groups_[0].machines,
                           response = responses_[0]](std::size_t index) {
      const auto count = static_cast<double>(
          view.count_contributors(static_cast<std::int64_t>(index), machine_count));
      return AssumedMoments::Moments{count * response.centre, count * response.variance};
    };
  } else {
    assumed.get_moments = [columns = columns_](std::size_t index) {
      return AssumedMoments::Moments{columns[index].centre, columns[index].variance};
    };
  }
  return assumed;
}

std::string Mix::format_description() const {
  std::int64_t min_count = common_.view.columns;
  std::int64_t max_count = 1;
  double min_weight = 1;
  for (const Group& group : groups_) {
    min_count = std::min(min_count, group.channels.at(0).view.per_machine);
    max_count = std::max(max_count, group.channels[0].view.per_machine);
    min_weight = std::min(min_weight, group.weights[0]);
  }
  std::string summary = std::format("{} kinds of machine, ", groups_.size());
  summary += min_weight == 1 ? "equal weights" : std::format("weights {:.3g} to 1", min_weight);
  if (min_count == common_.view.columns) return summary;
  return summary +
         std::format(", each on {}{} of {} {}", min_count,
                     max_count > min_count ? std::format(" to {}", max_count) : "",
                     common_.view.columns,
                     common_.view.kind == View::Kind::rotated ? "directions" : "coordinates");
}

Design Mix::design(Statistic statistic) const {
  Design design{groups_, {std::move(statistic)}};
  if (is_two_sided_) design.assumed_moments = {get_assumed_moments(0)};
  if (has_single_group()) return design;
  design.description = format_description();
  design.common = {common_};
  return design;
}

void Mix::add_to(Design& design, Statistic statistic) const {
  std::size_t first_total = has_single_group() ? design.groups[0].totals() : 0;
  for (const Channel& channel : design.common) first_total += channel.totals();
  for (Statistic& part : design.parts) part = make_slice_statistic(0, first_total, std::move(part));
  design.parts.push_back(make_slice_statistic(first_total, common_.totals(), std::move(statistic)));
  if (is_two_sided_) design.assumed_moments.push_back(get_assumed_moments(first_total));
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (groups_[i].channels.empty()) continue;
    Group& group = design.groups.at(i);
    if (group.channels.size() < design.common.size()) {
      throw std::logic_error(
          std::format("Mix::add_to cannot add a channel to group {}, which sends only {} of the "
                      "design's {} channels",
                      i, group.channels.size(), design.common.size()));
    }
    group.channels.push_back(groups_[i].channels[0]);
    if (!has_single_group()) group.weights.push_back(groups_[i].weights[0]);
  }
  if (!has_single_group()) design.common.push_back(common_);
}

}  // namespace sotto
