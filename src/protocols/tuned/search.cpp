#include "protocols/tuned/search.hpp"

#include <algorithm>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <mutex>
#include <numbers>
#include <tuple>
#include <utility>

#include "protocols/tuned/families.hpp"
#include "sotto/core/error.hpp"

namespace sotto::tuned {
namespace {

/// A compass search in one family. Neighbours are compared by their power at the current
/// candidate's detection boundary, which takes one power approximation each and no root finding.
class CompassSearch {
 public:
  CompassSearch(const Problem& problem, const Family& family, const Point& start,
                RotationQuadratureCache& quadratures)
      : problem_(&problem),
        family_(&family),
        quadratures_(&quadratures),
        point_(start),
        approximation_(problem, family.make_candidate(start, problem.groups), quadratures),
        rho_(get_max_rho()) {
    find_power_root(16);
  }

  void improve(double step) {
    for (int sweep = 0; sweep < 40 && try_steps(step); ++sweep) find_power_root(1 + step / 4);
  }

  /// Returns the objective to minimise: the detection boundary or, if the target is unreachable, a
  /// larger value that grows with the missing power. A rotation's penalty covers the disagreement
  /// between the approximations.
  [[nodiscard]] double cost() const {
    if (!reaches_target()) return rho_ * (3 - power_);
    return family_->kind == View::Kind::rotated ? 1.002 * rho_ : rho_;
  }
  [[nodiscard]] bool reaches_target() const { return rho_ < get_max_rho(); }
  [[nodiscard]] double power() const { return power_; }
  [[nodiscard]] const Family& family() const { return *family_; }
  [[nodiscard]] const Point& point() const { return point_; }

 private:
  /// Every message has saturated long before this.
  [[nodiscard]] double get_max_rho() const { return 1e4 * std::sqrt(problem_->dimension); }

  bool try_steps(double step) {
    bool has_moved = false;
    for (std::size_t axis = 0; axis < point_.size(); ++axis) {
      for (const double change : {-step, step}) {
        Point next = point_;
        next[axis] = std::clamp(next[axis] + change, family_->low[axis], family_->high[axis]);
        if (next == point_) continue;
        PowerApproximation approximation(*problem_, family_->make_candidate(next, problem_->groups),
                                         *quadratures_);
        const double power = approximation.compute_power(rho_);
        // Negated so that a NaN power is rejected.
        if (!(power > power_ + 1e-4 * std::min(power_, 1 - power_))) continue;
        point_ = next;
        approximation_ = std::move(approximation);
        power_ = power;
        has_moved = true;
        break;
      }
    }
    return has_moved;
  }

  /// Lowers rho, at first by `ratio`, to where the power meets the target.
  void find_power_root(double ratio) {
    const auto get_excess_power = [&](double log_rho) {
      return approximation_.compute_power(std::exp(log_rho)) - problem_->target_power;
    };
    power_ = approximation_.compute_power(rho_);
    std::pair high{std::log(rho_), power_ - problem_->target_power};
    if (!(high.second > 0)) return;
    std::pair low = high;
    for (double stride = std::log(ratio); low.second > 0 && stride < 100; stride *= 2) {
      high = std::exchange(low, {low.first - stride, get_excess_power(low.first - stride)});
    }
    if (low.second < 0) {
      std::uintmax_t evaluations = 40;
      const auto is_narrow = [](double a, double b) { return b - a < 1e-4; };
      low.first = boost::math::tools::toms748_solve(get_excess_power, low.first, high.first,
                                                    low.second, high.second, is_narrow, evaluations)
                      .second;
    }
    rho_ = std::exp(low.first);
    power_ = approximation_.compute_power(rho_);
  }

