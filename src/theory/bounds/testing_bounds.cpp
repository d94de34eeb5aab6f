#include "theory/testing_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "stats/distributions.hpp"
#include "theory/bisection.hpp"

namespace sotto {
namespace {

/// The last x in [low, high] before `is_past` turns true, approached from below.
template <class Predicate>
double find_last_before(double low, double high, Predicate is_past) {
  return find_last_true(low, high, std::not_fn(is_past), 60);
}

/// Returns an upper bound on ln E exp(z' A w) for independent vectors of normals or signs, given
/// A's spectral norm `largest` and its `frobenius` norm.
double bound_log_chaos(double largest, double frobenius) {
  if (largest >= 1) return Limits::kNone;
  if (largest < 1e-8) return frobenius * frobenius / 2;
  return -std::pow(frobenius / largest, 2) * std::log1p(-largest * largest) / 2;
}

/// Bounds the power at level `alpha`, given `log_moment` = ln(1 + chi-square divergence) of the
/// mixture of alternatives from the null.
double bound_power_by_chi_square(double log_moment, double alpha) {
  return std::min(1.0, alpha + std::sqrt(std::expm1(log_moment) * alpha * (1 - alpha)));
}

double bound_power_by_divergence(double divergence, double alpha) {
  return find_last_before(alpha, 1, [&](double power) {
    if (power == 1) return true;
    return power * std::log(power / alpha) + (1 - power) * std::log((1 - power) / (1 - alpha)) >
           divergence;
  });
}

/// Symbols 2i and 2i + 1 have the probabilities (1 + t z_i) / d and (1 - t z_i) / d, for random
/// signs z.
struct PairedSigns {
  explicit PairedSigns(const UniformityProblem& problem)
      : d(problem.dimension), pair_count(std::floor(d / 2)), t(problem.rho * d / pair_count) {}

  [[nodiscard]] double bound_log_moment(double message_count, const ContractionNorms& norms) const {
    const double scale = message_count * t * t / d;
    const double largest = scale * norms.largest;
    return std::min(bound_log_chaos(largest, scale * norms.frobenius),
                    pair_count * largest * largest / 2);
  }

  [[nodiscard]] double bound_interactive_divergence(double m, const ContractionNorms& norms) const {
    if (t == 1) return Limits::kNone;
    return std::pow(t * t / d, 2) * norms.largest * norms.trace * m * (m - 1) / (2 * (1 - t));
  }

  double d;
  double pair_count;
  double t;
};

/// Fixed channels carry almost no information in most directions. The prior is normal on those,
/// conditioned on giving a distribution that is far enough from uniform.
double bound_local_log_moment(const UniformityProblem& problem) {
  const double d = problem.dimension;
  const double pair_count = std::floor(d / 2);
  double best = Limits::kNone;
  for (const double dropped_fraction : {0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5}) {
    const double dropped_count = std::ceil(dropped_fraction * pair_count);
    for (const double margin : {1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0}) {
      const double length = std::sqrt(2 / std::numbers::pi) * (pair_count - dropped_count) -
                            margin * std::sqrt(pair_count);
      if (length <= 0) continue;
      const double sd = problem.rho * d / length;
      const double acceptance_probability =
          1 - std::exp(-margin * margin / 2) - 2 * pair_count * normal_cdf(-1 / sd);
      if (acceptance_probability <= 0) continue;
      const double trace = problem.machines * sd * sd * problem.channels.trace / d;
      best = std::min(best, bound_log_chaos(trace / (dropped_count + 1),
                                            trace / (2 * std::sqrt(dropped_count))) -
                                2 * std::log(acceptance_probability));
    }
  }
  return best;
}

}  // namespace

double compute_max_power(const UniformityProblem& problem) {
  const PairedSigns signs(problem);
  if (!(signs.t <= 1)) return 1;
  const double m = problem.machines;
  double log_moment =
      signs.bound_log_moment(m * problem.samples, ContractionNorms::within({}, problem.dimension));
  if (problem.samples != 1) return bound_power_by_chi_square(log_moment, problem.alpha);
  if (problem.coins != RandomnessModel::interactive) {
    log_moment = std::min(log_moment, signs.bound_log_moment(m, problem.channels));
  }
  if (problem.coins == RandomnessModel::local && problem.rho > 0) {
    log_moment = std::min(log_moment, bound_local_log_moment(problem));
  }
  return std::min(bound_power_by_chi_square(log_moment, problem.alpha),
                  bound_power_by_divergence(signs.bound_interactive_divergence(m, problem.channels),
                                            problem.alpha));
}

double compute_min_machines(UniformityProblem problem, double power) {
  const auto reaches_power = [&](double log_machines) {
    problem.machines = std::exp(log_machines);
    return compute_max_power(problem) >= power;
  };
  constexpr double kMaxLogMachines = 200;
  if (reaches_power(0)) return 1;
  if (!reaches_power(kMaxLogMachines)) return Limits::kNone;
  return std::ceil(std::exp(find_last_before(0, kMaxLogMachines, reaches_power)));
}

double compute_min_rho(UniformityProblem problem, double power) {
  return std::exp(find_last_before(-100, 0, [&](double log_rho) {
    problem.rho = std::exp(log_rho);
    return compute_max_power(problem) >= power;
  }));
}

double compute_pooled_power(double dimension, double noncentrality, double alpha) {
  const double threshold = chi_square_upper_quantile(dimension, alpha);
  // The coordinate along the signal alone then gives power 1 in double precision.
  if (std::sqrt(noncentrality) > std::sqrt(threshold) + 9) return 1;
  return noncentral_chi_square_tail(dimension, noncentrality, threshold);
}

double compute_pooled_noncentrality(double dimension, double alpha, double power) {
  const double max_root = std::sqrt(chi_square_upper_quantile(dimension, alpha)) + 9;
  return find_last_before(0, max_root * max_root, [&](double noncentrality) {
    return compute_pooled_power(dimension, noncentrality, alpha) >= power;
  });
}

}  // namespace sotto
