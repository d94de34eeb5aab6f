#include <deque>
#include <format>
#include <numeric>

#include "sotto/core/error.hpp"
#include "theory/channels/searches.hpp"

namespace sotto::channels {
namespace {

/// An improvement by less than this factor is rounding error.
constexpr double kMinImprovement = 1 + 1e-14;

/// Randomised response on n runs has the divergence (sum of the runs' scores) / get_weight(n).
struct RunScores {
  const LikelihoodRatioOrder& ratio_order;
  DivergenceTerm term;
  double odds;

  /// Returns the term of the run of ratio classes [`first`, `end`), unless noise has moved its
  /// ratio past that of a neighbouring class. No optimal channel has such a run, and scoring it by
  /// the tangent there gives the scores the Monge property: the optimal start of the last run is
  /// non-decreasing in its end.
  double operator()(std::size_t first, std::size_t end) const {
    if (odds == 0) return term(ratio_order.get_mass_between(first, end));
    const Mass mass = Mass{odds, odds} + (1 - odds) * ratio_order.get_mass_between(first, end);
    if (first > 0 && mass.p < ratio_order.get_ratio(first - 1) * mass.q) {
      return term.tangent(ratio_order.get_ratio(first - 1), mass);
    }
    if (end < ratio_order.get_class_count() && mass.p > ratio_order.get_ratio(end) * mass.q) {
      return term.tangent(ratio_order.get_ratio(end), mass);
    }
    return term(mass);
  }

  [[nodiscard]] double get_weight(std::size_t run_count) const {
    return 1 + odds * static_cast<double>(run_count - 1);
  }

