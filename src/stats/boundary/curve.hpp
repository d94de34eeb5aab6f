#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "stats/boundary.hpp"

namespace sotto::boundary {

/// The normal score (probit) of a power, in which curves are nearly linear. `down` and `up` are the
/// distances to its confidence limits.
struct ProbitScore {
  explicit ProbitScore(const Measurement& measured);

  double value;
  double down;
  double up;

  [[nodiscard]] double get_error() const { return (down + up) / (2 * kIntervalScore); }
};

/// Returns the repetition count of a pilot run: enough to observe the rarer outcome several times
/// at the target power.
std::int64_t get_pilot_repetitions(const PowerRootProblem& problem);
/// The binomial standard error of the score at the target.
double compute_score_error(const PowerRootProblem& problem, std::int64_t repetitions);
bool is_precise(const PowerRootProblem& problem, const Estimate& solution);

/// A partly evaluated power curve: its feasible values, and the most precise measurement at each
/// value evaluated.
class PowerCurve {
 public:
  using Points = std::map<double, Measurement>;
  using Point = Points::const_iterator;

  explicit PowerCurve(const PowerRootProblem& problem) : problem_(&problem) {}

  [[nodiscard]] const PowerRootProblem& get_problem() const { return *problem_; }
  [[nodiscard]] const Points& get_points() const { return points_; }

  /// Measures `requests` in one batch, except those already measured with as many repetitions.
  void measure(std::vector<EvaluationPoint> requests);
  /// Measures each of `values` with the pilot repetition count.
  void run_pilot(const std::vector<double>& values);

  /// Returns the first point at which `field` of the power's estimate reaches the target.
  [[nodiscard]] Point find_first_reaching(double Estimate::* field) const;
  [[nodiscard]] bool is_valid(Point point) const { return point != points_.end(); }
  /// Returns the point with the highest estimated power.
  [[nodiscard]] Point find_max_power() const;

  [[nodiscard]] bool is_feasible(double at) const { return problem_->work(at).has_value(); }
  /// Returns the next feasible value near `from` * `ratio`. It stops at the edge of an infeasible
  /// gap before crossing it.
  [[nodiscard]] std::optional<double> find_next_value(double from, double ratio) const;
  /// Returns a feasible value between `low` and `high`, near their geometric mean.
  [[nodiscard]] std::optional<double> find_midpoint(double low, double high) const;

 private:
  /// Returns the last feasible value from `inside` towards `outside`, unless that is `inside`.
  [[nodiscard]] std::optional<double> find_feasible_edge(double inside, double outside) const;

  const PowerRootProblem* problem_;
  Points points_;
};

/// Runs pilots outwards from the initial guess until two points bracket the first crossing of the
/// target, or no candidate value remains.
class Bracketing {
 public:
  explicit Bracketing(PowerCurve& curve);

  /// May be called again, if more repetitions contradict a pilot estimate.
  void run();
  [[nodiscard]] bool stopped_by_cost() const { return stopped_by_cost_; }

 private:
  [[nodiscard]] bool has_reached_target() const;
  [[nodiscard]] double get_step_ratio(int steps_taken) const;
  [[nodiscard]] double get_cost(double at) const {
    return curve_->get_problem().work(at).value_or(0);
  }
  [[nodiscard]] double compute_cost_limit() const;
  void search_upwards();
  void search_downwards();
  void search_local_maximum();

  PowerCurve* curve_;
  /// Limits on the cost of one repetition: before the power exceeds the level, and while it
  /// increases.
  double default_cost_limit_ = 0;
  double max_cost_limit_ = 0;
  bool stopped_by_cost_ = false;
  int steps_up_ = 0;
  int steps_down_ = 0;
};

struct Crossing {
  Estimate solution;
  Measurement decisive;
};

/// Estimates the crossing from the power at a centre and the slope between two side points. Empty
/// if `curve` is not smooth there, or its integer values are too coarse.
std::optional<Crossing> interpolate_crossing(PowerCurve& curve);
/// Returns whether consecutive integers near `at` differ significantly in power, given the score's
/// `slope` in ln(value) and its standard `error`.
bool is_coarse(const SearchRange& range, double at, double slope, double error);

/// Finds the crossing by bisection on the power and on each confidence limit. Empty if the power
/// stays below the target.
std::optional<Crossing> bisect_crossing(PowerCurve& curve, Bracketing& bracketing);

}  // namespace sotto::boundary
