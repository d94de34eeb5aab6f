// A crossing from a linear fit of normal score against ln(value). The intercept comes from the
// centre point alone, so the interval is as valid as the power's, even if errors at different
// values are correlated. Two side points with fewer repetitions give only the slope.

#include <algorithm>
#include <cmath>
#include <iterator>

#include "stats/boundary/curve.hpp"
#include "stats/distributions.hpp"

namespace sotto::boundary {
namespace {

/// Integers up to this are evaluated individually, since parity and round-robin assignment affect
/// their power.
constexpr double kMaxEnumeratedInteger = 24;
constexpr int kMaxNarrowings = 10;
constexpr int kMaxRecentrings = 4;
constexpr double kRepetitionGrowth = 8;
/// The maximum extrapolation from the centre, in standard errors.
constexpr double kMaxExtrapolation = 7;

struct Line {
  double centre;
  double slope;
};

/// Bisects until the bracket's ends are on the linear part of `curve`, and returns their chord.
std::optional<Line> fit_pilot_line(PowerCurve& curve) {
  const PowerRootProblem& problem = curve.get_problem();
  const double target_score = normal_quantile(problem.target);
  const double max_score_gap = std::min(1.1, 0.7 * (target_score - normal_quantile(problem.level)));
  for (int round = 0;; ++round) {
    const auto above = curve.find_first_reaching(&Estimate::low);
    const auto first_undecided = curve.find_first_reaching(&Estimate::high);
    if (!curve.is_valid(above) || first_undecided == curve.get_points().begin()) return {};
    const auto below = std::prev(first_undecided);
    const double low = ProbitScore(below->second).value;
    const double high = ProbitScore(above->second).value;
    std::vector<double> values;
    const auto split = [&](PowerCurve::Point point) {
      if (const auto at = curve.find_midpoint(point->first, std::next(point)->first)) {
        values.push_back(*at);
      }
    };
    if (low < target_score - max_score_gap) split(below);
    if (high > target_score + 1.1) split(std::prev(above));
    if (values.empty() || round == kMaxNarrowings) {
      const double slope = (high - low) / std::log(above->first / below->first);
      if (!(slope > 0)) return {};
      return Line{below->first * std::exp((target_score - low) / slope), slope};
    }
    curve.run_pilot(values);
  }
}

/// The line through a centre, parallel to the chord between two sides.
class LocalFit {
 public:
  LocalFit(const Measurement& left, const Measurement& centre, const Measurement& right,
           double target)
      : centre_value_(centre.probe.at),
        centre_(centre),
        shortfall_(normal_quantile(target) - centre_.value) {
    const ProbitScore low(left);
    const ProbitScore high(right);
    const double span = std::log(right.probe.at / left.probe.at);
    const double fraction = std::log(centre_value_ / left.probe.at) / span;
    slope_ = (high.value - low.value) / span;
    slope_margin_ = kIntervalScore * std::hypot(low.get_error(), high.get_error()) / span;
    const double chord_deviation = centre_.value - std::lerp(low.value, high.value, fraction);
    const double noise =
        std::hypot(get_error(), (1 - fraction) * low.get_error(), fraction * high.get_error());
    // A smooth curve deviates from its chord by about a twentieth of its rise.
    is_linear_ = std::abs(chord_deviation) <= 3.5 * noise + 0.08 * (high.value - low.value);
  }

  [[nodiscard]] double get_slope() const { return slope_; }
  [[nodiscard]] double get_error() const { return centre_.get_error(); }
  [[nodiscard]] double get_shortfall() const { return shortfall_; }
  [[nodiscard]] bool is_linear() const { return is_linear_; }
  [[nodiscard]] bool is_increasing() const { return slope_ > 1.25 * slope_margin_; }

  /// Fieller's interval: the values at which the line's own interval holds the target.
  [[nodiscard]] Estimate compute_crossing() const {
    const double denominator = slope_ * slope_ - slope_margin_ * slope_margin_;
    const auto compute_limit = [&](double margin, double side) {
      const double width = std::hypot(slope_margin_ * shortfall_, std::sqrt(denominator) * margin);
      return centre_value_ * std::exp((slope_ * shortfall_ + side * width) / denominator);
    };
    return {centre_value_ * std::exp(shortfall_ / slope_), compute_limit(centre_.up, -1),
            compute_limit(centre_.down, 1)};
  }

