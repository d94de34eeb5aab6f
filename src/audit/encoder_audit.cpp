#include "audit/encoder_audit.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <format>
#include <numeric>
#include <utility>

#include "audit/exact.hpp"
#include "audit/scorer.hpp"
#include "audit/symbols.hpp"
#include "sotto/core/error.hpp"
#include "stats/calibration.hpp"

namespace sotto {
namespace audit {
namespace {

constexpr double kScoringCost = 12;
constexpr double kMinDraws = 4096;
constexpr double kMaxBatchDraws = 1 << 21;
constexpr double kMaxTrainingValues = 1 << 21;
/// With these limits, in normal draws, the cheapest audit takes under a minute.
constexpr double kMaxSourceCost = 1e9;
constexpr double kMaxDrawCost = 1e6;

/// Throws Skip if `cost`, the normal draws that `step` takes, is above `max_cost`.
void check_audit_cost(const char* step, double cost, double max_cost) {
  if (cost <= max_cost) return;
  throw Skip(std::format(
      "it is too large to audit: {} costs {:.3g} normal draws, above the limit of {:.3g}; "
      "reduce samples or dimension",
      step, cost, max_cost));
}

/// Each stage has its own noise, so the last is independent of all that was chosen before it.
enum class Stage : std::uint32_t { screening = 1, training, region_selection, counting };

/// The transcripts whose score is above `threshold` or, if `favours_second`, below it.
struct RejectionRegion {
  std::size_t score = 0;
  bool favours_second = false;
  double threshold = 0;
  /// A conservative estimate of the ratio of the region's probabilities under the two samples.
  double estimated_ratio = -kUnlimited;
};

/// Wilson's limit at the normal score z. It only ranks regions, so it need not be exact.
double compute_wilson_limit(double count, double draw_count, double z) {
  return (count + z * z / 2 + z * std::sqrt(count * (1 - count / draw_count) + z * z / 4)) /
         (draw_count + z * z);
}

RejectionRegion find_best_region(Scorer::Scores first, Scorer::Scores second, double delta) {
  constexpr double kSelectionZScore = 3.5;
  RejectionRegion best;
  for (std::size_t score = 0; score < Scorer::kScoreCount; ++score) {
    const SortedSample high(std::move(first[score]));
    const SortedSample low(std::move(second[score]));
    const double n = high.size();
    const auto consider = [&](bool favours_second, double threshold, double hits,
                              double false_positives) {
      const double estimated_ratio = (compute_wilson_limit(hits, n, -kSelectionZScore) - delta) /
                                     compute_wilson_limit(false_positives, n, kSelectionZScore);
      if (estimated_ratio > best.estimated_ratio)
        best = {score, favours_second, threshold, estimated_ratio};
    };
    const auto size = static_cast<std::size_t>(n);
    for (std::size_t rank = 1; rank <= size; rank += 1 + rank / 16) {
      const double above = low.ranked(rank);
      consider(false, above, high.count_above(above), low.count_above(above));
      const double below = high.ranked(size + 1 - rank);
      consider(true, below, n - low.count_at_least(below), n - high.count_at_least(below));
      // If the two distributions have disjoint supports, new draws never cross the midpoint between
      // them.
      if (rank == 1 && high.ranked(size) > above) {
        return {score, false, std::midpoint(above, below), kUnlimited};
      }
    }
  }
  return best;
}

class Auditor {
 public:
  Auditor(std::size_t message_count, double encoding_cost, const AuditBudget& budget)
      : message_count_(message_count), key_(budget.seed) {
    const double draw_cost = encoding_cost + kScoringCost * static_cast<double>(message_count + 2);
    check_audit_cost("one transcript", draw_cost, kMaxDrawCost);
    // Each counted draw comes with one from the other sample, and about four that selected the
    // region.
    const double affordable_count = std::exp2(std::floor(std::log2(budget.work / (6 * draw_cost))));
    draw_count_ = budget.draws ? static_cast<double>(*budget.draws)
                               : std::clamp(affordable_count, kMinDraws, kMaxBatchDraws);
  }

  /// For each score, the two of `pairs` with the largest separation, without duplicates.
  [[nodiscard]] std::vector<const Neighbours*> screen_pairs(
      const std::vector<Neighbours>& pairs) const {
    const double draw_count = std::min(4096.0, draw_count_ / static_cast<double>(2 * pairs.size()));
    std::vector<std::array<double, Scorer::kScoreCount>> separations;
    separations.reserve(pairs.size());
    for (const Neighbours& pair : pairs) {
      separations.push_back(train_scorer(pair, draw_count, Stage::screening).get_separations());
    }
    std::vector<const Neighbours*> finalists;
    for (const std::size_t score : {0, 1, 0, 1}) {
      const auto best = std::ranges::max_element(separations, {}, [=](auto s) { return s[score]; });
      const double best_separation = (*best)[score];
      if (best_separation <= 0 && !finalists.empty()) continue;
      finalists.push_back(&pairs[best - separations.begin()]);
      for (auto& other : separations) {
        if (other[score] >= 0.999 * best_separation) other = {};
      }
    }
    return finalists;
  }

