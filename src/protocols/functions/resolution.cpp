// How many coefficients, and how many levels, a protocol needs for a function.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <optional>

#include "core/interval.hpp"
#include "protocols/approximate_power.hpp"
#include "protocols/functions.hpp"
#include "protocols/functions/shares.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// The relative precision of a dimension.
constexpr double kDimensionPrecision = 0.01;
/// Truncating the signal costs more than a few spare coefficients, so the approximate boundary
/// rho^2 is multiplied by this factor.
constexpr double kBoundaryMargin = 0.9;

/// Finds the minimum dimension that covers the least favourable signal at a protocol's detection
/// boundary. The boundary is proportional to the protocol's rate, so the dimension is proportional
/// to rate^(-1/s).
class DimensionSearch {
 public:
  DimensionSearch(const Protocol& protocol, Parameters& parameters, std::int64_t max_dimension,
                  bool is_user_level)
      : protocol_(&protocol),
        parameters_(parameters.given()),
        max_dimension_(max_dimension),
        is_user_level_(is_user_level),
        alpha_(parameters_.real("alpha")),
        power_(parameters.get_untracked("target_power").value_or(0.8)),
        radius_(parameters.get_untracked("radius").value_or(SobolevBall().radius)) {
    if (power_ <= alpha_) power_ = (1 + alpha_) / 2;
  }

  /// Returns the dimension for the finest of `level_count` levels if `is_finest`, and otherwise for
  /// the coarsest; kMaxDimension + 1 if kMaxDimension is insufficient. Uses a bracketed secant
  /// method on logarithms.
  std::int64_t find_min_dimension(double smoothness, std::int64_t level_count, bool is_finest) {
    const SobolevBall ball{smoothness, radius_};
    const auto upper_limit = static_cast<double>(std::min(max_dimension_, kMaxDimension));
    double insufficient = 0;
    double sufficient = upper_limit + 1;
    std::optional<Skip> skip_reason;
    std::optional<std::pair<double, double>> previous;
    for (double trial_dimension = std::min(upper_limit, 16.0);
         insufficient < upper_limit && sufficient > (1 + kDimensionPrecision) * insufficient + 1;) {
      double next = 0;
      try {
        const double excess =
            compute_log_excess(ball, std::llround(trial_dimension), level_count, is_finest);
        if (excess <= 0) skip_reason.reset();
        (excess > 0 ? insufficient : sufficient) = trial_dimension;
        const double slope =
            previous ? (excess - previous->second) / std::log(trial_dimension / previous->first)
                     : -1 - 0.5 / smoothness;
        previous = {trial_dimension, excess};
        // A little past the root, so that the bracket closes from both sides.
        const double root = trial_dimension * std::exp(-excess / std::min(slope, -1.0));
        next = excess > 0 ? std::ceil(root * (1 + kDimensionPrecision / 3))
                          : std::floor(root * (1 - kDimensionPrecision / 3));
      } catch (const Skip& reason) {
        skip_reason = reason;
        sufficient = trial_dimension;
      }
      trial_dimension = std::min(next, upper_limit);
      if (trial_dimension <= insufficient || trial_dimension >= sufficient)
        trial_dimension = std::round(std::sqrt((insufficient + 0.5) * sufficient));
      trial_dimension = std::max(insufficient + 1, std::min(trial_dimension, sufficient - 1));
    }
    // If the protocol or the sample size allows no more coefficients, use the maximum that it
    // allows.
    if (skip_reason && insufficient == 0) throw Skip(*skip_reason);
    return std::min<std::int64_t>(std::llround(skip_reason ? insufficient : sufficient),
                                  max_dimension_);
  }

 private:
  /// Returns ln(the highest frequency of the least favourable signal at the boundary /
  /// `dimension`).
  double compute_log_excess(const SobolevBall& ball, std::int64_t dimension,
                            std::int64_t level_count, bool is_finest) {
    const Setting setting{
        .parameters = parameters_, .dimension = dimension, .is_user_level = is_user_level_};
    const std::vector<LevelAllocation> allocations =
        allocate_level_budgets(*protocol_, setting, level_count);
    const LevelPlan plan(*protocol_, (is_finest ? allocations.back() : allocations.front()).values,
                         dimension, is_user_level_);
    double boundary =
        kBoundaryMargin * ApproximatePower(plan.design, dimension).boundary(alpha_, power_);
    if (is_user_level_) boundary /= parameters_.real("samples");
    const auto support_end = static_cast<double>(ball.find_max_frequency(std::sqrt(boundary)));
    return std::log(std::max(support_end, 0.5) / static_cast<double>(dimension));
  }

  const Protocol* protocol_;
  /// A copy, so that a set is keyed by the dimension and not by what chose it.
  Parameters parameters_;
  std::int64_t max_dimension_;
  bool is_user_level_;
  double alpha_;
  double power_;
  double radius_;
};

std::int64_t get_min_sample_size(const Parameters& parameters) {
  Parameters copy(parameters.given());
  const Setting setting{.parameters = copy, .dimension = 1};
  return setting.listed.empty() ? setting.samples() : setting.sites().front().samples;
}

}  // namespace

Resolution read_resolution(const Protocol& protocol, Parameters& parameters,
                           const FunctionPopulation& population, bool is_user_level) {
  const std::int64_t max_dimension =
      population.get_max_coefficients(get_min_sample_size(parameters));
  std::optional<Interval> range;
  if (parameters.has("smoothness_range")) range = Interval::of(parameters.name("smoothness_range"));
  std::optional<DimensionSearch> search;
  const auto get_dimension = [&](std::int64_t level_count, bool is_finest) {
    if (is_finest && parameters.has("dimension")) return parameters.count("dimension");
    if (!search) search.emplace(protocol, parameters, max_dimension, is_user_level);
    if (range)
      return search->find_min_dimension(is_finest ? range->low : range->high, level_count,
                                        is_finest);
    return search->find_min_dimension(Parameters(parameters.given()).real("smoothness"),
                                      level_count, is_finest);
  };

  std::int64_t level_count = 1;
  if (parameters.has("levels")) {
    level_count = parameters.count("levels");
  } else if (range) {
    // With more levels each has a smaller budget, so it resolves fewer frequencies and fewer levels
    // are required.
    const auto get_required_level_count = [&](std::int64_t count) {
      const auto span = static_cast<double>(get_dimension(count, true)) /
                        static_cast<double>(get_dimension(count, false));
      return 1 + std::max<std::int64_t>(0, std::llround(std::log2(span)));
    };
    level_count = get_required_level_count(get_required_level_count(1));
    while (get_required_level_count(level_count) > level_count) ++level_count;
    parameters.count("levels", level_count);
  }
  const std::int64_t min_dimension =
      level_count > 1 ? (std::int64_t{1} << (level_count - 2)) + 1 : 1;
  const std::int64_t dimension =
      parameters.count("dimension", std::max(min_dimension, get_dimension(level_count, true)));
  if (dimension > kMaxDimension) {
    throw Skip(
        std::format("it needs over {} coefficients; set dimension to use fewer", kMaxDimension));
  }
  if (dimension > max_dimension) {
    throw Skip(std::format("the dimension is {}, but these samples allow at most {}", dimension,
                           max_dimension));
  }
  return {dimension, level_count};
}

}  // namespace sotto
