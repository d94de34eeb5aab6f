#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "audit/neighbours.hpp"

namespace sotto::audit {

/// Two fitted estimates of the log-likelihood ratio of a transcript, each a sum over its messages:
/// a linear one, exact for Gaussian noise, and one from histograms, for any other distribution.
class Scorer {
 public:
  static constexpr std::size_t kScoreCount = 2;
  using Scores = std::array<std::vector<double>, kScoreCount>;

  /// Fits to 16 * `tile_count` transcripts of each sample of `pair`. Both use `noise`, which
  /// cancels most of the error in their difference.
  Scorer(const Neighbours& pair, std::size_t message_count, std::size_t tile_count,
         const Stream& noise);

  /// The separation of the two distributions under each score.
  [[nodiscard]] const std::array<double, kScoreCount>& get_separations() const {
    return separations_;
  }
  /// The scores of `count` new transcripts.
  [[nodiscard]] Scores draw(const TranscriptSource& source, Stream& noise, std::size_t count) const;

 private:
  static constexpr std::size_t kEdgeCount = 13;
  /// What one message adds to the scores.
  struct MessageScore {
    double slope = 0;
    std::array<double, kEdgeCount> edges{};
    std::array<double, kEdgeCount + 1> log_ratios{};

    [[nodiscard]] std::size_t find_bin(double message) const;
  };
  void fit_message_score(const std::vector<double>& first, const std::vector<double>& second);

  std::vector<MessageScore> terms_;
  std::array<double, kScoreCount> separations_{};
};

}  // namespace sotto::audit
