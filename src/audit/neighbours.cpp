#include "audit/neighbours.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

namespace sotto::audit {
namespace {

/// Values above the largest clip, and below the smallest.
constexpr double kLargeValue = 1e12;
constexpr double kSmallValue = 0x1p-24;
/// The approximate number of sources that the search for decision boundaries creates per direction.
constexpr double kSourcesPerSearch = 300;

/// Transcripts from the same noise every time, so that they differ only through the sample.
std::vector<DoubleRow> draw_with_fixed_noise(const AuditTarget& target,
                                             const TranscriptSource& source) {
  std::vector<DoubleRow> rows(target.get_message_count());
  Stream noise({}, Purpose::noise);
  source.draw(noise, rows);
  return rows;
}

/// The first feature, or message, and the sum of all of them, under each lane's shared randomness.
std::pair<DoubleRow, DoubleRow> compute_response(AuditTarget& target,
                                                 const CollinearSample& sample) {
  const std::vector<TranscriptSource> sources =
      target.make_sources(std::vector(target.get_lane_count(), sample));
  std::pair<DoubleRow, DoubleRow> sums{};
  for (std::size_t lane = 0; lane < sources.size(); ++lane) {
    std::vector<double> outputs;
    for (const auto& features : sources[lane].features) {
      outputs.append_range(features);
    }
    if (outputs.empty()) {
      for (const DoubleRow& row : draw_with_fixed_noise(target, sources[lane]))
        outputs.push_back(row[0]);
    }
    sums.first[lane] = outputs.front();
    for (const double output : outputs) sums.second[lane] += output;
  }
  return sums;
}

/// The gradients of the response at the zero sample, scaled so that the first has length 1.
std::vector<Direction> find_gradient_directions(AuditTarget& target, std::size_t dimension) {
  Direction axis{"", std::vector<FloatRow>(dimension)};
  const auto [first_at_zero, all_at_zero] = compute_response(target, {.direction = &axis});
  std::vector<DoubleRow> first;
  std::vector<DoubleRow> all;
  DoubleRow squares{};
  for (FloatRow& coordinate : axis.coordinates) {
    coordinate = FloatRow::all(1);
    const auto moved = compute_response(target, {.direction = &axis, .last = kSmallValue});
    coordinate = FloatRow{};
    first.push_back(lanewise(std::minus(), moved.first, first_at_zero));
    all.push_back(lanewise(std::minus(), moved.second, all_at_zero));
    squares += lanewise([](double x) { return x * x; }, first.back());
  }
  if (!std::isnormal(squares[0])) return {};
  const auto normalize = [](double x, double square) {
    return square > 0 ? x / std::sqrt(square) : 0;
  };
  std::vector<Direction> result{{"all that it reads", {}}, {"the first that it reads", {}}};
  for (std::size_t i = 0; i < dimension; ++i) {
    result[0].coordinates.push_back(to_float(lanewise(normalize, all[i], squares)));
    result[1].coordinates.push_back(to_float(lanewise(normalize, first[i], squares)));
  }
  return result;
}

using Path = std::function<CollinearSample(double)>;

/// The change in the transcripts between consecutive `points` of `path`.
std::vector<double> measure_changes(AuditTarget& target, const Path& path,
                                    const std::vector<double>& points) {
  std::vector<CollinearSample> samples(points.size());
  std::ranges::transform(points, samples.begin(), path);
  std::vector<double> changes;
  std::vector<DoubleRow> previous;
  for (const TranscriptSource& source : target.make_sources(samples)) {
    std::vector<DoubleRow> current = draw_with_fixed_noise(target, source);
    double change = 0;
    for (std::size_t i = 0; i < previous.size(); ++i) {
      for (const double step : lanewise(std::minus(), current[i], previous[i]))
        change += std::abs(step);
    }
    if (!previous.empty()) changes.push_back(std::isnan(change) ? kUnlimited : change);
    previous = std::move(current);
  }
  return changes;
}

/// Shrinks the interval [`low`, `high`] of `path` by `shrink_factor`, around the largest change.
/// Returns its lower end.
double find_steepest_point(AuditTarget& target, const Path& path, double low, double high,
                           double shrink_factor) {
  constexpr double kSteps = kLanes - 1;
  for (; shrink_factor > 1; shrink_factor /= kSteps) {
    std::vector<double> points(kLanes);
    for (std::size_t i = 0; i < kLanes; ++i) {
      points[i] = std::lerp(low, high, static_cast<double>(i) / kSteps);
    }
    const std::vector<double> changes = measure_changes(target, path, points);
    const auto largest = std::ranges::max_element(changes) - changes.begin();
    low = points[largest];
    high = points[largest + 1];
  }
  return low;
}

/// Samples at which one more step changes the transcript most: the decision boundaries of a vote.
std::vector<CollinearSample> find_decision_boundaries(AuditTarget& target,
                                                      const CollinearSample& zero,
                                                      std::int64_t observation_count) {
  const auto n = static_cast<double>(observation_count);
  const Path scale_all = [&](double level) {
    return CollinearSample{zero.direction, level, 0, level, zero.machine};
  };
  std::vector<double> levels{0};
  for (int power = -22; power <= 22; power += 2) {
    levels.push_back(std::ldexp(1, power));
    levels.push_back(-std::ldexp(1, power));
  }
  std::ranges::sort(levels);
  std::vector<double> changes = measure_changes(target, scale_all, levels);
  std::vector<CollinearSample> result;
  for (int remaining = 2; remaining > 0; --remaining) {
    const auto largest = std::ranges::max_element(changes) - changes.begin();
    if (std::exchange(changes[largest], 0) == 0) break;
    result.push_back(scale_all(
        find_steepest_point(target, scale_all, levels[largest], levels[largest + 1], 64 * n)));
  }
  // Negating the observations one by one visits every count of signs.
  const Path negate_first = [&](double count) {
    const auto negated_count = static_cast<std::int64_t>(count);
    return CollinearSample{zero.direction, kLargeValue, negated_count,
                           negated_count < observation_count ? kLargeValue : -kLargeValue,
                           zero.machine};
  };
  result.push_back(negate_first(find_steepest_point(target, negate_first, 0, n, 2 * n)));
  result.back().last = 0;
  return result;
}

std::string describe(const CollinearSample& first, const CollinearSample& second,
                     std::int64_t observation_count) {
  std::string description =
      std::format("{:.4g} or {:.4g} along {}", first.last, second.last, first.direction->name);
  if (observation_count > 1) description += std::format("; the rest at {:.4g}", first.rest);
  if (first.negated_count > 0) description += std::format(" but {} negated", first.negated_count);
  if (first.machine > 0) description += std::format("; machine {}", first.machine);
  return description;
}

}  // namespace

std::vector<Direction> list_candidate_directions(AuditTarget& target, std::int64_t dimension,
                                                 double max_cost) {
  std::vector<Direction> directions{{"every coordinate", std::vector(dimension, FloatRow::all(1))}};
  if (dimension == 1) return directions;
  directions.push_back({"coordinate 0", std::vector<FloatRow>(dimension)});
  directions.back().coordinates[0] = FloatRow::all(1);
  if (static_cast<double>(dimension * target.get_lane_count()) * target.estimate_source_cost() <=
      max_cost) {
    std::ranges::move(find_gradient_directions(target, dimension), std::back_inserter(directions));
  }
  return directions;
}

std::vector<Neighbours> list_candidate_neighbours(AuditTarget& target, const Group& group,
                                                  const std::vector<Direction>& directions,
                                                  double max_cost) {
  std::vector<CollinearSample> centres;
  centres.reserve(directions.size());
  for (const Direction& direction : directions) centres.push_back({.direction = &direction});
  // Only a plain encoder can treat machines differently.
  if (group.encoder && group.machines > 1) {
    centres.push_back({.direction = directions.data(), .machine = group.machines - 1});
  }
  const bool is_search_affordable =
      kSourcesPerSearch * static_cast<double>(centres.size()) * target.estimate_source_cost() <=
      max_cost;
  for (const CollinearSample& zero : std::vector(centres)) {
    if (!is_search_affordable) break;
    centres.push_back({zero.direction, 1 << 12, 0, 0, zero.machine});
    centres.append_range(find_decision_boundaries(target, zero, group.samples));
  }

  std::vector<CollinearSample> firsts;
  std::vector<CollinearSample> seconds;
  for (const CollinearSample& centre : centres) {
    for (const auto& [up, down] :
         {std::pair{kLargeValue, kLargeValue}, {kLargeValue, 0.0}, {4.0, 4.0}, {0.5, 0.5}}) {
      firsts.push_back(centre);
      firsts.back().last += up;
      seconds.push_back(centre);
      seconds.back().last -= down;
    }
  }
  std::vector<TranscriptSource> first_sources = target.make_sources(firsts);
  std::vector<TranscriptSource> second_sources = target.make_sources(seconds);
  std::vector<Neighbours> pairs;
  pairs.reserve(firsts.size());
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    pairs.push_back({std::move(first_sources[i]), std::move(second_sources[i]),
                     describe(firsts[i], seconds[i], group.samples)});
  }
  return pairs;
}

}  // namespace sotto::audit
