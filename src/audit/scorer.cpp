#include "audit/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "stats/calibration.hpp"

namespace sotto::audit {
namespace {

/// An overflow or a NaN is a message like any other, and may itself violate privacy.
double clamp_to_finite(double message) {
  constexpr double kLargest = 1e100;
  return std::isnan(message) ? 2 * kLargest : std::clamp(message, -kLargest, kLargest);
}

std::vector<double> flatten_messages(std::span<const DoubleRow> rows) {
  std::vector<double> values;
  values.reserve(rows.size() * kLanes);
  for (const DoubleRow& row : rows)
    std::ranges::transform(row, std::back_inserter(values), clamp_to_finite);
  return values;
}

std::pair<double, double> compute_moments(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  double squares = 0;
  for (const double x : values) mean += x;
  mean /= count;
  for (const double x : values) squares += (x - mean) * (x - mean);
  return {mean, squares / count};
}

}  // namespace

std::size_t Scorer::MessageScore::find_bin(double message) const {
  return std::ranges::count_if(edges, [=](double edge) { return message > edge; });
}

Scorer::Scorer(const Neighbours& pair, std::size_t message_count, std::size_t tile_count,
               const Stream& noise) {
  const auto draw_transcripts = [&](const TranscriptSource& source) {
    std::vector<DoubleRow> rows(message_count * tile_count);
    Stream noise_copy = noise;
    source.draw(noise_copy, rows);
    return rows;
  };
  const std::vector<DoubleRow> first = draw_transcripts(pair.first);
  const std::vector<DoubleRow> second = draw_transcripts(pair.second);
  for (std::size_t start = 0; start < first.size(); start += tile_count) {
    fit_message_score(flatten_messages({&first[start], tile_count}),
                      flatten_messages({&second[start], tile_count}));
  }
}

void Scorer::fit_message_score(const std::vector<double>& first,
                               const std::vector<double>& second) {
  MessageScore& term = terms_.emplace_back();
  const auto [first_mean, first_variance] = compute_moments(first);
  const auto [second_mean, second_variance] = compute_moments(second);
  const double shift = first_mean - second_mean;
  const double variance = (first_variance + second_variance) / 2 + 1e-6 * shift * shift;
  if (variance > 0) term.slope = shift / variance;
  separations_[0] += term.slope * shift;

  // Quantiles of both samples together, closer in the tails.
  constexpr std::array<double, kEdgeCount> kUpperFractions{
      1, 0.996, 0.97, 0.87, 0.75, 0.62, 0.5, 0.38, 0.25, 0.13, 0.03, 0.004, 0};
  std::vector<double> pooled = first;
  pooled.append_range(second);
  const SortedSample sorted(std::move(pooled));
  std::ranges::transform(kUpperFractions, term.edges.begin(), [&](double fraction) {
    return sorted.ranked(1 + std::lround(fraction * (sorted.size() - 1)));
  });
  std::array<double, kEdgeCount + 1> first_counts{};
  std::array<double, kEdgeCount + 1> second_counts{};
  for (const double x : first) ++first_counts[term.find_bin(x)];
  for (const double x : second) ++second_counts[term.find_bin(x)];
  for (std::size_t i = 0; i <= kEdgeCount; ++i) {
    term.log_ratios[i] = std::log((first_counts[i] + 1) / (second_counts[i] + 1));
    separations_[1] +=
        2 * (first_counts[i] - second_counts[i]) / sorted.size() * term.log_ratios[i];
  }
}

Scorer::Scores Scorer::draw(const TranscriptSource& source, Stream& noise,
                            std::size_t count) const {
  constexpr std::size_t kBatchRows = 2048;
  Scores scores{std::vector<double>(count), std::vector<double>(count)};
  std::vector<DoubleRow> rows;
  for (std::size_t offset = 0; offset < count;) {
    const std::size_t batch_size =
        std::min(count - offset, kLanes * std::max<std::size_t>(4, kBatchRows / terms_.size()));
    const std::size_t tile_count = (batch_size + kLanes - 1) / kLanes;
    rows.resize(terms_.size() * tile_count);
    source.draw(noise, rows);
    for (std::size_t t = 0; t < terms_.size(); ++t) {
      const MessageScore& term = terms_[t];
      for (std::size_t i = 0; i < batch_size; ++i) {
        const double message = clamp_to_finite(rows[t * tile_count + i / kLanes][i % kLanes]);
        scores[0][offset + i] += term.slope * message;
        scores[1][offset + i] += term.log_ratios[term.find_bin(message)];
      }
    }
    offset += batch_size;
  }
  return scores;
}

}  // namespace sotto::audit