  [[nodiscard]] double compute_value(const Cuts& cuts) const {
    double sum = 0;
    for (std::size_t i = 1; i < cuts.size(); ++i) sum += (*this)(cuts[i - 1], cuts[i]);
    return sum / get_weight(cuts.size() - 1);
  }
};

/// For each end, the best sum of scores of a number of runs, and where the last of them starts.
struct Layer {
  std::vector<double> sums;
  std::vector<std::size_t> starts;
};

/// Computes `after` for the ends from `low` to `high`, whose last runs start from `earliest` to
/// `latest`.
void add_run(const RunScores& scores, const Layer& before, Layer& after, std::size_t low,
             std::size_t high, std::size_t earliest, std::size_t latest) {
  if (low > high) return;
  const std::size_t end = (low + high) / 2;
  const std::size_t last = std::min(latest, end - 1);
  // With one run more, the last run starts no earlier.
  std::size_t start = std::clamp(before.starts[end], earliest, last);
  double best = -kInfinite;
  for (std::size_t first = start; first <= last; ++first) {
    const double sum = before.sums[first] + scores(first, end);
    if (sum > best) {
      best = sum;
      start = first;
    }
  }
  after.sums[end] = best;
  after.starts[end] = start;
  add_run(scores, before, after, low, end - 1, earliest, start);
  add_run(scores, before, after, end + 1, high, start, latest);
}

/// Starts are non-decreasing, so two bits per end encode them: bit start + end is set for each end.
std::vector<bool> pack_starts(const Layer& layer, std::size_t first_end) {
  std::vector<bool> bits(2 * layer.starts.size());
  for (std::size_t end = first_end; end < layer.starts.size(); ++end) {
    bits[layer.starts[end] + end] = true;
  }
  return bits;
}

std::size_t unpack_start(const std::vector<bool>& bits, std::size_t first_end, std::size_t end) {
  for (std::size_t bit = 0, reached = first_end;; ++bit) {
    if (bits[bit] && reached++ == end) return bit - end;
  }
}

/// Partitions the first `class_count` ratio classes, adding runs while the value increases. The
/// best sum is concave in the run count, so the first run that adds nothing ends the search.
Cuts find_cuts_by_layers(const RunScores& scores, std::size_t class_count, std::size_t max_runs) {
  max_runs = std::min(max_runs, class_count);
  Layer layer{std::vector<double>(class_count + 1), std::vector<std::size_t>(class_count + 1)};
  for (std::size_t end = 1; end <= class_count; ++end) layer.sums[end] = scores(0, end);
  Layer next = layer;
  std::vector<std::vector<bool>> starts;
  for (std::size_t run_count = 2; run_count <= max_runs; ++run_count) {
    add_run(scores, layer, next, run_count == max_runs ? class_count : run_count, class_count,
            run_count - 1, class_count - 1);
    const double best_value = layer.sums[class_count] / scores.get_weight(run_count - 1);
    if (next.sums[class_count] / scores.get_weight(run_count) <= best_value * kMinImprovement)
      break;
    starts.push_back(pack_starts(next, run_count == max_runs ? class_count : run_count));
    std::swap(layer, next);
  }
  Cuts cuts(starts.size() + 2);
  cuts.back() = class_count;
  for (std::size_t run_count = starts.size() + 1; run_count >= 2; --run_count) {
    cuts[run_count - 1] = unpack_start(
        starts[run_count - 2], run_count == max_runs ? class_count : run_count, cuts[run_count]);
  }
  return cuts;
}

/// Returns the cuts, into any number of runs, that maximise the sum of scores minus `penalty` per
/// run.
Cuts find_penalized_cuts(const RunScores& scores, double penalty) {
  const std::size_t class_count = scores.ratio_order.get_class_count();
  std::vector<double> sums(class_count + 1);
  std::vector<std::size_t> starts(class_count + 1);
  const auto sum = [&](std::size_t first, std::size_t end) {
    return sums[first] + scores(first, end) - penalty;
  };
  // A start that is optimal for some later ends, with the first such end.
  struct OptimalInterval {
    std::size_t start;
    std::size_t from;
  };
  std::deque<OptimalInterval> intervals{{0, 1}};
  for (std::size_t end = 1; end <= class_count; ++end) {
    if (intervals.size() > 1 && intervals[1].from == end) intervals.pop_front();
    starts[end] = intervals.front().start;
    sums[end] = sum(starts[end], end);
    if (end == class_count) break;
    const auto is_better = [&](std::size_t at) {
      return sum(end, at) > sum(intervals.back().start, at);
    };
    while (intervals.back().from > end && is_better(intervals.back().from)) intervals.pop_back();
    // The new interval usually starts soon after the previous one, so use an exponential search.
    std::size_t last_worse = std::max(intervals.back().from, end);
    std::size_t stride = 1;
    for (; last_worse + stride <= class_count && !is_better(last_worse + stride); stride *= 2)
      last_worse += stride;
    for (stride /= 2; stride > 0; stride /= 2) {
      if (last_worse + stride <= class_count && !is_better(last_worse + stride))
        last_worse += stride;
    }
    if (last_worse < class_count) intervals.push_back({end, last_worse + 1});
  }
  Cuts cuts{class_count};
  while (cuts.back() > 0) cuts.push_back(starts[cuts.back()]);
  std::ranges::reverse(cuts);
  return cuts;
}

/// Maximises the ratio by Dinkelbach's method: the penalty per run is the best value so far times
/// the flip odds.
Cuts find_unlimited_cuts(const RunScores& scores) {
  const std::size_t class_count = scores.ratio_order.get_class_count();
  Cuts best(class_count + 1);
  std::ranges::iota(best, 0);
  if (scores.odds == 0) return best;
  if (Cuts bit = find_cuts_by_layers(scores, class_count, 2);
      scores.compute_value(bit) >= scores.compute_value(best)) {
    best = std::move(bit);
  }
  while (true) {
    const double value = scores.compute_value(best);
    Cuts cuts = find_penalized_cuts(scores, value * scores.odds);
    if (!(scores.compute_value(cuts) > value * kMinImprovement)) return best;
    best = std::move(cuts);
  }
}

}  // namespace

Cuts find_best_cuts(const LikelihoodRatioOrder& ratio_order, const DivergenceTerm& term,
                    double odds, std::size_t max_runs) {
  const RunScores scores{ratio_order, term, odds};
  const std::size_t class_count = ratio_order.get_class_count();
  if (max_runs >= class_count) return find_unlimited_cuts(scores);
  if (static_cast<double>(max_runs) * static_cast<double>(class_count) > kMaxChannelCost) {
    if (Cuts cuts = find_unlimited_cuts(scores); cuts.size() <= max_runs + 1) return cuts;
    throw InputError(
        std::format("{} outputs times {} distinct likelihood ratios is above the limit of {:.0f}",
                    max_runs, class_count, kMaxChannelCost));
  }
  if (!std::isinf(scores(class_count - 1, class_count)))
    return find_cuts_by_layers(scores, class_count, max_runs);
  // Symbols with q = 0 make the divergence infinite. The others are still partitioned optimally.
  Cuts cuts = find_cuts_by_layers(scores, class_count - 1, max_runs - 1);
  cuts.push_back(class_count);
  return cuts;
}

}  // namespace sotto::channels
