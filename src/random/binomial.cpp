#include <algorithm>
#include <bit>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numbers>

#include "random/kernels.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

constexpr std::size_t kBinomialBatchRows = 32;
/// Above this variance the expansion is accurate to 1e-9 of a count at any score.
constexpr double kExactExpansionVariance = 1e8;
/// Beyond this, a double cannot distinguish consecutive counts.
constexpr double kMaxExactCount = 0x1p52;
/// A row with more unresolved lanes than this is searched in place, without gathering them.
constexpr int kMaxGatheredLanes = 6;
constexpr unsigned kAllLanes = (1U << kLanes) - 1;

/// Inversion by summing the probabilities from 0, for a small mean.
double search_from_zero(double trials, double probability, double uniform) {
  if (probability > 0.5) return trials - search_from_zero(trials, 1 - probability, 1 - uniform);
  const double odds = probability / (1 - probability);
  double mass = std::exp(trials * std::log1p(-probability));
  double successes = 0;
  while (uniform > mass && successes < trials && mass > 0) {
    uniform -= mass;
    mass *= odds * (trials - successes) / (successes + 1);
    successes += 1;
  }
  return successes;
}

/// Inversion by the exact distribution function, from a close guess.
double search_from_guess(double trials, double probability, double uniform, double guess) {
  using DoublePolicy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const auto reaches = [&](double k) {
    return k >= trials ||
           boost::math::ibetac(k + 1, trials - k, probability, DoublePolicy()) >= uniform;
  };
  double successes = std::clamp(guess, 0.0, trials);
  while (!reaches(successes)) successes += 1;
  while (successes > 0 && reaches(successes - 1)) successes -= 1;
  return successes;
}

double convert_to_uniform(float normal) {
  return std::erfc(-normal / std::numbers::sqrt2) / 2;
}

/// Gathers lanes of small variance from many rows, so that the vector search gets a full row.
class SmallBinomials {
 public:
  /// Queues one lane, whose result flush() writes to `successes`. Requires an earlier
  /// reserve_lanes().
  void add(double trials, double probability, float normal, double* successes) {
    if (count_ == 0) {
      trials_ = probabilities_ = {};
      normals_ = {};
    }
    trials_[count_] = trials;
    probabilities_[count_] = probability;
    normals_[count_] = normal;
    destinations_[count_++] = successes;
  }

  void reserve_lanes(std::size_t lane_count) {
    if (count_ + lane_count > kLanes) flush();
  }

  void flush() {
    if (count_ == 0) return;
    DoubleRow quantiles{};
    // For a single lane the scalar search is as fast.
    const unsigned resolved_mask =
        count_ > 1 ? kernels().search_binomials(trials_, probabilities_, normals_, quantiles) : 0;
    for (std::size_t i = 0; i < count_; ++i) {
      *destinations_[i] =
          (resolved_mask >> i & 1U) != 0
              ? quantiles[i]
              : search_from_zero(trials_[i], probabilities_[i], convert_to_uniform(normals_[i]));
    }
    count_ = 0;
  }

 private:
  DoubleRow trials_;
  DoubleRow probabilities_;
  FloatRow normals_;
  std::array<double*, kLanes> destinations_;
  std::size_t count_ = 0;
};

/// Inverts one row of binomials; some lanes of `successes` may be deferred to `small`. Returns
/// whether every lane needed the search, which predicts that the next row does too.
bool invert_row(const DoubleRow& trials, const DoubleRow& probability, const FloatRow& normal,
                DoubleRow& successes, SmallBinomials& small, bool searches_first) {
  if (searches_first) {
    DoubleRow searched{};
    if (kernels().search_binomials(trials, probability, normal, searched) == kAllLanes) {
      successes = searched;
      return true;
    }
  }
  DoubleRow quantiles;
  unsigned fallback_mask = kernels().binomial_quantile(trials, probability, normal, quantiles);
  // At most one bit is set nearly always, and popcount may be a library call.
  int unresolved_count =
      (fallback_mask & (fallback_mask - 1)) == 0 ? 1 : std::popcount(fallback_mask);
  const bool is_searched = fallback_mask == kAllLanes;
  if (unresolved_count > kMaxGatheredLanes) {
    fallback_mask &= ~kernels().search_binomials(trials, probability, normal, quantiles);
    unresolved_count = fallback_mask == 0 ? 0 : std::popcount(fallback_mask);
  }
  if (fallback_mask != 0) small.reserve_lanes(unresolved_count);
  for (; fallback_mask != 0; fallback_mask &= fallback_mask - 1) {
    const int lane = std::countr_zero(fallback_mask);
    const double variance = trials[lane] * probability[lane] * (1 - probability[lane]);
    if (variance < kMaxSearchedVariance) {
      small.add(trials[lane], probability[lane], normal[lane], &successes[lane]);
    } else if (variance <= kExactExpansionVariance && quantiles[lane] <= kMaxExactCount) {
      quantiles[lane] = search_from_guess(trials[lane], probability[lane],
                                          convert_to_uniform(normal[lane]), quantiles[lane]);
    }
  }
  successes = quantiles;
  return is_searched;
}

