// Runs a design on its own null, to find the corrections of its totals.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <mutex>
#include <utility>

#include "core/cancellation.hpp"
#include "engine/simulator/member.hpp"

namespace sotto {
namespace {

// Fingerprints do not cover the corrections. A change to these constants or to the estimator must
// therefore change the value that planning records under the key `centring`.

/// The cost, in normal draws, that estimating the null moments aims at.
constexpr double kMomentCost = 2e8;
/// A null mean then has a standard error of 1/16 of its total's standard deviation.
constexpr std::int64_t kMinMomentRepetitions = 256;
/// Counted in totals, each of which takes 32 bytes.
constexpr std::size_t kMaxCachedTotals = 1U << 20U;

/// The null, the alternative and every rho of a design share its corrections.
class CorrectionCache {
 public:
  using Corrections = std::vector<TotalsCorrection>;

  std::optional<Corrections> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto it = entries_.find(key);
    return it == entries_.end() ? std::nullopt : std::optional(it->second);
  }

  void insert(const std::string& key, const Corrections& corrections) {
    const std::scoped_lock lock(mutex_);
    if (total_count_ > kMaxCachedTotals) {
      entries_.clear();
      total_count_ = 0;
    }
    total_count_ += key.size() / 32;
    for (const TotalsCorrection& correction : corrections) total_count_ += correction.scales.size();
    entries_.emplace(key, corrections);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Corrections> entries_;
  std::size_t total_count_ = 0;
};

}  // namespace

Standardizer* Simulator::get_standardizer() const {
  if (design_.assumed_moments.empty() || max_moment_repetitions_ == 0) return nullptr;
  if (!standardizer_) {
    // The corrections are part of the design, so they depend on neither the engine nor the seed.
    SampleSet null_set{Role::null, set_.values};
    null_set.values["engine"] = "auto";
    null_set.values["seed"] = 0.0;
    PollCallback cancellation_callback(poll_cancellation);
    Simulator null(*catalogue_, null_set,
                   poll_callback_ != nullptr ? poll_callback_ : &cancellation_callback);
    const std::int64_t repetition_count = std::clamp<std::int64_t>(
        std::llround(kMomentCost / null.set_.work), kMinMomentRepetitions, max_moment_repetitions_);
    const std::string key = std::format("{} {} {}", static_cast<const void*>(catalogue_),
                                        null.set_.key(), repetition_count);
    static CorrectionCache cache;
    std::optional<CorrectionCache::Corrections> corrections = cache.find(key);
    if (!corrections) {
      corrections = null.estimate_corrections(repetition_count);
      cache.insert(key, *corrections);
    }
    standardizer_ = std::make_unique<Standardizer>(*std::move(corrections), dimension());
  }
  return standardizer_->is_identity() ? nullptr : standardizer_.get();
}

std::vector<TotalsCorrection> Simulator::estimate_corrections(std::int64_t repetition_count) {
  stream_key_ = digest("null moments");
  const auto get_shared_stream = [&](std::int64_t tile) {
    return Stream(address(tile, 0), Purpose::shared);
  };
  const auto draw = [&](std::int64_t tile, const NullTotalsSource::Visitor& visit) {
    if (streamed_statistic_ == nullptr) {
      allocate();
      draw_totals(tile);
      return visit(0, rows_);
    }
    const Member& member = sampler_slots_.front();
    start_repetitions(*member.sampler, address(tile, 0));
    TileStreams streams = make_tile_streams(address(tile, 0), poll_callback_);
    for_each_column_block(static_cast<std::int64_t>(member.totals), [&](Window columns) {
      const std::span totals = strip_.take(columns.width);
      member.sampler->draw_column_block(streams, {0, member.machines}, columns, totals);
      visit(columns.first, totals);
    });
  };
  return sotto::estimate_corrections(design_.assumed_moments, dimension(),
                                     {get_shared_stream, draw},
                                     repetition_count / static_cast<std::int64_t>(kLanes));
}

}  // namespace sotto