  [[nodiscard]] AuditResult measure(const std::vector<const Neighbours*>& finalists,
                                    double delta) const {
    const double draws_per_pair =
        std::min(draw_count_, kMaxBatchDraws) / static_cast<double>(finalists.size());
    std::vector<Scorer> scorers;
    std::vector<RejectionRegion> regions;
    for (const Neighbours* pair : finalists) {
      const Scorer& scorer =
          scorers.emplace_back(train_scorer(*pair, draws_per_pair / 8, Stage::training));
      Stream stream = make_noise_stream(Stage::region_selection);
      Scorer::Scores first = scorer.draw(pair->first, stream, std::lround(draws_per_pair));
      Scorer::Scores second = scorer.draw(pair->second, stream, std::lround(draws_per_pair));
      regions.push_back(find_best_region(std::move(first), std::move(second), delta));
    }
    const auto best =
        std::ranges::max_element(regions, {}, &RejectionRegion::estimated_ratio) - regions.begin();
    const Neighbours& pair = *finalists[best];
    Stream stream = make_noise_stream(Stage::counting);
    AuditResult result{delta, pair.description, std::llround(draw_count_)};
    result.hits = count_in_region(scorers[best], regions[best], pair.first, stream);
    result.false_positive_count =
        count_in_region(scorers[best], regions[best], pair.second, stream);
    if (regions[best].favours_second) std::swap(result.hits, result.false_positive_count);
    return result;
  }

 private:
  [[nodiscard]] Stream make_noise_stream(Stage stage) const {
    return {{key_, static_cast<std::uint32_t>(stage)}, Purpose::noise};
  }

  [[nodiscard]] Scorer train_scorer(const Neighbours& pair, double draw_count, Stage stage) const {
    const double training_count =
        std::min(draw_count, kMaxTrainingValues / static_cast<double>(message_count_));
    return {pair, message_count_, std::max<std::size_t>(4, std::lround(training_count / kLanes)),
            make_noise_stream(stage)};
  }

  [[nodiscard]] std::int64_t count_in_region(const Scorer& scorer, const RejectionRegion& region,
                                             const TranscriptSource& source, Stream& stream) const {
    constexpr std::int64_t kBatchSize = 1 << 15;
    const auto is_inside = [&](double score) {
      return region.favours_second ? score < region.threshold : score > region.threshold;
    };
    std::int64_t inside_count = 0;
    for (std::int64_t remaining = std::llround(draw_count_); remaining > 0;
         remaining -= kBatchSize) {
      const Scorer::Scores scores = scorer.draw(source, stream, std::min(remaining, kBatchSize));
      inside_count += std::ranges::count_if(scores[region.score], is_inside);
    }
    return inside_count;
  }

  std::size_t message_count_;
  std::uint64_t key_;
  double draw_count_;
};

AuditResult audit_vectors(const Group& group, std::int64_t dimension, double delta,
                          const AuditBudget& budget) {
  const std::unique_ptr<AuditTarget> target = make_audit_target(group, dimension, budget.seed);
  check_audit_cost("reading one sample", target->estimate_source_cost(), kMaxSourceCost);
  const Auditor auditor(target->get_message_count(), target->estimate_draw_cost(), budget);
  const std::vector<Direction> directions =
      list_candidate_directions(*target, dimension, budget.work);
  const std::vector<Neighbours> pairs =
      list_candidate_neighbours(*target, group, directions, budget.work);
  std::vector<const Neighbours*> finalists = auditor.screen_pairs(pairs);
  std::optional<double> exact;
  const Neighbours* worst = nullptr;
  for (const Neighbours& pair : pairs) {
    const std::optional<double> epsilon = compute_exact_epsilon(group, pair, delta);
    if (!epsilon) {
      exact.reset();
      break;
    }
    if (epsilon > exact) worst = &pair;
    exact = std::max(exact, epsilon);
  }
  if (exact && !std::ranges::contains(finalists, worst)) finalists.push_back(worst);
  AuditResult result = auditor.measure(finalists, delta);
  result.exact = exact;
  return result;
}

// Each observation is encoded separately, so only one report depends on it.
AuditResult audit_symbols(const SymbolChannel& channel, const AuditBudget& budget) {
  const Auditor auditor(kReportSummaryCount, 100 + channel.mechanism->work(), budget);
  const SymbolNeighbours candidates = list_candidate_symbols(channel, budget.seed);
  AuditResult result = auditor.measure(auditor.screen_pairs(candidates.pairs), 0);
  result.exact = candidates.exact;
  return result;
}

}  // namespace
}  // namespace audit

// Privacy means P(region) <= exp(epsilon) Q(region) + delta. The Clopper-Pearson limits on P and Q
// each get half of `error_probability`.
double AuditResult::lower_bound(double error_probability) const {
  if (hits <= false_positive_count) return 0;
  const auto n = static_cast<double>(draws);
  const auto p = static_cast<double>(hits);
  const auto q = static_cast<double>(false_positive_count);
  const double p_lower = boost::math::ibeta_inv(p, n - p + 1, error_probability / 2);
  const double q_upper = boost::math::ibetac_inv(q + 1, n - q, error_probability / 2);
  return std::log(std::max(1.0, (p_lower - delta) / q_upper));
}

AuditResult audit_encoder(const Group& group, std::int64_t dimension, double delta,
                          const AuditBudget& budget) {
  return group.symbols ? audit::audit_symbols(*group.symbols, budget)
                       : audit::audit_vectors(group, dimension, delta, budget);
}

}  // namespace sotto