void draw_few_trials(Stream& stream, std::span<const double> trials,
                     std::span<const DoubleRow> probabilities, std::span<DoubleRow> successes) {
  if (kernels().are_all_fair(probabilities)) {
    set_all(successes, 0.5);
    return count_biased_bits(stream, trials, successes);
  }
  std::array<WordRow, kBinomialBatchRows> words;
  std::array<unsigned, kBinomialBatchRows> fallback_mask;
  stream.fill({words.data(), trials.size() + trials.size() % 2});
  kernels().invert_few_trials(trials, probabilities.data(), words.data(), successes.data(),
                              fallback_mask.data());
  Draws lower_digits(stream);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    for (; fallback_mask[i] != 0; fallback_mask[i] &= fallback_mask[i] - 1) {
      const int lane = std::countr_zero(fallback_mask[i]);
      const double probability = successes[i][lane];
      const double rarer_count =
          search_from_zero(trials[i], std::max(0.0, std::min(probability, 1 - probability)),
                           (words[i][lane] + lower_digits.uniform()) * 0x1p-32);
      successes[i][lane] = probability > 0.5 ? trials[i] - rarer_count : rarer_count;
    }
  }
}

/// get_few_trials(first, max_rows) returns the trial counts of the leading rows from `first` whose
/// count is small and equal in all lanes. get_trials(i) returns the trial counts of any other row.
template <class GetFewTrials, class GetTrials>
void draw_rows(Stream& stream, GetFewTrials get_few_trials, GetTrials get_trials,
               std::span<const DoubleRow> probabilities, std::span<DoubleRow> successes) {
  std::array<FloatRow, kBinomialBatchRows> normals;
  std::span<const FloatRow> unused;
  SmallBinomials small;
  bool was_searched = false;
  for (std::size_t i = 0; i < successes.size();) {
    const std::size_t max_rows = std::min(kBinomialBatchRows, successes.size() - i);
    if (const std::span few_counts = get_few_trials(i, max_rows); !few_counts.empty()) {
      draw_few_trials(stream, few_counts, probabilities.subspan(i, few_counts.size()),
                      successes.subspan(i, few_counts.size()));
      i += few_counts.size();
      continue;
    }
    if (unused.empty()) {
      draw_normals(stream, {normals.data(), max_rows});
      unused = {normals.data(), max_rows};
    }
    was_searched = invert_row(get_trials(i), probabilities[i], unused.front(), successes[i], small,
                              was_searched);
    unused = unused.subspan(1);
    ++i;
  }
  small.flush();
}

}  // namespace

void count_biased_bits(Stream& stream, std::uint32_t count, const DoubleRow& probability,
                       DoubleRow& successes) {
  if (&successes != &probability) successes = probability;
  count_biased_bits(stream, std::array{static_cast<double>(count)}, {&successes, 1});
}

void count_biased_bits(Stream& stream, std::span<const double> counts,
                       std::span<DoubleRow> columns) {
  kernels().count_biased_bits(stream, counts, columns.data());
}

void draw_binomials(Stream& stream, std::span<const DoubleRow> trials,
                    std::span<const DoubleRow> probabilities, std::span<DoubleRow> successes) {
  std::array<double, kBinomialBatchRows> counts;
  const auto get_few_trials = [&](std::size_t first, std::size_t max_rows) {
    const bool has_many = trials[first][0] > kMaxFewTrials;
    return std::span<const double>(
        counts.data(),
        has_many ? 0
                 : kernels().leading_few_trials(trials.subspan(first, max_rows), counts.data()));
  };
  draw_rows(
      stream, get_few_trials, [&](std::size_t i) -> const DoubleRow& { return trials[i]; },
      probabilities, successes);
}

void draw_binomials(Stream& stream, std::span<const double> trials, std::span<DoubleRow> columns) {
  const auto get_few_trials = [&](std::size_t first, std::size_t max_rows) {
    std::size_t count = 0;
    while (count < max_rows && trials[first + count] <= kMaxFewTrials) ++count;
    return trials.subspan(first, count);
  };
  DoubleRow row{};
  const auto get_trials = [&](std::size_t i) -> const DoubleRow& {
    if (row[0] != trials[i]) set_all({&row, 1}, trials[i]);
    return row;
  };
  draw_rows(stream, get_few_trials, get_trials, columns, columns);
}

}  // namespace sotto