  const Problem* problem_;
  const Family* family_;
  RotationQuadratureCache* quadratures_;
  Point point_;
  PowerApproximation approximation_;
  double rho_;
  /// At rho_.
  double power_ = 0;
};

std::pair<Family, Point> search_families(const Problem& problem, bool may_lower_target) {
  const std::vector<Family> families = make_families(problem);
  if (families.empty())
    throw Skip("the budget allows no design of the family " + problem.variant.family);
  RotationQuadratureCache quadratures(problem.dimension);
  std::vector<CompassSearch> local_searches;
  for (const Family& family : families) {
    for (const Point& start : family.starts)
      local_searches.emplace_back(problem, family, start, quadratures);
  }
  const auto find_best_search = [&] {
    return std::ranges::min_element(local_searches, {}, &CompassSearch::cost);
  };
  // Each round has a smaller step, and continues only the searches within `max_cost_ratio` of the
  // best.
  for (const auto& [step, max_cost_ratio] :
       {std::pair{1.0, 4.0}, {0.5, 1.5}, {0.25, 1.15}, {0.12, 1.06}, {0.05, 1.03}, {0.02, 1.01}}) {
    const double limit = max_cost_ratio * find_best_search()->cost();
    for (CompassSearch& local_search : local_searches) {
      if (local_search.cost() <= limit || (step == 1 && !local_search.reaches_target()))
        local_search.improve(step);
    }
  }
  const CompassSearch& best = *find_best_search();
  if (best.reaches_target() || !may_lower_target || best.power() <= problem.alpha) {
    return {best.family(), best.point()};
  }
  Problem relaxed = problem;
  relaxed.target_power = std::lerp(problem.alpha, best.power(), 0.75);
  return search_families(relaxed, false);
}

/// Returns a class index for each of `groups`, by binning sample size and budget into at most
/// kMaxClasses classes.
std::vector<std::size_t> assign_classes(const std::vector<MachineGroup>& groups) {
  constexpr std::size_t kMaxClasses = 8;
  std::vector<std::size_t> classes(groups.size());
  for (double width = 1e-3;; width *= 1.5) {
    const auto bin = [width](double x) { return std::llround(std::log(x) / width); };
    std::map<std::tuple<long long, long long, bool>, std::size_t> class_indices;
    for (std::size_t i = 0; i < groups.size() && class_indices.size() <= kMaxClasses; ++i) {
      const MachineGroup& group = groups[i];
      classes[i] = class_indices
                       .try_emplace({bin(group.samples()), bin(group.get_budget_value()),
                                     group.supports_method(Method::vote)},
                                    class_indices.size())
                       .first->second;
    }
    if (class_indices.size() <= kMaxClasses) return classes;
  }
}

/// Each class as one machine group, with its members' mean sample and mean budget.
std::vector<MachineGroup> make_class_representatives(const std::vector<MachineGroup>& groups,
                                                     const std::vector<std::size_t>& classes) {
  std::vector<MachineGroup> representatives;
  for (std::size_t index = 0, last = std::ranges::max(classes); index <= last; ++index) {
    double machine_count = 0;
    double observation_count = 0;
    double budget_sum = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (classes[i] != index) continue;
      machine_count += groups[i].machines();
      observation_count += groups[i].machines() * groups[i].samples();
      budget_sum += groups[i].machines() * groups[i].get_budget_value();
    }
    Budget budget = groups.front().budget();
    if (groups.front().is_private()) {
      budget.epsilon = budget_sum / machine_count;
    } else {
      budget.bits = std::round(budget_sum / machine_count);
    }
    representatives.emplace_back(machine_count, std::round(observation_count / machine_count),
                                 budget);
  }
  return representatives;
}

// The search sees only the classes, so its time does not grow with the machine groups.
Candidate tune_candidate(const Problem& problem) {
  const std::vector<std::size_t> classes = assign_classes(problem.groups);
  Problem reduced = problem;
  reduced.groups = make_class_representatives(problem.groups, classes);
  auto [family, point] = search_families(reduced, true);
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const int steps = problem.variant.steps.at(axis);
    if (steps == 0) continue;
    point[axis] =
        std::clamp(point[axis] + steps * std::numbers::ln2, family.low[axis], family.high[axis]);
  }
  return family.make_candidate(point, problem.groups, classes);
}

}  // namespace

// Every sample set of a cell is planned on every rank, so recent results are cached.
Candidate find_best_candidate(const Problem& problem) {
  std::pair key{problem.variant.format(),
                std::vector<double>{static_cast<double>(problem.dimension), problem.alpha,
                                    problem.target_power, problem.shares_randomness ? 1.0 : 0.0}};
  for (const MachineGroup& group : problem.groups) {
    const auto [bits, epsilon, delta] = group.budget();
    key.second.insert(key.second.end(), {group.machines(), group.samples(), bits, epsilon, delta});
  }
  constexpr std::size_t kMaxCachedEncoders = 200'000;
  static std::mutex mutex;
  static std::map<decltype(key), Candidate> cache;
  static std::size_t cached_encoder_count = 0;
  const std::scoped_lock lock(mutex);
  if (const auto it = cache.find(key); it != cache.end()) return it->second;
  if (cached_encoder_count > kMaxCachedEncoders) {
    cache.clear();
    cached_encoder_count = 0;
  }
  cached_encoder_count += problem.groups.size();
  return cache.emplace(std::move(key), tune_candidate(problem)).first->second;
}

}  // namespace sotto::tuned
