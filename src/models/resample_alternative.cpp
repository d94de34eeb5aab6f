#include "models/resample_alternative.hpp"

#include <algorithm>
#include <expected>
#include <functional>
#include <list>
#include <set>
#include <utility>

#include "models/columns.hpp"
#include "models/outcomes.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

// Each direction of a random signal needs its own weights, so time and memory limit their number.
constexpr std::size_t kMinDirectionCount = 32;
constexpr std::size_t kMaxDirectionCount = 1024;
constexpr std::size_t kMaxTiltedEntryCount = 1U << 21U;
/// After this many draws for each distinct direction seen, a finite family is complete.
constexpr std::size_t kDrawsPerDirection = 24;
constexpr std::size_t kMaxReweightingCacheBytes = 64U << 20U;
constexpr std::size_t kMaxReweightingCacheSize = 1024;

ReweightMode read_reweight_mode(Parameters& parameters) {
  // The default is not read, so that it stays out of the seeds of tables that are only shifted.
  const std::string mode = parameters.has("reweight") ? parameters.name("reweight") : "auto";
  if (mode == "auto") return ReweightMode::automatic;
  return mode == "all" ? ReweightMode::all : ReweightMode::none;
}

/// Equally likely signals that represent the random one, each with its negative: all of them if
/// there are at most `max_count`, and otherwise a sample that does not depend on the seed.
std::vector<double> list_signals(const Resampling& shifted, bool is_fixed, std::size_t max_count) {
  std::vector<DoubleRow> drawn(shifted.pilot->dimension());
  std::vector<double> signal(drawn.size());
  std::vector<double> signals;
  std::set<std::uint64_t> digests;
  Stream stream({}, Purpose::signal);
  for (std::size_t draw = 0;
       digests.size() < max_count && draw < kDrawsPerDirection * (digests.size() + 2); ++draw) {
    if (draw % kLanes == 0) shifted.draw_signal(stream, drawn);
    for (const double sign : {1.0, -1.0}) {
      // Adding 0 turns -0 into 0, which a digest would tell apart.
      std::ranges::transform(drawn, signal.begin(),
                             [&](const DoubleRow& row) { return sign * row[draw % kLanes] + 0.0; });
      if (is_fixed) return signal;
      if (digests.insert(compute_digest<double>(signal)).second) signals.append_range(signal);
    }
  }
  return signals;
}

/// A least-recently-used cache: every protocol and sample size of a study needs the same weights.
ReweightingResult get_cached_reweighting(const std::string& key,
                                         const std::function<ReweightingResult()>& compute) {
  using CacheEntry = std::pair<std::string, ReweightingResult>;
  thread_local std::list<CacheEntry> cache;
  if (const auto it = std::ranges::find(cache, key, &CacheEntry::first); it != cache.end()) {
    cache.splice(cache.begin(), cache, it);
    return it->second;
  }
  cache.emplace_front(key, compute());
  // The newest entries stay at any size, since one cell uses up to three.
  std::size_t entry_count = 0;
  std::size_t bytes = 0;
  cache.remove_if([&](const CacheEntry& entry) {
    if (const auto reweighting = entry.second.value_or(nullptr)) {
      bytes += reweighting->weights.get_memory_bytes() +
               2 * sizeof(double) * reweighting->signals.size();
    }
    ++entry_count;
    return entry_count > 3 &&
           (bytes > kMaxReweightingCacheBytes || entry_count > kMaxReweightingCacheSize);
  });
  return cache.front().second;
}

std::expected<Resampling, std::string> read_signal_and_weights(Parameters& parameters) {
  const Pilot& pilot = read_data_file(parameters);
  Resampling observation{&pilot, Signal(std::ssize(pilot.sds), parameters)};
  observation.in_file_order = parameters.reads().contains("signal_file");
  if (observation.in_file_order) {
    parameters.set_content_digest("data_file",
                                  pilot.digest ^ compute_digest<std::size_t>(pilot.column_indices));
  }
  const ReweightMode mode = read_reweight_mode(parameters);
  const std::size_t column_count = select_reweighted_columns(pilot, mode).size();
  if (column_count > 0) parameters.record("reweighted_columns", static_cast<double>(column_count));
  if (observation.signal.length() == 0) return observation;

  const std::string alternative = std::get<std::string>(parameters.reads().at("alternative"));
  Values cache_key = parameters.reads();
  for (const char* key : {"model", "protocol", "dimension"}) cache_key.erase(key);
  const ReweightingResult result = get_cached_reweighting(format_canonical(cache_key), [&] {
    const std::size_t max_count = std::clamp(
        kMaxTiltedEntryCount / (pilot.row_count * std::max<std::size_t>(column_count, 2)),
        kMinDirectionCount, kMaxDirectionCount);
    const bool is_fixed = alternative == "effect" || alternative == "file";
    return reweight_rows(pilot, list_signals(observation, is_fixed, max_count), mode);
  });
  if (!result) return std::unexpected(result.error());
  observation.reweighting = *result;
  return observation;
}

/// The bias correction shortens the effect, but the effect as listed must be possible too.
void check_listed_effect(Parameters& parameters, const Pilot& pilot, const Effect& effect) {
  if (parameters.reads().at("alternative") != Value("effect")) return;
  std::vector<double> listed = effect.vector;
  for (double& x : listed) x /= effect.pilot_error.bias_correction;
  const auto columns = select_reweighted_columns(pilot, read_reweight_mode(parameters));
  if (const auto error = find_range_error(pilot, listed, columns)) throw Skip(*error);
}

void record_effect_limits(Parameters& parameters, const Effect& effect) {
  if (effect.pilot_error.low_ratio == effect.pilot_error.high_ratio) return;
  const double high = effect.length * effect.pilot_error.high_ratio;
  Values values = parameters.given();
  values["rho"] = high;
  Parameters at_high(std::move(values));
  parameters.record("effect_size_low", effect.length * effect.pilot_error.low_ratio);
  parameters.record("effect_size_high", high);
  if (!read_signal_and_weights(at_high)) parameters.record("effect_size_high_infeasible", 1.0);
}

}  // namespace

Resampling read_alternative(Parameters& parameters) {
  const Pilot& pilot = read_data_file(parameters);
  std::expected<Resampling, std::string> observation = read_signal_and_weights(parameters);
  const Effect* effect = read_effect(parameters);
  if (effect != nullptr && parameters.reads().at("rho") == Value(effect->length)) {
    check_listed_effect(parameters, pilot, *effect);
  }
  if (!observation) throw Skip(observation.error());
  if (effect != nullptr) record_effect_limits(parameters, *effect);
  return *std::move(observation);
}

}  // namespace sotto
