#include "protocols/tuned/families.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "stats/distributions.hpp"

namespace sotto::tuned {
namespace {

BaselineConfig find_baseline_config(const MachineGroup& group, Method method,
                                    std::int64_t dimension) {
  BaselineConfig best;
  for (std::int64_t requested_count = 1;;
       requested_count = std::min(requested_count + 1 + requested_count / 4, dimension)) {
    const CandidateEncoderPointer encoder =
        group.make_coordinate_encoder(method, requested_count, dimension, 1);
    const Response response = group.compute_response(*encoder, View::Kind::coordinates);
    const double information =
        response.slope * response.slope / response.variance * encoder->feature_count();
    if (information > best.information) best = {method, encoder->feature_count(), information};
    if (requested_count == dimension || information < best.information / 2) return best;
  }
}

/// Returns one list for each method that all groups support and, if the groups' best methods
/// differ, one with each group's best.
std::vector<std::vector<BaselineConfig>> list_baseline_configs(const Problem& problem) {
  using enum Method;
  const std::vector<MachineGroup>& groups = problem.groups;
  std::vector<std::vector<BaselineConfig>> choices;
  std::vector<BaselineConfig> best(groups.size());
  for (const Method method : {quantiser, vote, laplace, gaussian}) {
    std::vector<BaselineConfig> baselines;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (!groups[i].supports_method(method)) continue;
      baselines.push_back(find_baseline_config(groups[i], method, problem.dimension));
      if (baselines.back().information > best[i].information * (1 + 1e-6))
        best[i] = baselines.back();
    }
    if (baselines.size() == groups.size()) choices.push_back(std::move(baselines));
  }
  if (std::ranges::count(best, best.front().method, &BaselineConfig::method) < std::ssize(best)) {
    choices.push_back(std::move(best));
  }
  return choices;
}

// Many machines do best with cuts about the median, and one machine with a cut at the level.
Family make_norm_family(const Problem& problem, int levels) {
  const double max_log_scale = levels > 2 ? 2 : 0;
  const double alpha_score = std::max(-normal_quantile(problem.alpha), 0.0);
  return {levels > 2 ? "norm-levels" : "norm-bit",
          View::Kind::norm,
          problem.dimension,
          {0, -1, -max_log_scale},
          {0, alpha_score + 2, max_log_scale},
          {{0, 0, 0}, {0, alpha_score, 0}},
          levels};
}

std::string make_family_name(View::Kind kind, const std::vector<BaselineConfig>& baselines) {
  const Method method = baselines.front().method;
  const bool is_uniform =
      std::ranges::count(baselines, method, &BaselineConfig::method) == std::ssize(baselines);
  return std::format("{}-{}", kind == View::Kind::rotated ? "rotated" : "coordinates",
                     is_uniform ? kMethodNames.at(std::to_underlying(method)) : "mixed");
}

Family make_coordinate_family(const Problem& problem, View::Kind kind,
                              std::vector<BaselineConfig> baselines) {
  double machines = 0;
  double message_count = 0;
  for (std::size_t i = 0; i < baselines.size(); ++i) {
    machines += problem.groups[i].machines();
    message_count += problem.groups[i].machines() * baselines[i].feature_count;
  }
  const double log_dimension = std::log(problem.dimension);
  Family family{make_family_name(kind, baselines),
                kind,
                problem.dimension,
                {log_dimension, -log_dimension, -3},
                {log_dimension, log_dimension, 7},
                {},
                0,
                std::move(baselines)};
  if (kind == View::Kind::rotated) {
    // About 5 directions are optimal for small signals, and 1 if machines have little information.
    family.low[0] = 0;
    family.starts = {
        {std::min(log_dimension, std::log(std::max(message_count / machines, 5.0))), 0, 0}, {}};
  } else {
    // A spike requires a contributor for every coordinate, and possibly a large clip.
    const double covering = std::max(log_dimension - std::log(message_count), 0.0);
    family.starts = {{log_dimension, covering, 0}, {log_dimension, covering, 2}};
  }
  return family;
}

}  // namespace

Candidate Family::make_candidate(const Point& point, const std::vector<MachineGroup>& groups,
                                 std::span<const std::size_t> classes) const {
  Candidate result{kind, std::llround(std::exp(point[0])), {}};
  const double scale_factor = std::exp(point[2]);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (kind == View::Kind::norm) {
      result.encoders.push_back(
          groups[i].make_norm_encoder(dimension, levels, point[1], scale_factor));
      continue;
    }
    const BaselineConfig& baseline = baselines[classes.empty() ? i : classes[i]];
    const double requested_count =
        std::exp(point[1]) * std::min(baseline.feature_count, result.columns);
    result.encoders.push_back(groups[i].make_coordinate_encoder(
        baseline.method, std::clamp<std::int64_t>(std::llround(requested_count), 1, result.columns),
        result.columns, scale_factor));
  }
  return result;
}

std::vector<Family> make_families(const Problem& problem) {
  // 16 levels keep 99% of the norm's information; a larger budget is better spent on coordinates.
  constexpr int kMaxNormLevels = 16;
  const auto supports_multiple_levels = [&](const MachineGroup& group) {
    return group.make_norm_encoder(problem.dimension, kMaxNormLevels, 0, 1)->centre() > 0.5;
  };
  std::vector<Family> families{make_norm_family(problem, 2)};
  if (std::ranges::any_of(problem.groups, supports_multiple_levels)) {
    families.push_back(make_norm_family(problem, kMaxNormLevels));
  }
  for (const std::vector<BaselineConfig>& baselines : list_baseline_configs(problem)) {
    families.push_back(make_coordinate_family(problem, View::Kind::coordinates, baselines));
    if (problem.shares_randomness && problem.dimension > 1) {
      families.push_back(make_coordinate_family(problem, View::Kind::rotated, baselines));
    }
  }
  if (problem.variant.family != kBestFamily) {
    std::erase_if(families,
                  [&](const Family& family) { return family.name != problem.variant.family; });
  }
  return families;
}

}  // namespace sotto::tuned