 private:
  double centre_value_;
  ProbitScore centre_;
  double shortfall_;
  double slope_;
  double slope_margin_;
  bool is_linear_;
};

/// Rounds `requested` up to 2^k or 1.5 * 2^k, or to `problem.repetitions` if that is close.
std::int64_t round_repetitions(const PowerRootProblem& problem, double requested) {
  const double unit = std::exp2(std::floor(std::log2(requested)) - 1);
  const double repetition_count = unit * std::ceil(requested / unit);
  const double slack = problem.precision > 0 ? 1 : 1.5;
  return slack * repetition_count > static_cast<double>(problem.repetitions)
             ? problem.repetitions
             : std::llround(repetition_count);
}

/// Measures the centre of `line` and two side points in one batch. Empty if any is infeasible.
std::optional<LocalFit> fit_around(PowerCurve& curve, Line line, std::int64_t repetitions,
                                   double noise) {
  const PowerRootProblem& problem = curve.get_problem();
  const std::int64_t side_repetitions =
      std::min(repetitions, std::max(repetitions / 4, 2 * get_pilot_repetitions(problem)));
  const double above_level = normal_quantile(problem.target) - normal_quantile(problem.level);
  const double rise =
      std::min({12 * noise * compute_score_error(problem, side_repetitions), 0.7, above_level / 2});
  const double ratio = std::exp(rise / line.slope);
  const double left = problem.range.nearest(line.centre / ratio);
  const double right = problem.range.nearest(line.centre * ratio);
  if (left >= line.centre || right <= line.centre) return {};
  if (!curve.is_feasible(left) || !curve.is_feasible(line.centre) || !curve.is_feasible(right))
    return {};
  curve.measure({{left, side_repetitions}, {line.centre, repetitions}, {right, side_repetitions}});
  const PowerCurve::Points& points = curve.get_points();
  return LocalFit(points.at(left), points.at(line.centre), points.at(right), problem.target);
}

/// Rounds a real `solution` and its limits to `range`; upwards for integers.
Estimate round_to_range(const SearchRange& range, const Estimate& solution) {
  const auto round_value = [&](double at) {
    return range.nearest(range.whole ? std::ceil(at) : at);
  };
  return {round_value(solution.value), round_value(solution.low), round_value(solution.high)};
}

}  // namespace

bool is_coarse(const SearchRange& range, double at, double slope, double error) {
  return range.whole && (at <= kMaxEnumeratedInteger || slope / at >= error);
}

std::optional<Crossing> interpolate_crossing(PowerCurve& curve) {
  const PowerRootProblem& problem = curve.get_problem();
  std::optional<Line> line = fit_pilot_line(curve);
  if (!line) return {};
  std::int64_t repetition_count =
      round_repetitions(problem, 4 * static_cast<double>(get_pilot_repetitions(problem)));
  // The ratio of the actual standard error to the binomial one; a simulated threshold raises it.
  double noise = 1;
  for (int recentring_count = 0; recentring_count <= kMaxRecentrings;) {
    line->centre = problem.range.nearest(line->centre);
    if (is_coarse(problem.range, line->centre, line->slope,
                  noise * compute_score_error(problem, repetition_count))) {
      return {};
    }
    const std::optional<LocalFit> fit = fit_around(curve, *line, repetition_count, noise);
    if (!fit || !fit->is_linear()) return {};
    if (!fit->is_increasing()) {
      // The side points were too close to estimate the slope.
      line->slope /= 2;
      ++recentring_count;
      continue;
    }
    const Measurement centre = curve.get_points().at(line->centre);
    const Estimate real = fit->compute_crossing();
    const Estimate solution = round_to_range(problem.range, real);
    const bool is_near =
        std::abs(fit->get_shortfall()) <= std::min(kMaxExtrapolation * fit->get_error(), 0.5);
    if (is_near && (repetition_count == problem.repetitions || is_precise(problem, solution))) {
      if (!curve.is_feasible(solution.value)) return {};
      return Crossing{solution, centre};
    }
    if (is_near) {
      noise = fit->get_error() / compute_score_error(problem, centre.probe.repetitions);
      double growth = kRepetitionGrowth;
      if (problem.precision > 0) {
        const double excess = (real.high - real.low) / (2 * problem.precision * real.value);
        growth = std::clamp(1.1 * excess * excess, 1.25, growth);
      }
      repetition_count = round_repetitions(problem, growth * static_cast<double>(repetition_count));
    } else {
      ++recentring_count;
    }
    line->slope = fit->get_slope();
    // An unchanged centre reuses its repetitions.
    if (!is_near || std::abs(fit->get_shortfall()) >
                        3 * noise * compute_score_error(problem, repetition_count)) {
      line->centre *= std::exp(std::clamp(fit->get_shortfall(), -1.0, 1.0) / line->slope);
    }
  }
  return {};
}

}  // namespace sotto::boundary
